"""Ten thousand seeded requests, of which many are damaged or abandoned."""

import copy
import http.client
import json
import os
import random
import socket
import struct
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from serving import Response, raw_post, wait_until

REQUESTS = int(os.environ.get("INGOT_SOAK_REQUESTS", "10000"))
SEED = int(os.environ.get("INGOT_SOAK_SEED", "0"))
IS_SANITIZED = "INGOT_SANITIZED" in os.environ

SCHEMA = {"type": "object", "properties": {"a": {"type": "string", "maxLength": 5}}, "required": ["a"]}
FUNCTION = {"name": "f", "description": "d", "parameters": SCHEMA}
TEXT = [{"type": "text", "text": "Why é?"}]
SAMPLING = {"temperature": 1.2, "top_p": 0.9, "top_k": 9, "seed": 1, "stop": ["ab"], "logit_bias": {"5": 1}}
CHAT = SAMPLING | {
    "messages": [
        {"role": "user", "content": TEXT},
        {
            "role": "assistant",
            "content": None,
            "tool_calls": [{"id": "1", "function": {"name": "f", "arguments": "{}"}}],
        },
        {"role": "tool", "tool_call_id": "1", "content": "ok"},
    ],
    "tools": [{"type": "function", "function": FUNCTION}],
    "tool_choice": {
        "type": "allowed_tools",
        "allowed_tools": {"mode": "required", "tools": [{"function": {"name": "f"}}]},
    },
    "stream_options": {"include_usage": True},
    "chat_template_kwargs": {"enable_thinking": False},
    "max_tokens": 8,
    "n": 2,
    "logprobs": True,
}
RESPONSE = {
    "instructions": "Be brief.",
    "input": [
        {"role": "user", "content": TEXT},
        {"type": "reasoning", "summary": TEXT},
        {"type": "function_call", "call_id": "1", "name": "f", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "1", "output": "ok"},
    ],
    "tools": [{"type": "namespace", "name": "n", "tools": [{"type": "function"} | FUNCTION]}],
    "reasoning": {"effort": "low"},
    "include": ["message.output_text.logprobs"],
    "max_output_tokens": 8,
}
MESSAGE = {
    "system": TEXT,
    "messages": [
        {"role": "user", "content": "Why?"},
        {
            "role": "assistant",
            "content": [
                {"type": "thinking", "thinking": "Hm"},
                {"type": "tool_use", "id": "1", "name": "f", "input": {}},
            ],
        },
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1", "content": TEXT}]},
    ],
    "tools": [{"name": "f", "input_schema": SCHEMA}],
    "tool_choice": {"type": "tool", "name": "f"},
    "thinking": {"type": "adaptive"},
    "stop_sequences": ["e"],
    "max_tokens": 8,
}
BODIES = [
    ("/v1/chat/completions", CHAT),
    (
        "/v1/chat/completions",
        {"messages": CHAT["messages"][:1], "response_format": {"type": "json_schema", "schema": SCHEMA}},
    ),
    ("/v1/completions", SAMPLING | {"prompt": ["Iron", [5, 6, 7]], "echo": True, "logprobs": 2, "max_tokens": 4}),
    (
        "/completion",
        {"prompt": "Iron", "n_probs": 1, "logit_bias": [[5, False]], "cache_prompt": False, "regex": "[a-z]+"},
    ),
    ("/v1/responses", RESPONSE),
    ("/v1/messages", MESSAGE),
    ("/v1/responses/input_tokens", RESPONSE),
    ("/v1/messages/count_tokens", MESSAGE),
    ("/apply-template", CHAT),
    ("/tokenize", {"content": "Iron é", "with_pieces": True}),
    ("/detokenize", {"tokens": [5, 200, 363]}),
]
GETS = ["/", "/page/main.js", "/health", "/metrics", "/props", "/v1/models", "/v1/models/%7"]
ODD_VALUES = [
    None,
    True,
    False,
    0,
    -1,
    2,
    0.5,
    2**31,
    2**63,
    -(2**63),
    1e300,
    "",
    "\0",
    "<|im_end|>",
    "é" * 99,
    [],
    {},
    [[]],
    [None],
    TEXT,
]


def places_in(value):
    keys = value.keys() if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else []
    return [place for key in keys for place in [(value, key), *places_in(value[key])]]


def with_other_values(body, chance):
    body = copy.deepcopy(body)
    for _ in range(chance.randint(1, 2)):
        places = places_in(body)
        (parent, key), (other, other_key) = chance.choice(places), chance.choice(places)
        if len(parent) > 1 and chance.random() < 0.2:
            del parent[key]
        else:
            parent[key] = copy.deepcopy(chance.choice(ODD_VALUES) if chance.random() < 0.8 else other[other_key])
    return body


def with_other_bytes(data, chance):
    start = chance.randrange(len(data))
    return data[:start] + chance.randbytes(chance.randint(0, 3)) + data[start + chance.choice([0, 1, 9, 999]) :]


def exchange(server, number):
    """The status of one request, or else how its client left."""
    chance = random.Random(f"{SEED} {number}")
    path, body = chance.choice(BODIES)
    body = body | {"stream": chance.random() < 0.5}
    damage = chance.choice(["none", "values", "values", "values", "json", "http", "get"])
    data = json.dumps(with_other_values(body, chance) if damage == "values" else body).encode()
    request = raw_post(path, with_other_bytes(data, chance) if damage == "json" else data)
    if damage == "get":
        request = f"GET {chance.choice(GETS)} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()
    if damage == "http":
        request = with_other_bytes(request[:80], chance) + request[80:]
    leaving = chance.choice(["while sending", "at once", "while reading"] + [None] * (0 if damage == "http" else 7))

    with server.connect(
        request[: chance.randrange(len(request))] if leaving == "while sending" else request
    ) as connection:
        if chance.random() < 0.5:
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))  # It ends with a reset.
        if leaving == "while reading":
            if damage == "http":  # The server may rightly wait for more.
                connection.shutdown(socket.SHUT_WR)
            connection.recv(99)
        if leaving:
            return leaving
        try:
            response = Response.read(connection)
        except http.client.HTTPException as error:
            raise AssertionError(request) from error
    assert response.status in {200, 400, 404}, (response.text, request)
    assert damage != "none" or response.status == 200, (response.text, request)
    assert damage == "get" or response.events or response.json
    return response.status


def resident_mebibytes(server):
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(server.process.pid)])) / 1024


def test_it_ends_with_no_crash_no_stuck_request_and_level_memory(serve, tiny_model):
    options = [
        "--threads",
        "1",
        "--context",
        "512",
        "--max-tokens",
        "24",
        "--cache-size",
        "1",
        "--ignore-unknown-fields",
    ]
    server = serve(tiny_model, *options, "--parallel", "16", "--max-queue", "112")
    count = REQUESTS // 5 if IS_SANITIZED else REQUESTS
    outcomes, memory = Counter(), []
    with ThreadPoolExecutor(8) as pool:
        for part in range(10):
            outcomes.update(pool.map(lambda number: exchange(server, number), range(part, count, 10)))
            wait_until(lambda: server.metric("ingot_requests_running") + server.metric("ingot_requests_waiting") == 0)
            memory.append(resident_mebibytes(server))
    print(outcomes, memory)
    assert min(outcomes[kind] for kind in [200, 400, "while sending", "at once", "while reading"]) > count / 20
    assert server.metric("ingot_requests_abandoned_total") > 0
    assert server.metric("ingot_responses_total", status="500") == server.metric("ingot_cache_held_bytes") == 0
    wait_until(lambda: server.post("/v1/completions", {"prompt": "a", "n": 128}).status == 200)  # No place was lost.
    assert IS_SANITIZED or memory[-1] < memory[2] + 8  # A sanitizer keeps what is freed, and reports leaks itself.
    server.stop()  # It waits for every connection and every reply.
    assert server.log() == ""
