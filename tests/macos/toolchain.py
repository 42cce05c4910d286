"""Configures Ingot for arm64 macOS on Linux, with the Clang, libc++ and Apple C headers that zig's wheel holds."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ingot"

ZIG_VERSION = "0.14.1"  # Clang and libc++ 19, as in Xcode 16.3.
OLDEST_MACOS = "13.0"

# The only entries of /usr/include that the compiler sees, so that no header of glibc stands in for one of Apple's.
PACKAGES = ["CLI", "boost", "curl", "fmt", "gmock", "gtest", "hwy", "nlohmann", "openssl"]
PACKAGES += ["histedit.h", "httplib.h", "pcre2.h", "utf8proc.h"]


@dataclass
class Unit:
    source: Path
    command: list[str]  # The compiler and its flags.


def installed_zig() -> Path:
    folder = CACHE / f"zig-{ZIG_VERSION}"
    if not folder.exists():
        print(f"Installing with pip: ziglang=={ZIG_VERSION}", flush=True)
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as draft:
            subprocess.check_call([sys.executable, "-m", "venv", f"{draft}/venv"])
            pip = [f"{draft}/venv/bin/pip", "install", "--quiet", "--no-compile", "--only-binary=:all:"]
            subprocess.check_call([*pip, "--target", draft, f"ziglang=={ZIG_VERSION}"])
            if not folder.exists():  # Another build may have been faster.
                Path(draft, "ziglang").rename(folder)
    return folder


def link_packages(sources: list[Path], scratch: Path) -> list[Path]:
    """For each include folder of `sources`, a folder with its PACKAGES alone."""
    shutil.rmtree(scratch, ignore_errors=True)
    folders = [scratch / str(number) for number in range(len(sources))]
    for source, folder in zip(sources, folders, strict=True):
        folder.mkdir(parents=True)
        for name in PACKAGES:
            if (source / name).exists():
                (folder / name).symlink_to(source / name)
    return folders


def system_flags(zig: Path, packages: list[Path]) -> list[str]:
    """`zig c++` would hide which parts of libc++ each macOS lacks, so its Clang is told of the headers directly."""
    own = ["libcxx/include", "libcxxabi/include", "include", "libc/include/any-macos-any"]
    folders = [*(zig / "lib" / name for name in own), HERE / "frameworks", *packages]
    settings = ["ABI_VERSION=1", "ABI_NAMESPACE=__1", "PSTL_BACKEND_SERIAL", "HARDENING_MODE_DEFAULT=2"]
    return [
        f"--target=arm64-apple-macos{OLDEST_MACOS}",
        "-nostdinc",
        *(f"-idirafter{folder}" for folder in folders),
        *(f"-D_LIBCPP_{setting}" for setting in settings),
    ]


def configured_units(scratch: Path, architecture: str, headers: list[Path], options: list[str]) -> list[Unit]:
    """What a Mac would compile. The host's libraries, of the Debian `architecture`, are found but never linked."""
    zig = installed_zig()
    packages = link_packages([*headers, Path("/usr/include"), Path("/usr/include", architecture)], scratch / "packages")
    settings = {
        "CMAKE_SYSTEM_NAME": "Darwin",
        "CMAKE_SYSTEM_PROCESSOR": "arm64",
        "CMAKE_CXX_COMPILER": f"{zig / 'zig'};clang",
        "CMAKE_CXX_FLAGS": shlex.join(["-O0", *system_flags(zig, packages)]),
        "CMAKE_EXPORT_COMPILE_COMMANDS": "ON",
        "CMAKE_INSTALL_NAME_TOOL": "false",
        "CMAKE_LIBRARY_ARCHITECTURE": architecture,
        "CMAKE_TRY_COMPILE_TARGET_TYPE": "STATIC_LIBRARY",
        "INGOT_JOIN_SOURCES": "OFF",
        "INGOT_WERROR": "ON",
    }
    build = scratch / "build"
    command = ["cmake", "--fresh", "-S", str(ROOT), "-B", str(build), "-G", "Ninja", "--log-level=WARNING"]
    subprocess.check_call([*command, *(f"-D{name}={value}" for name, value in settings.items()), *options])

    units = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        line = entry["command"].replace("-isystem /usr/include/" + architecture + " ", "")
        words = shlex.split(line.replace("-isystem /usr/include ", ""))
        units.append(Unit(Path(entry["file"]).resolve(), words[: words.index("-o")]))
    return units
