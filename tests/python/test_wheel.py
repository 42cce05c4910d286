"""Builds the wheel, installs it in a new environment, and follows the tutorial there."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from serving import ROOT, Server

sys.path.append(str(ROOT / "tests" / "docs"))
from pages import read_page

# What every manylinux system has.
SYSTEM_LIBRARIES = re.compile(r"lib(c|m|dl|rt|pthread|resolv|gcc_s|stdc\+\+|z)\.so")


@pytest.fixture(scope="module")
def wheel():
    return Path(subprocess.check_output([ROOT / "dev", "wheel"], text=True).strip())


@pytest.fixture(scope="module")
def environment(wheel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("venv")
    subprocess.check_call([sys.executable, "-m", "venv", "--without-pip", folder])
    subprocess.check_call([sys.executable, "-m", "pip", "--python", folder, "install", "-q", wheel], env=alone(folder))
    return folder


def alone(environment):
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return variables | {"PATH": f"{environment}/bin:{os.environ['PATH']}"}


def test_it_is_small_serves_every_python_and_carries_its_libraries(wheel, environment):
    assert "-cp311-abi3-manylinux" in wheel.name
    assert wheel.stat().st_size < 30_000_000
    (package,) = environment.glob("lib/*/site-packages/ingot")
    assert (package / "py.typed").exists()
    assert (package / "_native.pyi").exists()
    assert list(package.parent.glob("ingot-*/licenses/copyright.libcurl*"))
    for binary in (package / "_native.abi3.so", package / "bin" / "ingot"):
        found = re.findall(r"(\S+) => (\S+)", subprocess.check_output(["ldd", binary], text=True))
        assert len(found) > 5
        assert [
            name for name, at in found if not (at.startswith(str(environment)) or SYSTEM_LIBRARIES.match(name))
        ] == []


def test_the_tutorial_gives_a_served_model_that_beats_its_base(environment, tmp_path, monkeypatch):
    page = read_page(ROOT / "docs" / "tutorial.md")
    printed = subprocess.check_output(
        ["python", "-c", page.code("python")], cwd=tmp_path, env=alone(environment), text=True
    )
    base, tuned = map(int, re.findall(r"(\d+) of 20", printed))
    assert base + 10 <= tuned

    commands = [line.split() for line in page.code("sh").splitlines()]
    (served,) = (words[2] for words in commands if words[:2] == ["ingot", "serve"])
    monkeypatch.setattr("serving.PROGRAM", str(environment / "bin" / "ingot"))
    monkeypatch.delenv("PYTHONPATH")
    server = Server(tmp_path / served)
    try:
        question, answer = json.loads((tmp_path / "held-out.jsonl").read_text().splitlines()[0])["messages"]
        assert (
            server.ask("/v1/chat/completions", messages=[question], temperature=0)["choices"][0]["message"]["content"]
            == answer["content"]
        )
    finally:
        server.stop()
