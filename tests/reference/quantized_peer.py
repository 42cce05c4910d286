"""llama.cpp's Q8_0 and Q4_0, simulated on a model of transformers: weights and each product's input are rounded.

Each departure favours the peer. The gguf package cannot make Q6_K, so such a tensor has the values of Q8_0 and the size
of Q6_K; the KV cache stays in f32; and the bytes are the tensors' alone, without the rest of a file.
"""

import copy
from typing import Any

import torch
from gguf import GGML_QUANT_SIZES, dequantize, quantize
from gguf import GGMLQuantizationType as Type
from transformers.pytorch_utils import Conv1D


def tensor_type(file_type: Any, row_length: int, *, is_head: bool) -> Any:
    """What llama-quantize picks for a matrix when it has no importance matrix. A tied embedding is a head."""
    choices = [Type.Q6_K, Type.Q8_0] if is_head and file_type != Type.Q8_0 else [file_type]
    return next((choice for choice in choices if row_length % GGML_QUANT_SIZES[choice][0] == 0), Type.F16)


def size_of(count: int, kind: Any) -> int:
    block_length, block_bytes = GGML_QUANT_SIZES[kind]
    return int(count // block_length * block_bytes)


def rounded(values: torch.Tensor, kind: Any) -> torch.Tensor:
    """In blocks along the last axis."""
    if kind == Type.F16:
        return values.half().float()
    kind = Type.Q8_0 if kind == Type.Q6_K else kind
    return torch.from_numpy(dequantize(quantize(values.contiguous().numpy(), kind), kind))


class InputRounder:
    """A hook that remembers its last input, since several products in a row often share one."""

    def __init__(self, kind: Any) -> None:
        self.kind = kind
        self.last = self.result = torch.empty(0)

    def __call__(self, _module: Any, inputs: tuple[torch.Tensor]) -> torch.Tensor:
        if inputs[0] is not self.last:
            self.last, self.result = inputs[0], rounded(inputs[0], self.kind)
        return self.result


def simulate(original: Any, file_type: Any) -> tuple[Any, int]:
    """A quantized copy of an f32 model, and its bytes. Norms, biases and position embeddings stay in f32."""
    model = copy.deepcopy(original)
    head, embedding = model.get_output_embeddings(), model.get_input_embeddings()
    products = [module for module in model.modules() if isinstance(module, torch.nn.Linear | Conv1D)]
    lookups = [] if embedding.weight is head.weight else [embedding]
    size = sum(size_of(parameter.numel(), Type.F32) for parameter in model.parameters())
    round_to_halves, round_to_bytes = InputRounder(Type.F16), InputRounder(Type.Q8_0)
    for module in products + lookups:
        rows = module.weight.data.T if isinstance(module, Conv1D) else module.weight.data
        kind = tensor_type(file_type, rows.shape[1], is_head=module is head)
        rows.copy_(rounded(rows, kind))
        size += size_of(rows.numel(), kind) - size_of(rows.numel(), Type.F32)
        if module is not embedding:
            module.register_forward_pre_hook(round_to_halves if kind == Type.F16 else round_to_bytes)
    return model, size
