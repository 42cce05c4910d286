"""The manual's configuration for nginx, before two replicas."""

import os
import shutil
import socket
import subprocess

import pytest
from clients import openai_of
from serving import ROOT, Endpoint, raw_post, wait_until

FINISHED = "ingot_requests_finished_total"


def is_open(endpoint):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", endpoint.port)) == 0


@pytest.fixture
def replicas(serve, endless_model):
    return [serve(endless_model, "--threads", "1") for _ in range(2)]


@pytest.fixture
def balancer(replicas, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        endpoint = Endpoint(free.getsockname()[1])
    block = (ROOT / "docs" / "server.md").read_text().split("```nginx\n")[1].split("```")[0]
    ports = {"10.0.0.1:9931": replicas[0].port, "10.0.0.2:9931": replicas[1].port, "8080": endpoint.port}
    for address in reversed(ports):
        assert block.count(address) == 1
        block = block.replace(address, f"127.0.0.1:{ports[address]}")
    assert block.count("127.0.0.1:") == block.count("  server ") + 1
    folders = "".join(
        f"{kind}_temp_path {tmp_path};\n" for kind in ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
    )
    start = f"daemon off; master_process off; pid {tmp_path}/pid; events {{}}\n"
    (tmp_path / "nginx.conf").write_text(f"{start}http {{\naccess_log off;\n{folders}{block}}}\n")
    program = shutil.which("nginx", path=os.environ["PATH"] + ":/usr/sbin")
    assert program, "nginx is not installed"
    with subprocess.Popen([program, "-p", tmp_path, "-e", "stderr", "-c", tmp_path / "nginx.conf"]) as nginx:
        try:
            wait_until(lambda: nginx.poll() is not None or is_open(endpoint))
            yield endpoint
        finally:
            nginx.kill()


class Conversation:
    def __init__(self, client, opening):
        self.client = client
        self.messages = [{"role": "user", "content": opening}]

    def turn(self, **options):
        """The usage of one more streamed reply."""
        options |= {"max_tokens": 4, "stream": True, "stream_options": {"include_usage": True}}
        *chunks, last = self.client.chat.completions.create(model="any", messages=self.messages, **options)
        text = "".join(chunk.choices[0].delta.content or "" for chunk in chunks)
        self.messages += [{"role": "assistant", "content": text}, {"role": "user", "content": "And then?"}]
        return last.usage


def test_each_conversation_stays_on_one_replica_and_outlives_it(replicas, balancer):
    client = openai_of(balancer)
    conversations = [Conversation(client, f"{index} " + "rust " * 40) for index in range(24)]
    firsts = [conversation.turn().prompt_tokens for conversation in conversations]
    shares = [replica.metric(FINISHED) for replica in replicas]
    assert min(shares) > 0
    for conversation, first in zip(conversations, firsts, strict=True):
        assert conversation.turn().prompt_tokens_details.cached_tokens >= first - 1
    assert [replica.metric(FINISHED) for replica in replicas] == [2 * share for share in shares]

    replicas[0].process.kill()
    replicas[0].process.wait()
    for conversation in conversations:
        conversation.turn()
    assert replicas[1].metric(FINISHED) == 2 * shares[1] + len(conversations)


def test_a_session_header_decides_where_there_is_one(replicas, balancer):
    for index in range(16):
        Conversation(openai_of(balancer), str(index)).turn(extra_headers={"X-Session-Id": "one"})
    assert sorted(replica.metric(FINISHED) for replica in replicas) == [0, 16]


def test_a_request_moves_when_its_replica_dies_and_ends_when_its_client_leaves(replicas, balancer):
    with balancer.connect(raw_post("/v1/completions", {"prompt": "a", "max_tokens": 900_000, "ignore_eos": True})):
        wait_until(lambda: any(replica.metric("ingot_requests_running") for replica in replicas))
        spare, busy = sorted(replicas, key=lambda replica: replica.metric("ingot_requests_running"))
        busy.process.kill()
        wait_until(lambda: spare.metric("ingot_requests_running") == 1)
    wait_until(lambda: spare.metric("ingot_requests_running") == 0)


def test_the_page_works_through_the_balancer_and_no_other_site_does(balancer):
    assert [
        balancer.get("/props", {"Origin": origin}).status for origin in [balancer.url, "https://other.example"]
    ] == [200, 403]
