"""Keys, other sites' pages, and what stays out of the log."""

import subprocess

import anthropic
import openai
import pytest
from clients import anthropic_of, openai_of
from serving import PROGRAM, Response, environment_with

USER = [{"role": "user", "content": "rust " * 40}]
CHAT = {"model": "any", "messages": USER, "max_tokens": 1}
POSTS = ["/v1/chat/completions", "/v1/completions", "/v1/responses", "/v1/messages", "/v1/messages/count_tokens"]
POSTS += ["/completion", "/tokenize", "/detokenize", "/apply-template"]
GETS = ["/v1/models", "/v1/models/tiny", "/models", "/metrics", "/props"]
PUBLIC = ["/", "/page/main.js", "/health", "/v1/health"]
OTHER = "https://other.example"


def statuses(server, headers, gets=GETS):
    return {server.post(path, CHAT, headers).status for path in POSTS} | {
        server.get(path, headers).status for path in gets
    }


def usage_error(*arguments):
    result = subprocess.run(
        [PROGRAM, "serve", *arguments], capture_output=True, text=True, env=environment_with({}), timeout=60
    )
    assert result.returncode == 2
    return result.stderr


@pytest.fixture(scope="module")
def keyed(serve_for_module, tiny_model):
    return serve_for_module(tiny_model, "--api-key", "first,second", "--api-key", "third")


@pytest.mark.parametrize("wrong", ["", "firs", "firstf", "firstfirst", "FIRST", "first,second"])
def test_only_the_page_and_health_need_no_key(keyed, wrong):
    assert statuses(
        keyed, {"Authorization": f"Bearer {wrong}", "x-api-key": wrong} if wrong else {}, [*GETS, "/none"]
    ) == {401}
    assert {keyed.get(path).status for path in PUBLIC} == {200}


def test_each_client_sends_its_key_and_knows_a_refusal(keyed):
    assert openai_of(keyed, "second").chat.completions.create(**CHAT).choices
    assert anthropic_of(keyed, "third").messages.create(**CHAT).content
    with pytest.raises(openai.AuthenticationError, match="key is missing or wrong") as caught:
        openai_of(keyed, "fourth").chat.completions.create(**CHAT)
    assert caught.value.code == "invalid_api_key"
    with pytest.raises(anthropic.AuthenticationError) as caught:
        anthropic_of(keyed, "fourth").messages.create(**CHAT)
    assert (caught.value.body["type"], caught.value.body["error"]["type"]) == ("error", "authentication_error")


def test_clients_with_different_keys_share_no_prefix(keyed):
    def cached(key):
        reply = openai_of(keyed, key).chat.completions.create(
            **CHAT | {"messages": [{"role": "user", "content": "iron " * 99}]}
        )
        return reply.usage.prompt_tokens_details.cached_tokens

    assert (cached("first"), cached("first") > 99) == (0, True)
    assert (
        keyed.post("/completion", {"prompt": "tin " * 99, "n_predict": 1}, {"x-api-key": "first"}).json["tokens_cached"]
        == 0
    )
    assert (
        keyed.post("/completion", {"prompt": "tin " * 99, "n_predict": 1}, {"x-api-key": "third"}).json["tokens_cached"]
        == 0
    )
    assert cached("third") < 10  # The opening of a turn, which this key has sent before.


def test_keys_come_from_a_file_or_the_environment(serve, tiny_model, tmp_path):
    (tmp_path / "keys").write_bytes("\ufeffone\r\n# a comment\r\n\r\n two \r\n".encode())
    server = serve(tiny_model, "--api-key-file", tmp_path / "keys", environment={"INGOT_API_KEY": "three"})
    answers = [server.get("/props", {"x-api-key": key}).status for key in ["one", "two", "three", "# a comment"]]
    assert answers == [200, 200, 401, 401]
    for variable in "INGOT_API_KEY", "LLAMA_API_KEY":
        server = serve(tiny_model, environment={variable: "three"})
        assert [server.get("/props", {"x-api-key": key}).status for key in ["three", "one"]] == [200, 401]


def test_an_unsafe_command_line_is_refused_before_any_model_is_read(tmp_path):
    (tmp_path / "keys").write_text("# none\n")
    start = ["./absent", "--port", "0"]
    assert "needs --api-key" in usage_error(*start, "--host", "0.0.0.0")
    assert "key is empty" in usage_error(*start, "--api-key", "")
    assert "key is empty" in usage_error(*start, "--api-key-file", tmp_path / "keys")
    assert "contradicts" in usage_error(*start, "--api-key", "a", "--no-api-key")
    assert "not an origin" in usage_error(*start, "--allow-origin", "other.example")
    assert "not a name alone" in usage_error(*start, "--allow-host", "other.example:80")


def test_it_listens_on_loopback_unless_a_key_or_the_waiver_is_given(server, serve, tiny_model):
    assert server.address == "127.0.0.1"
    name = {"Host": "llm.example"}
    waived = serve(tiny_model, "--host", "0.0.0.0", "--no-api-key")
    assert (waived.address, waived.get("/props").status, waived.get("/props", name).status) == ("0.0.0.0", 200, 403)
    keyed = serve(tiny_model, "--host", "0.0.0.0", "--api-key", "a")
    assert ({keyed.get(path, name).status for path in PUBLIC}, keyed.get("/props", name).status) == ({200}, 401)


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": OTHER},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": OTHER, "Sec-Fetch-Site": "same-origin"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"},
        {"Host": "other.example"},
        {"Host": "other.example:80", "Origin": "http://other.example:80", "Sec-Fetch-Site": "same-origin"},
        {"Host": "127.0.0.1.other.example"},
        {"Host": "localhost.other.example"},
        {"Host": "notlocalhost"},
    ],
    ids=str,
)
def test_another_sites_page_reaches_nothing(server, headers):
    assert statuses(server, headers, GETS + PUBLIC) == {403}
    preflight = server.request("OPTIONS", POSTS[0], headers=headers | {"Access-Control-Request-Method": "POST"})
    assert (preflight.status, preflight.headers["Access-Control-Allow-Origin"]) == (403, None)


@pytest.mark.parametrize(
    "headers", [{"Referer": OTHER + "/a"}, {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}]
)
def test_a_link_leads_only_to_the_page(server, headers):
    assert (server.get("/", headers).status, statuses(server, headers)) == (200, {403})


def test_a_form_that_names_no_origin_cannot_send_json_but_curl_can(server):
    for kind, status in {
        "text/plain": 415,
        "Multipart/Form-Data; boundary=a": 415,
        "application/x-www-form-urlencoded": 200,
    }.items():
        assert server.post(POSTS[0], CHAT, {"Content-Type": kind}).status == status


@pytest.mark.parametrize("host", ["localhost:1", "LOCALHOST", "app.localhost", "[::1]:9931", "192.0.2.1:8080"])
def test_its_own_page_may_use_it_by_any_name_that_cannot_be_rebound(server, host):
    headers = {"Host": host, "Origin": f"http://{host}", "Referer": f"http://{host}/", "Sec-Fetch-Site": "same-origin"}
    assert server.post(POSTS[0], CHAT, headers).status == 200


def test_keys_or_the_option_allow_another_name(keyed, serve, tiny_model):
    name = {"Host": "llm.example"}
    assert keyed.get("/props", name | {"x-api-key": "first"}).status == 200
    assert ({keyed.get(path, name).status for path in PUBLIC}, statuses(keyed, name)) == ({200}, {401})
    server = serve(tiny_model, "--allow-host", "LLM.example")
    assert [server.get("/props", {"Host": host}).status for host in ["llm.example:80", "a.llm.example"]] == [200, 403]


def test_an_allowed_origin_gets_its_preflight_and_may_read_even_a_refusal(serve, tiny_model):
    server = serve(tiny_model, "--allow-origin", OTHER + "/", "--api-key", "a")
    site = {"Origin": OTHER, "Sec-Fetch-Site": "cross-site"}
    preflight = server.request("OPTIONS", POSTS[0], headers=site | {"Access-Control-Request-Headers": "x-api-key"})
    assert preflight.headers["Access-Control-Allow-Headers"] == "x-api-key"
    responses = [
        preflight,
        server.post(POSTS[0], CHAT | {"stream": True}, site | {"x-api-key": "a"}),
        server.post(POSTS[0], CHAT, site),
    ]
    assert [(each.status, each.headers["Access-Control-Allow-Origin"]) for each in responses] == [
        (204, OTHER),
        (200, OTHER),
        (401, OTHER),
    ]
    assert server.post(POSTS[0], CHAT, {"Origin": OTHER + ".more.example", "x-api-key": "a"}).status == 403


def test_no_response_may_be_framed_embedded_or_sniffed(server):
    with server.connect(b"nonsense\r\n\r\n") as connection:
        responses = [Response.read(connection), server.post(POSTS[0], CHAT | {"stream": True})]
    for response in responses + [server.get(path) for path in [*GETS, *PUBLIC, "/none"]]:
        assert (response.headers["X-Frame-Options"], response.headers["X-Content-Type-Options"]) == ("DENY", "nosniff")
        assert (
            response.headers["Cross-Origin-Resource-Policy"]
            == response.headers["Cross-Origin-Opener-Policy"]
            == "same-origin"
        )
        assert "frame-ancestors 'none'" in response.headers["Content-Security-Policy"]
        assert "unsafe" not in response.headers["Content-Security-Policy"]


@pytest.mark.parametrize("path", ["/page/../config.json", "/page/%2e%2e/config.json", "/page/", "/config.json"])
def test_no_path_leads_to_a_file(server, path):
    assert server.get(path).status == 404


def test_nothing_that_a_client_sends_reaches_the_log_or_the_metrics(serve, tiny_model):
    server = serve(tiny_model, "--verbose")
    secret = [{"role": "user", "content": "SECRET"}]
    bodies = [{"messages": secret, "max_tokens": 2, "model": "SECRET"}, {"messages": [{"role": "SECRET"}]}, b'{"SECRET']
    bodies += [{"messages": secret, "SECRET": 1}, {"messages": secret, "regex": "(SECRET"}, {"messages": secret * 900}]
    for body in bodies:
        server.post("/v1/chat/completions?SECRET", body, {"Authorization": "SECRET"})
    for path in "/SECRET", "/page/SECRET", "/v1/models/SECRET":
        server.request("SECRET", path)
        server.get(path, {"Host": "SECRET"})
    metrics = server.get("/metrics").text
    server.stop()
    log = server.log()
    assert "SECRET" not in (log + metrics).upper()
    assert log.count("ingot: response: ") == len(bodies) + 7
