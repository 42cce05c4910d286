import ast
from pathlib import Path

import ingot


def public(names):
    return {name for name in names if not name.startswith("_")}


def test_the_stub_has_the_names_of_the_module():
    body = ast.parse(Path(ingot.__file__).with_name("_native.pyi").read_text()).body
    defined = [node for node in body if isinstance(node, ast.ClassDef | ast.FunctionDef)]
    assert {node.name for node in defined} | {"version"} == public(vars(ingot._native))
    for node in defined:
        if isinstance(node, ast.ClassDef):
            methods = {member.name for member in node.body if isinstance(member, ast.FunctionDef)}
            assert (
                public(vars(getattr(ingot._native, node.name)))
                <= methods
                <= set(vars(getattr(ingot._native, node.name)))
            )
