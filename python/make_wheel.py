"""Builds the wheel that carries its libraries, in build/wheel/dist. `./dev wheel` runs it."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build" / "wheel"

# Their code is in the binaries, though no library of theirs is.
HEADER_PACKAGES = {"libcli11-dev", "libhwy-dev", "nlohmann-json3-dev"}


def run_tool(*arguments: str | Path) -> None:
    # The PATH is for patchelf. With the presets' name for the compiler, ccache has the objects of their builds.
    environment = {"CXX": "c++", **os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    subprocess.check_call([sys.executable, "-m", *arguments], env=environment, stdout=sys.stderr)


def only_file(folder: Path, pattern: str) -> Path:
    (found,) = folder.glob(pattern)
    return found


def add_licences(tree: Path) -> None:
    """Those of the Debian packages whose libraries auditwheel has copied, under names with a digest in them."""
    packages = set(HEADER_PACKAGES)
    for library in (tree / "ingot.libs").iterdir():
        name = re.sub(r"-[0-9a-f]{8}(?=\.)", "", library.name)
        packages.add(subprocess.check_output(["dpkg-query", "--search", f"*/{name}"], text=True).split(":")[0])
    folder = only_file(tree, "*.dist-info") / "licenses"
    for package in packages:
        shutil.copyfile(f"/usr/share/doc/{package}/copyright", folder / f"copyright.{package}")
    shutil.copytree("/usr/share/common-licenses", folder / "common-licenses")  # To which those refer.


def main() -> None:
    out = BUILD / "dist"
    shutil.rmtree(out, ignore_errors=True)
    out.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        settings = [f"--config-settings=build-dir={BUILD}", "--config-settings=cmake.args=--preset=package"]
        run_tool("pip", "wheel", "--verbose", "--no-build-isolation", "--no-deps", *settings, "-w", scratch, ROOT)
        run_tool("auditwheel", "repair", "-w", scratch / "repaired", only_file(scratch, "*.whl"))
        run_tool("wheel", "unpack", "-d", scratch / "unpacked", only_file(scratch / "repaired", "*.whl"))
        tree = only_file(scratch / "unpacked", "*")
        add_licences(tree)
        run_tool("wheel", "pack", "-d", out, tree)
    print(only_file(out, "*.whl"))


if __name__ == "__main__":
    main()
