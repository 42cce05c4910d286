"""Holds Ingot's JSON Schema grammars against the `jsonschema` package, on schemas that are not in the repository.

    python tests/reference/schema_survey.py build/ci/bin/grammar_probe JSON-Schema-Test-Suite/tests/draft2020-12

Each further argument is a file or a folder of files: groups of the JSON Schema Test Suite, JSONSchemaBench's
maskbench/data, single schemas, or tests/data/grammar/schemas.json. No invalid instance may match, and each random walk
through the masks must be valid. It prints what was refused and why, and exits with 1 if it found a fault.
"""

import argparse
import itertools
import json
import random
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import Any

import jsonschema
import referencing
from random_schemas import VALUES, random_schema
from referencing.exceptions import Unresolvable

TOKENIZER = Path(__file__).parents[1] / "data/tokenizers/qwen"
DRAFTS = {f"draft{number}": f"http://json-schema.org/draft-0{number}/schema#" for number in (4, 6, 7)}


def exact_multiple(validator: Any, divisor: float, instance: Any, _: Any) -> Iterator[Exception]:
    """The package divides doubles, and so takes 0.07 for no multiple of 0.01."""
    if validator.is_type(instance, "number") and Fraction(Decimal(str(instance))) % Fraction(Decimal(str(divisor))):
        yield jsonschema.ValidationError(f"{instance} is not a multiple of {divisor}")


def validator_for(schema: Any) -> Any:
    draft = jsonschema.validators.validator_for(schema, default=jsonschema.Draft202012Validator)
    exact = jsonschema.validators.extend(draft, {"multipleOf": exact_multiple})
    formats = jsonschema.FormatChecker([])
    formats.checkers = {name: check for name, check in draft.FORMAT_CHECKER.checkers.items() if name != "regex"}
    return exact(schema, format_checker=formats, registry=referencing.Registry())


def groups_in(path: Path) -> Iterator[tuple[str, Any, list[Any]]]:
    """A name, a schema, and the suite's tests of it."""
    for file in sorted(path.glob("*.json")) if path.is_dir() else [path]:
        content = json.loads(file.read_text())
        if isinstance(content, list):
            for group in content:
                schema = group["schema"]
                if isinstance(schema, dict) and file.parent.name in DRAFTS:
                    schema = {"$schema": DRAFTS[file.parent.name], **schema}
                yield f"{file.name}: {group['description']}", schema, group["tests"]
        elif file.name == "schemas.json":
            yield from ((name, schema, []) for name, schema in content.items())
        elif "schema" in content:
            yield file.name, content["schema"], content.get("tests", [])
        else:
            yield file.name, content, []


def random_groups(count: int) -> Iterator[tuple[str, Any, list[Any]]]:
    for seed in range(count):
        schema = random_schema(random.Random(seed))
        validator = validator_for(schema)
        tests = [{"data": value, "valid": validator.is_valid(value), "description": str(value)} for value in VALUES]
        yield json.dumps(schema), schema, tests


def faults_of(schema: Any, tests: list[Any], reply: Any, totals: Counter[str]) -> Iterator[str]:
    for test, matches in zip(tests, reply["matches"], strict=True):
        totals[f"{'valid' if test['valid'] else 'invalid'} instances, {'' if matches else 'not '}matched"] += 1
        if matches and not test["valid"]:
            yield f"an invalid instance matches: {test.get('description', '')[:200]}"
    for text in reply["walks"]:
        try:
            error = next(validator_for(schema).iter_errors(json.loads(text)), None)
        except (re.error, RecursionError, TypeError, AttributeError, Unresolvable):
            totals["walks that jsonschema cannot check"] += 1
            continue
        totals["walks checked"] += 1
        if error:
            yield f"a walk is invalid at {error.json_path}: {error.message[:200]!r}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("probe")
    parser.add_argument("paths", nargs="*", type=Path)
    parser.add_argument("--random", type=int, default=0, help="so many random schemas too")
    parser.add_argument("--walks", type=int, default=10, help="for each schema")
    parser.add_argument("--verbose", action="store_true", help="name each schema that is refused")
    arguments = parser.parse_args()

    totals: Counter[str] = Counter()
    seconds = []
    command = [arguments.probe, TOKENIZER]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as probe:
        assert probe.stdin and probe.stdout
        for name, schema, tests in itertools.chain(*map(groups_in, arguments.paths), random_groups(arguments.random)):
            texts = [json.dumps(test["data"], ensure_ascii=False) for test in tests]
            question = {"kind": "schema", "source": json.dumps(schema), "texts": texts, "walks": arguments.walks}
            print(json.dumps(question), file=probe.stdin, flush=True)
            reply = json.loads(probe.stdout.readline())
            totals["schemas"] += 1
            if "error" in reply:
                totals["refused: " + re.sub(r" (at )?#\S*|, at .*", "", reply["error"])] += 1
                if arguments.verbose:
                    print(f"{name} ({sum(test['valid'] for test in tests)} valid): {reply['error']}")
                continue
            totals["schemas enforced"] += 1
            seconds.append(reply["seconds"])
            if faults := list(faults_of(schema, tests, reply, totals)):
                totals["faults"] += len(faults)
                print(f"FAULT {name}: {faults[0]}")

    for what, count in sorted(totals.items()):
        print(f"{count:7} {what}")
    seconds.sort()
    print(f"to build a grammar: median {seconds[len(seconds) // 2] * 1e3:.2f} ms, most {seconds[-1] * 1e3:.0f} ms")
    sys.exit(1 if totals["faults"] else 0)


if __name__ == "__main__":
    main()
