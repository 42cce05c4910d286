"""What reaches a chat template, and what a client learns of its failures."""

import json

import pytest
from serving import write_tiny_model

USER = {"role": "user", "content": "Why?"}
REFUSING = "{{ raise_exception('no, thanks') }}"


def test_a_late_developer_message_is_adapted_as_in_a_chat(serve, tmp_path):
    template = write_tiny_model(tmp_path / "model") / "chat_template.jinja"
    check = "{% for m in messages[1:] if m.role == 'system' %}" + REFUSING + "{% endfor %}"
    template.write_text(check + template.read_text())
    server = serve(template.parent, "--threads", "1")
    turns = [USER, {"role": "assistant", "content": "So."}, {"role": "developer", "content": "Be brief."}]
    prompt = server.ask("/apply-template", messages=turns)["prompt"]
    assert "user\nBe brief." in prompt
    count = len(server.ask("/tokenize", content=prompt)["tokens"])
    assert server.ask("/v1/responses/input_tokens", input=turns)["input_tokens"] == count


def test_a_conversation_can_be_written_without_the_opening_of_a_reply(server):
    turns = [{"role": "developer", "content": "Be brief."}, USER, {"role": "assistant", "content": "So."}]
    written = [f"<|im_start|>{text}<|im_end|>\n" for text in ("system\nBe brief.", "user\nWhy?", "assistant\nSo.")]
    for count in 2, 3:
        prompt = server.ask("/apply-template", messages=turns[:count], add_generation_prompt=False)["prompt"]
        assert prompt == "".join(written[:count])


def test_a_custom_tool_is_refused_in_a_chat_and_a_hosted_one_is_skipped(server):
    request = {"messages": [USER], "tools": [{"type": "custom", "custom": {"name": "a"}}]}
    assert '"custom" is not supported' in server.post("/v1/chat/completions", request).error
    plain = server.ask("/apply-template", messages=[USER])
    assert server.ask("/apply-template", messages=[USER], tools=[{"type": "web_search"}]) == plain


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("chat_template.jinja", REFUSING),
        ("chat_template.jinja", "{% if %}"),
        ("chat_template.jinja", ""),
        ("additional_chat_templates/default.jinja", "{{ a.b.c }}"),
        ("tokenizer_config.json", json.dumps({"chat_template": REFUSING})),
        ("chat_template.json", "{"),
        ("generation_config.json", '{"num_beams": 3}'),
    ],
)
def test_an_error_names_a_models_file_without_its_folder(serve, tmp_path, name, text):
    folder = write_tiny_model(tmp_path / "private place" / "model")
    if name != "generation_config.json":
        (folder / "chat_template.jinja").unlink()
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text(text)
    server = serve(folder, "--threads", "1")
    for path in "/v1/chat/completions", "/v1/messages":
        error = server.post(path, {"messages": [USER]}).error
        assert (error.startswith(name.split("/")[-1]), "private" in error) == (True, False), error


def test_a_path_that_the_client_wrote_stays_in_an_error(server):
    request = {"messages": [USER], "json_schema": {"properties": {"config.json": {"$ref": "a"}}}}
    assert "#/properties/config.json" in server.post("/v1/chat/completions", request).error
