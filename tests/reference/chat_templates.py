"""Writes what `transformers` renders for the templates, snippets and conversations in tests/data/chat.

With --templates and --out, it does so for another folder of *.jinja files; see docs/chat-templates.md.
"""

import argparse
import json
import re
from pathlib import Path
from typing import Any

from transformers import PreTrainedTokenizerFast

Json = dict[str, Any]

DATA = Path(__file__).parent.parent / "data"
CHAT = DATA / "chat"


def apply(tokenizer: Any, source: str, conversation: Json | list[Json], with_ids: bool = False) -> Json:
    request: Json = conversation if isinstance(conversation, dict) else {"messages": conversation}
    options = {
        "chat_template": source,
        "tools": request.get("tools"),
        "add_generation_prompt": request.get("add_generation_prompt", True),
        "continue_final_message": request.get("continue_final_message", False),
        **request.get("chat_template_kwargs", {}),
    }
    try:
        result = {"text": tokenizer.apply_chat_template(request["messages"], tokenize=False, **options)}
    except Exception as error:  # A template can raise whatever Python does.
        return {"refusal" if type(error).__name__ == "TemplateError" else "failure": str(error)}
    if request.get("tools") and apply(tokenizer, source, request | {"tools": None}) == result:
        return {"ignores_tools": True}
    if with_ids:
        result["ids"] = tokenizer.apply_chat_template(request["messages"], return_dict=False, **options)
    return result


def unescape(snippet: str) -> str:
    r"""A snippet is one line, so outside its tags \n, \r and \t stand for those characters."""
    escapes = {r"\n": "\n", r"\r": "\r", r"\t": "\t"}
    return re.sub(r"\{\{.*?\}\}|\{%.*?%\}|\\[nrt]", lambda match: escapes.get(match[0], match[0]), snippet)


def write_cases(path: Path, cases: list[Json]) -> None:
    lines = ",\n".join(json.dumps(case, ensure_ascii=False, separators=(",", ":")) for case in cases)
    path.write_text(f'{{"cases": [\n{lines}\n]}}\n', encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--templates", type=Path, help="another folder of templates")
    parser.add_argument("--out", type=Path, help="where to write its cases")
    arguments = parser.parse_args()
    if (arguments.templates is None) != (arguments.out is None):
        parser.error("--templates and --out go together")

    tokenizer_class: Any = PreTrainedTokenizerFast
    tokenizer = tokenizer_class(
        tokenizer_file=str(DATA / "tokenizers" / "tiny" / "tokenizer.json"), bos_token="<s>", eos_token="</s>"
    )
    conversations = {path.stem: json.loads(path.read_bytes()) for path in sorted(CHAT.glob("conversations/*.json"))}
    cases = [
        {"file": str(path.resolve() if arguments.out else path.relative_to(CHAT)), "conversation": name}
        | apply(tokenizer, path.read_text(encoding="utf-8"), conversation, name == "turns" or bool(arguments.out))
        for path in sorted((arguments.templates or CHAT / "templates").glob("*.jinja"))
        for name, conversation in conversations.items()
    ]
    write_cases(arguments.out or CHAT / "expected_templates.json", cases)
    if arguments.out is None:
        snippets = map(unescape, (CHAT / "snippets.txt").read_text(encoding="utf-8").splitlines())
        cases = [{"source": source} | apply(tokenizer, source, conversations["question"]) for source in snippets]
        write_cases(CHAT / "expected_snippets.json", cases)


if __name__ == "__main__":
    main()
