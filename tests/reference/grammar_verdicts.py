"""Writes tests/data/grammar/verdicts.json: what `jsonschema` and `re` say of many texts.

Needs `jsonschema[format-nongpl]`. A string of 0s and 1s has a verdict for each of a list of texts.
"""

import itertools
import json
import random
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from random_schemas import VALUES, random_schema
from schema_survey import validator_for

FOLDER = Path(__file__).parents[1] / "data/grammar"
LETTERS = 'ab"é'
WORDS = ["".join(word) for length in range(4) for word in itertools.product(LETTERS, repeat=length)]
BOUNDS = [-100, -12.5, -1, -0.05, 0, 1e-7, 0.3, 1, 9, 10, 12.25, 99.9, 100, 1000]
NUMBERS = sorted({round(bound + step, 8) for bound in BOUNDS for step in (-1, -0.01, -1e-8, 0, 1e-8, 0.01, 1)})
NUMERALS = [f"{number:.8f}".rstrip("0").rstrip(".") for number in NUMBERS]


def bits(verdicts: Iterable[object]) -> str:
    return "".join("1" if verdict else "0" for verdict in verdicts)


def mutants(value: Any) -> Iterator[Any]:
    """Values that differ in one place, with their members in the same order and none added."""
    yield from (None, True, 7, "x")
    if isinstance(value, str):
        yield from (value[:-1], value + value[-1:], value * 2, "")
    elif isinstance(value, int | float) and not isinstance(value, bool):
        changed = (value + 1, value - 1, value + 0.5, -value, 0)
        yield from (int(number) if number == int(number) and abs(number) < 1e15 else number for number in changed)
    elif isinstance(value, list):
        yield from (value[:-1], value + value[-1:], value * 2)
        for index, item in enumerate(value):
            yield from ([*value[:index], mutant, *value[index + 1 :]] for mutant in mutants(item))
    elif isinstance(value, dict):
        for name, member in value.items():
            yield {other: value[other] for other in value if other != name}
            yield from (value | {name: mutant} for mutant in mutants(member))


def instances(schema: Any, rng: random.Random) -> dict[str, list[Any]]:
    validator = validator_for(schema)
    assert all(map(validator.is_valid, schema["examples"])), schema
    near = list({json.dumps(mutant): mutant for value in schema["examples"] for mutant in mutants(value)}.values())
    rng.shuffle(near)
    valid = [value for value in near if validator.is_valid(value)]
    return {"valid": schema["examples"] + valid[:4], "invalid": [v for v in near if not validator.is_valid(v)][:10]}


def expression(rng: random.Random, depth: int, asserts: bool) -> tuple[str, str]:
    """As a regular expression and, unless it `asserts`, in GBNF."""
    if depth == 0 or rng.random() < 0.15:
        atoms = [("a", '"a"'), ("b", '"b"'), ("é", '"é"'), ('"', r'"\""'), (r"(.|\n)", "."), ("[^a]", "[^a]")]
        return rng.choice([*atoms, ("[a-b]", "[a-b]"), (r"[\u00e0-\u00ff]", r"[\xe0-\u00ff]"), ("()", '""')])
    (first, first_rule), (second, second_rule) = (expression(rng, depth - 1, asserts) for _ in range(2))
    counts = ["?", "{2}", "{0,2}", "{1,3}"] + ([] if "(?" in first else ["*", "+", "{2,}"])
    count = rng.choice(counts)
    forms = 2 * [
        (first + second, f"{first_rule} {second_rule}"),
        (f"({first}|{second})", f"({first_rule} | {second_rule})"),
        (f"({first}){count}", f"({first_rule}){count}"),
    ]
    assertions = [f"(?={first}){second}", f"(?!{first}){second}", f"^{first}", f"{first}$"]
    return rng.choice(forms + [(assertion, "") for assertion in assertions if asserts])


def pattern_case(rng: random.Random, asserts: bool) -> dict[str, str]:
    regex, rule = expression(rng, 3, asserts)
    case = {"regex": regex} | ({} if asserts else {"gbnf": f"root ::= {rule}"})
    return case | {
        "whole": bits(re.fullmatch(regex, word) for word in WORDS),
        "part": bits(re.search(regex, word) for word in WORDS),
    }


def number_schema(rng: random.Random) -> Any:
    low, high = sorted(rng.sample(BOUNDS, 2))
    keywords = [
        (rng.choice(["minimum", "exclusiveMinimum"]), low),
        (rng.choice(["maximum", "exclusiveMaximum"]), high),
        ("multipleOf", rng.choice([0.01, 0.25, 1, 3, 10])),
    ]
    return {"type": rng.choice(["integer", "number"]), **dict(rng.sample(keywords, rng.randint(1, 3)))}


def judged(schema: Any, values: list[Any]) -> dict[str, Any]:
    return {"schema": schema, "valid": bits(map(validator_for(schema).is_valid, values))}


def main() -> None:
    rng = random.Random(1)
    schemas = json.loads((FOLDER / "schemas.json").read_text())
    lists = {
        "instances": [{"name": name, **instances(schema, rng)} for name, schema in schemas.items()],
        "patterns": [pattern_case(rng, asserts) for asserts in (False, True) for _ in range(50)],
        "ranges": [judged(number_schema(rng), list(map(json.loads, NUMERALS))) for _ in range(50)],
        "logic": [judged(random_schema(rng), VALUES) for _ in range(120)],
    }
    texts = {"words": WORDS, "numerals": NUMERALS, "values": VALUES}
    members = [f'"{name}": {json.dumps(values, ensure_ascii=False)}' for name, values in texts.items()]
    for name, cases in lists.items():
        members.append(f'"{name}": [\n' + ",\n".join(json.dumps(case, ensure_ascii=False) for case in cases) + "\n]")
    (FOLDER / "verdicts.json").write_text("{\n" + ",\n".join(members) + "\n}\n")


if __name__ == "__main__":
    main()
