"""Small random schemas whose keywords meet in every combination, and values to try on them."""

import random
from collections.abc import Callable
from typing import Any

SCALARS: list[Any] = [None, True, False, -1, 0, 1, 2, 3, 4, 6, 0.5, 2.5, "", "a", "b", "ab", "ba", "abc"]
VALUES: list[Any] = [
    *SCALARS,
    *([], [1], ["a"], [1, 1], [1, 2], ["a", 1], [1, 2, 3], [[]]),
    *({}, {"a": 1}, {"a": "a"}, {"b": 2}, {"b": None}, {"c": 1}, {"a": {"a": 1}}),
    *({"a": 1, "b": 2}, {"b": "b", "a": 0}, {"a": "ab", "c": 3}, {"a": 1, "b": 1, "c": 1}),
]
TYPES = ["null", "boolean", "integer", "number", "string", "array", "object"]


def random_schema(rng: random.Random, depth: int = 3) -> Any:
    if rng.random() < 0.05:
        return rng.random() < 0.7

    def inner() -> Any:
        return random_schema(rng, depth - 1)

    def names() -> list[str]:
        return rng.sample("abc", rng.randint(1, 2))

    def one(keywords: str, value: Any) -> dict[str, Any]:
        return {rng.choice(keywords.split()): value}

    makers: list[Callable[[], dict[str, Any]]] = [
        lambda: {"type": rng.choice(TYPES)},
        lambda: {"type": rng.sample(TYPES, 3)},
        lambda: {"enum": rng.sample(VALUES, 5)},
        lambda: {"const": rng.choice(SCALARS)},
        lambda: one("minimum maximum exclusiveMinimum exclusiveMaximum", rng.choice([-1, 0, 0.5, 2, 3])),
        lambda: {"multipleOf": rng.choice([0.5, 2, 3])},
        lambda: one("minLength maxLength minItems maxItems minProperties maxProperties", rng.randint(0, 2)),
        lambda: {"pattern": rng.choice(["^a", "b$", "a", "^(ab)*$"])},
        lambda: {"required": names()},
        lambda: {"dependentRequired": {rng.choice("abc"): names()}},
        lambda: {"uniqueItems": True, "items": {"enum": rng.sample(SCALARS, 3)}},
    ]
    nested: list[Callable[[], dict[str, Any]]] = [
        lambda: {"properties": {name: inner() for name in names()}},
        lambda: {"patternProperties": {rng.choice(["^a", "^[ab]$", "c"]): inner()}},
        lambda: one("items additionalProperties propertyNames not unevaluatedProperties unevaluatedItems", inner()),
        lambda: one("prefixItems allOf anyOf oneOf", [inner(), inner()]),
        lambda: {"oneOf": [inner(), inner(), inner()]},
        lambda: {"if": inner(), "then": inner(), "else": inner()},
        lambda: {"dependentSchemas": {rng.choice("abc"): inner()}},
    ]
    schema: dict[str, Any] = {}
    for make in rng.sample(makers + (2 * nested if depth > 1 else []), rng.randint(1, 3)):
        schema |= make()
    return schema
