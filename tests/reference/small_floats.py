"""Writes tests/data/small_floats.txt: digests of how ml_dtypes converts to and from each small float.

Run it with a Python that has numpy and ml_dtypes. tests/tensor/conversion_test.cpp converts the same inputs.
"""

from pathlib import Path

import ml_dtypes
import numpy as np
import numpy.typing as npt

TYPES: dict[str, tuple[npt.DTypeLike, int]] = {
    "f16": (np.float16, 16),
    "bf16": (ml_dtypes.bfloat16, 16),
    "f8_e4m3": (ml_dtypes.float8_e4m3fn, 8),
    "f8_e5m2": (ml_dtypes.float8_e5m2, 8),
    "f4_e2m1": (ml_dtypes.float4_e2m1fn, 4),
}


def digest(values: npt.NDArray[np.float32]) -> int:
    """FNV-1a over the values' 32-bit words, with every NaN as all ones."""
    state = 0xCBF29CE484222325
    for word in np.where(np.isnan(values), np.uint32(0xFFFFFFFF), values.view(np.uint32)).tolist():
        state = (state ^ word) * 0x100000001B3 % 2**64
    return state


def rounding_inputs() -> npt.NDArray[np.float32]:
    """Each f32 with 11 bits of mantissa, and its two neighbours, in the order of their bits and without the NaNs.

    These include every value of every type, every tie between two of them, and the closest numbers on either side.
    """
    steps = np.arange(1 << 20, dtype=np.uint32) << np.uint32(12)
    values = (steps[:, None] + np.array([0, 1, 0xFFF], dtype=np.uint32)).ravel().view(np.float32)
    return np.extract(~np.isnan(values), values)


def main() -> None:
    inputs = rounding_inputs()
    lines = []
    for name, (dtype, bits) in TYPES.items():
        codes = np.arange(1 << bits, dtype=np.uint16 if bits == 16 else np.uint8)
        with np.errstate(over="ignore", invalid="ignore"):
            lines.append(f"{name} decoded {digest(codes.view(dtype).astype(np.float32))}\n")
            lines.append(f"{name} rounded {digest(inputs.astype(dtype).astype(np.float32))}\n")
    (Path(__file__).parents[1] / "data" / "small_floats.txt").write_text("".join(lines))


if __name__ == "__main__":
    main()
