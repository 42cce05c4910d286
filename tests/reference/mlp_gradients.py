"""Writes tests/data/mlp.safetensors: an MLP's output and gradients from PyTorch in f64, for each activation."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch.nn import functional

DATA = Path(__file__).parent.parent / "data"
GELU_TANH = partial(functional.gelu, approximate="tanh")
ACTIVATIONS: dict[str, tuple[Callable[[torch.Tensor], torch.Tensor], bool]] = {
    "gelu": (functional.gelu, False),
    "gelu_tanh": (GELU_TANH, False),
    "geglu": (functional.gelu, True),
    "geglu_tanh": (GELU_TANH, True),
    "swiglu": (functional.silu, True),
}


def main() -> None:
    torch.manual_seed(1)
    sizes = {"gate_proj": (7, 19), "up_proj": (7, 19), "down_proj": (19, 5)}
    mlp = torch.nn.ModuleDict({name: torch.nn.Linear(*size) for name, size in sizes.items()}).double()
    x = (3 * torch.randn(2, 3, 7)).double()
    tensors = {"x": x} | {f"mlp.{name}": value for name, value in mlp.state_dict().items()}
    for name, (curve, gated) in ACTIVATIONS.items():
        mlp.zero_grad()
        up = mlp["up_proj"](x)
        y = mlp["down_proj"](curve(mlp["gate_proj"](x)) * up if gated else curve(up))
        (y * y).sum().backward()
        tensors[f"{name}.y"] = y.detach()
        tensors |= {f"{name}.mlp.{key}": p.grad for key, p in mlp.named_parameters() if p.grad is not None}
    save_file({name: value.float() for name, value in tensors.items()}, DATA / "mlp.safetensors")


if __name__ == "__main__":
    main()
