"""Unpacks packages into a folder of their own, once. It installs nothing, and leaves apt's sources as they are."""

import argparse
import fcntl
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

DEBIAN_RELEASE = "bookworm"
DEBIAN_KEYS = "/usr/share/keyrings/debian-archive-keyring.gpg"


def debian_mirror() -> str:
    """apt knows who publishes a source only once it has updated. Until then the name of the release must do."""
    signed = ["Label: Debian", f"Codename: {DEBIAN_RELEASE}"]
    named = ["--no-release-info", f"Release: {DEBIAN_RELEASE}", "Component: main"]
    for fields in signed, named:
        command = ["apt-get", "indextargets", "--format", "$(REPO_URI)", *fields]
        if mirrors := subprocess.check_output(command, text=True).split():
            return mirrors[0]
    sys.exit(f"apt's sources name no mirror of Debian {DEBIAN_RELEASE}")


def from_apt(packages: list[str], folder: Path, scratch: Path) -> list[str]:
    """Takes the packages from main or non-free, without what they depend on."""
    sources = scratch / "sources.list"
    sources.write_text(f"deb [signed-by={DEBIAN_KEYS}] {debian_mirror()} {DEBIAN_RELEASE} main non-free\n")
    (scratch / "lists" / "partial").mkdir(parents=True)
    settings = {
        "Dir::Etc::SourceList": sources,
        "Dir::Etc::SourceParts": os.devnull,
        "Dir::State::Lists": scratch / "lists",
        "Dir::Cache": scratch,
    }
    apt = ["apt-get", "-qq", *(f"--option={name}={value}" for name, value in settings.items())]
    subprocess.check_call([*apt, "update", "--error-on=any"])
    subprocess.check_call([*apt, "download", *packages], cwd=scratch)
    archives = list(scratch.glob("*.deb"))
    for archive in archives:
        subprocess.check_call(["dpkg-deb", "--extract", archive, folder])
    return [archive.stem for archive in archives]


def from_pip(packages: list[str], folder: Path, scratch: Path) -> list[str]:
    options = ["--quiet", "--disable-pip-version-check", "--no-deps", "--only-binary=:all:", f"--cache-dir={scratch}"]
    subprocess.check_call([sys.executable, "-m", "pip", "install", *options, f"--target={folder}", *packages])
    return [record.stem for record in folder.glob("*.dist-info")]


def from_conda(packages: list[str], folder: Path, scratch: Path) -> list[str]:
    if not shutil.which("micromamba"):
        sys.exit(f"micromamba is not on the PATH, and is needed for {' '.join(packages)}")
    options = ["--quiet", "--yes", "--override-channels", "--channel=conda-forge", f"--root-prefix={scratch}"]
    subprocess.check_call(["micromamba", "create", *options, f"--prefix={folder}", *packages])
    return [record.stem for record in folder.glob("conda-meta/*.json")]


SOURCES = {"apt": from_apt, "conda": from_conda, "pip": from_pip}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="its file `contents` then has the request, and each version")
    parser.add_argument("source", choices=SOURCES)
    parser.add_argument("packages", nargs="+")
    arguments = parser.parse_args()
    folder: Path = arguments.folder
    request = " ".join(arguments.packages)
    contents = folder / "contents"

    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_name(f"{folder.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if contents.exists() and contents.read_text().startswith(f"{request}\n"):
            return
        print(f"Fetching with {arguments.source}: {request}", flush=True)
        shutil.rmtree(folder, ignore_errors=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            versions = SOURCES[arguments.source](arguments.packages, folder, Path(scratch))
        contents.write_text("\n".join([request, *sorted(versions), ""]))


if __name__ == "__main__":
    main()
