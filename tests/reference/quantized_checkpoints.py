"""Writes tests/data/quantized/METHOD: a matrix "layer" as each method stores it, and expected.safetensors.

AutoGPTQ packs GPTQ's. AutoAWQ reads AWQ's, and transformers reads FP8 and MXFP4. `pip install --no-deps auto-gptq
autoawq` is enough, since only two of their files are loaded.
"""

import importlib.util
import json
import runpy
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from transformers.integrations.finegrained_fp8 import Fp8Dequantize
from transformers.integrations.mxfp4 import convert_moe_packed_tensors

OUT = Path(__file__).parent.parent / "data" / "quantized"
ROWS, DEPTH = 32, 96

Case = tuple[dict[str, Any], dict[str, torch.Tensor], torch.Tensor]


def names_in(package: str, file: str) -> dict[str, Any]:
    spec = importlib.util.find_spec(package)
    assert spec and spec.origin, package
    return runpy.run_path(str(Path(spec.origin).parent / file))


def scales_of(*shape: int) -> torch.Tensor:
    """With so few bits that every weight is exact in f16, which the packages compute in."""
    return torch.randint(1, 8, shape) / 256


def gptq(bits: int, group: int, *, shuffled: bool) -> Case:
    groups = torch.arange(DEPTH) // (group if group > 0 else DEPTH)
    groups = groups[torch.randperm(DEPTH)] if shuffled else groups
    count = int(groups.max()) + 1
    scales, zeros = scales_of(ROWS, count), torch.randint(1, 2**bits, (ROWS, count)).float()
    plain = torch.nn.Linear(DEPTH, ROWS, bias=False)
    plain.weight.data = (scales[:, groups] * (torch.randint(0, 2**bits, (ROWS, DEPTH)) - zeros[:, groups])).half()
    packed = names_in("auto_gptq", "nn_modules/qlinear/qlinear_cuda.py")["QuantLinear"](bits, group, DEPTH, ROWS, True)
    packed.pack(plain, scales, zeros, groups.int())
    config = {"quant_method": "gptq", "bits": bits, "group_size": group, "desc_act": shuffled}
    return config, packed.state_dict(), plain.weight.data.float()


def awq() -> Case:
    weights, zeros = (torch.randint(-(2**31), 2**31, (rows, ROWS // 8)).int() for rows in (DEPTH, DEPTH // 32))
    scales = scales_of(DEPTH // 32, ROWS).half()
    values = names_in("awq", "utils/packing_utils.py")["dequantize_gemm"](weights, zeros, scales, 4, 32)
    config = {"quant_method": "awq", "bits": 4, "group_size": 32, "version": "gemm", "zero_point": True}
    return config, {"qweight": weights, "qzeros": zeros, "scales": scales}, values.T.float()


def fp8(config: dict[str, Any], name: str, grid: tuple[int, ...], dtype: torch.dtype = torch.float8_e4m3fn) -> Case:
    weights = (torch.randn(ROWS, DEPTH) * 4.0 ** torch.randint(-5, 3, (ROWS, DEPTH))).to(dtype)
    scales = torch.rand(grid) + 0.1
    values = Fp8Dequantize(None)._dequantize_one(weights, scales, torch.float32)
    return config, {"weight": weights, name: scales, "input_scale": torch.ones(())}, values


def mxfp4() -> Case:
    blocks = torch.randint(0, 256, (2, ROWS // 2, DEPTH // 32, 16)).byte()
    scales = torch.randint(118, 130, blocks.shape[:-1]).byte()
    values = convert_moe_packed_tensors(blocks, scales, dtype=torch.float32).transpose(1, 2)
    return {"quant_method": "mxfp4"}, {"weight_blocks": blocks, "weight_scales": scales}, values


def main() -> None:
    torch.manual_seed(1)
    by_channel = {"weights": {"type": "float", "num_bits": 8, "strategy": "channel"}}
    compressed = {"quant_method": "compressed-tensors", "format": "float-quantized", "config_groups": {"a": by_channel}}
    cases = {
        "gptq": gptq(4, 32, shuffled=False),
        "gptq_desc_act": gptq(4, 32, shuffled=True),
        "gptq_8_bits": gptq(8, -1, shuffled=False),
        "awq": awq(),
        "fp8_tensor": fp8({"quant_method": "fp8", "weight_block_size": None}, "weight_scale_inv", ()),
        "fp8_channel": fp8(compressed, "weight_scale", (ROWS, 1), torch.float8_e5m2),
        "fp8_block": fp8({"quant_method": "fp8", "weight_block_size": [8, 32]}, "weight_scale_inv", (4, 3)),
        "mxfp4": mxfp4(),
    }
    for name, (config, tensors, _) in cases.items():
        (OUT / name).mkdir(parents=True, exist_ok=True)
        (OUT / name / "config.json").write_text(json.dumps({"quantization_config": config}) + "\n")
        save_file({f"layer.{key}": x.contiguous() for key, x in tensors.items()}, OUT / name / "model.safetensors")
    save_file({name: case[2].contiguous() for name, case in cases.items()}, OUT / "expected.safetensors")


if __name__ == "__main__":
    main()
