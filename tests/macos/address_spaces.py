"""Checks the Metal form of every kernel file for the faults in address spaces that Apple's compiler would refuse."""

import argparse
import itertools
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from toolchain import HERE, ROOT

PRELUDE = ROOT / "src/runtime/metal/dialect.metal"

# With the generic space on, a pointer that names no space gets that one, which the printed syntax tree then shows.
FLAGS = ["-x", "clcpp", "-cl-std=clc++2021", "--target=spir64", "-cl-no-stdinc", "-nostdinc", f"-I{HERE / 'shading'}"]
FLAGS += ["-Xclang", "-cl-ext=-all,+__opencl_c_generic_address_space", "-fsyntax-only", "-Xclang", "-ast-print"]
FLAGS += ["-Werror", "-Wno-unknown-attributes"]  # Metal's own, such as [[thread_position_in_grid]].

# A file is checked with every combination of the defines that it mentions. None leaves one undefined.
DEFINES: dict[str, list[str | None]] = {
    "ELEMENT": ["uint8_t", "uint64_t"],
    "FACTOR": ["2", "3"],
    "GROUP_THREADS": ["128"],
    "INGOT_APPLE_GPU": [None, "1"],
    "INGOT_FAST_MATH": [None, "1"],
    "INGOT_FP64": [None],
    "STORED_BITS": ["8", "16", "32"],
    "__CUDA_ARCH__": [None],
}

KERNEL = """
typedef struct {{ int32_t count; }} Parameters;
{outside}
INGOT_GROUP_KERNEL(planted, Parameters, p, INGOT_IN(float, x), INGOT_OUT(float, y))
  INGOT_SHARED(float, tile, 64);
  float own = 0.0F;
  {inside}
INGOT_END
"""

# What stands outside and inside the kernel, and what the check must say of it.
FAULTS = [
    ("", "float* pointer = &own;", "no address space"),
    ("", "const float* pointer = x;", "no address space"),
    ("", "float& reference = own;", "no address space"),
    ("", "own = *(float*)y;", "no address space"),
    ("INGOT_FUNCTION float first(const float* values) { return *values; }", "", "no address space"),
    ("typedef struct { float* values; } View;", "", "no address space"),
    ("", "INGOT_DEVICE_PTR(float) pointer = tile;", "cannot initialize"),
    ("", "INGOT_PRIVATE_PTR(float) pointer = y;", "cannot initialize"),
    ("", "constant float* pointer = x;", "cannot initialize"),
    ("", "own = *(INGOT_SHARED_PTR(float))y;", "mismatching address spaces"),
    ("", "own = *(p.count ? y : tile);", "incompatible operand types"),
    ("", "own = load_float4(tile).x;", "no matching function"),
    ("", "atomic_add_float(tile, own);", "no matching function"),
    ("", "metal::simdgroup_float8x8 block; metal::simdgroup_load(block, &own);", "no matching function"),
    ("", "x[0] = own;", "read-only"),
    ("float everywhere;", "", "program scope variable"),
    ("INGOT_FUNCTION void helper() { threadgroup float stray[4]; }", "", "non-kernel function"),
    ("", "double wide = own;", "double"),
]


def faults_in(compiler: str, text: str, defines: dict[str, str]) -> str:
    command = [compiler, *FLAGS, *(f"-D{name}={value}" for name, value in defines.items()), "-"]
    result = subprocess.run(command, input=f'#include "{PRELUDE}"\n{text}', capture_output=True, text=True, check=False)
    if result.returncode != 0:
        return result.stderr or f"the compiler ended with {result.returncode}"
    if "void ingot_kernel_" not in result.stdout:
        return "the syntax tree has no kernel"
    lines = [line.strip() for line in result.stdout.splitlines() if "__generic" in line]
    return "\n".join(f"a pointer or reference names no address space in: {line}" for line in lines)


def with_headers(file: Path) -> str:
    text = file.read_text()
    return text + "".join(with_headers(file.parent / name) for name in re.findall(r'^#include "(.+)"', text, re.M))


def define_sets(text: str) -> Iterator[dict[str, str]]:
    """Exits if a condition tests a macro that neither the text nor DEFINES has, since a branch would go unchecked."""
    conditions = " ".join(re.findall(r"^\s*#\s*(?:if|elif)\w*(.*?)(?://.*)?$", text, re.M))
    known = {*DEFINES, *re.findall(r"#\s*define (\w+)", PRELUDE.read_text() + text), "defined"}
    if unknown := set(re.findall(r"\b[A-Za-z_]\w*", conditions)) - known:
        sys.exit(f"DEFINES in {__file__} needs the values of: {', '.join(sorted(unknown))}")
    names = [name for name in DEFINES if re.search(rf"\b{name}\b", text)]
    for values in itertools.product(*(DEFINES[name] for name in names)):
        yield {name: value for name, value in zip(names, values, strict=True) if value is not None}


def check_kernels(compiler: str) -> bool:
    folders = ["apps", "bench", "examples", "src", "tests"]
    files = [file for folder in folders for file in sorted((ROOT / folder).rglob("*.kernel"))]
    files.remove(ROOT / "tests/runtime/kernels/gpu_only.kernel")  # It is not C++, on purpose.
    files.remove(ROOT / "examples/heat/heat.kernel")  # Metal has no double.
    passed = bool(files)
    for file in files:
        text = with_headers(file)
        # Of the prelude's forms, only the subgroup macros expand differently in a kernel's body.
        for defines in define_sets(text + (" INGOT_APPLE_GPU" if "subgroup_" in text else "")):
            if file.name.startswith("quantized_") and defines["STORED_BITS"] != "16":
                continue  # Their scales are bf16.
            if defines.get("STORED_BITS") == "8" and file.name != "attention.kernel":
                continue  # Only a cache is held in bytes.
            faults = faults_in(compiler, f'#include "{file}"', defines)
            print(file.relative_to(ROOT), defines, f"FAILED\n{faults}" if faults else "ok", flush=True)
            passed &= not faults
    return passed


def check_planted(compiler: str) -> bool:
    passed = True
    for defines in define_sets(PRELUDE.read_text()):
        if faults := faults_in(compiler, KERNEL.format(outside="", inside="y[0] = x[0] + own;"), defines):
            print(f"A sound kernel fails with {defines}:\n{faults}")
            passed = False
    for outside, inside, message in FAULTS:
        faults = faults_in(compiler, KERNEL.format(outside=outside, inside=inside), {})
        if not re.search(f"(error: |a pointer ).*{message}", faults):
            print(f'The check should say "{message}" of:\n{outside}{inside}\nIt said:\n{faults}')
            passed = False
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--compiler", default="clang-19")
    parser.add_argument("--planted", action="store_true", help="check the prelude's forms and planted faults instead")
    arguments = parser.parse_args()
    return 0 if (check_planted if arguments.planted else check_kernels)(arguments.compiler) else 1


if __name__ == "__main__":
    sys.exit(main())
