"""Replies under a schema, checked by `jsonschema`. INGOT_SCHEMA_MODEL names a model in place of the random one."""

import json
import os
from concurrent.futures import ThreadPoolExecutor

import jsonschema
import pytest
from clients import openai_of
from serving import DATA

SCHEMAS = json.loads((DATA / "grammar" / "schemas.json").read_text())
REAL_MODEL = os.environ.get("INGOT_SCHEMA_MODEL")
REPLIES_PER_SCHEMA = 20 if REAL_MODEL else 2


@pytest.fixture(scope="module")
def client(serve_for_module, tiny_model):
    arguments = [REAL_MODEL, "--weights", "q8"] if REAL_MODEL else [tiny_model, "--threads", "1"]
    return openai_of(serve_for_module(*arguments))


def test_replies_at_a_high_temperature_obey_their_schemas(client):
    def ask(case):
        name, seed = case
        example = json.dumps(SCHEMAS[name]["examples"][0])
        reply = client.chat.completions.create(
            model="any",
            messages=[{"role": "user", "content": f"Make up another {name} like this: {example}"}],
            response_format={"type": "json_schema", "json_schema": {"name": "example", "schema": SCHEMAS[name]}},
            temperature=1.5,
            seed=seed,
            max_tokens=2000,
            reasoning_effort="none",
        )
        return reply.choices[0]

    cases = [(name, seed) for name in SCHEMAS for seed in range(REPLIES_PER_SCHEMA)]
    with ThreadPoolExecutor(16) as pool:
        choices = list(pool.map(ask, cases))
    assert len(SCHEMAS) >= 50
    for (name, _), choice in zip(cases, choices, strict=True):
        assert choice.finish_reason == "stop", name
        jsonschema.validate(json.loads(choice.message.content), SCHEMAS[name])
