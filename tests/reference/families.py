"""Writes tests/data/models/families.*: what transformers computes for the cases of family_cases.py.

It also sees that each change of a setting, left out, changes the logits or the tensors.
"""

import json
import tempfile
from pathlib import Path
from typing import Any

import torch
from family_cases import CHANGES, FAMILIES, Config, config_of
from parity import median_error
from safetensors.torch import load_file, save_file
from seeded_models import MEANS, class_of, grouped, means_of, noise, write_model
from transformers import logging

DATA = Path(__file__).parent.parent / "data" / "models"
LENGTH = 140  # Past the windows, several pages, and two chunks of the delta rule.
POSITIONS = [0, 1, 70, LENGTH - 1]
COLUMNS = 32  # The first logits of a position stand for all.
DIRECTIONS = 3  # A gradient is kept as its length and its products with so many random vectors.
IDS = torch.randint(5, 437, (LENGTH,), generator=torch.Generator().manual_seed(1))
IDS[9] = 3  # The padding token of some families, whose row does not train.


def load(folder: Path, config: Config, dtype: torch.dtype = torch.float32) -> Any:
    model, report = class_of(config).from_pretrained(
        folder, dtype=dtype, experts_implementation="eager", output_loading_info=True
    )
    assert not any(report.values()), report
    return model.eval()


def outputs_of(model: Any) -> torch.Tensor:
    """A row for each token, or one for all from a model that scores sequences."""
    result = model(IDS[None])
    outputs = result.logits if "logits" in result else result.last_hidden_state
    return torch.as_tensor(outputs).flatten(0, -2).float()


def loss_of(outputs: torch.Tensor) -> torch.Tensor:
    if len(outputs) == 1:
        return outputs.sum()
    return torch.nn.functional.cross_entropy(outputs, IDS.flip(0) % COLUMNS)


def sketch_gradients(model: Any, folder: Path, *, stacked: bool) -> torch.Tensor:
    """A row for each tensor that trains, in the order of their names in the files, where saving puts them."""
    for buffer in model.buffers():
        buffer.data = buffer.float() * torch.nan
    for parameter in model.parameters():
        parameter.data = parameter.grad if parameter.grad is not None else parameter.data * torch.nan
    model.save_pretrained(folder / "gradients", save_original_format=not stacked)
    rows = []
    for name, gradient in sorted(load_file(folder / "gradients" / "model.safetensors").items()):
        if not gradient.isnan().any():
            directions = noise("direction of " + name, DIRECTIONS * gradient.numel()).reshape(DIRECTIONS, -1)
            rows.append(torch.cat([gradient.norm()[None], directions.double() @ gradient.flatten().double()]))
    return torch.stack(rows).float()


def rounded(x: torch.Tensor, bits: int) -> torch.Tensor:
    step = x.abs().amax(-1, keepdim=True).clamp(min=1e-20) / (2 ** (bits - 1) - 1)
    return (x / step).round() * step


def format_errors(folder: Path, config: Config, exact: torch.Tensor) -> dict[str, float]:
    """Of transformers in bf16, and with each matrix's rows in even steps, and each input but an expert's in 8 bits."""
    errors = {"bf16": median_error(outputs_of(load(folder, config, torch.bfloat16)), exact)}
    for bits in 8, 4:
        model = load(folder, config)
        for parameter in model.parameters():
            if parameter.dim() > 1:
                parameter.copy_(rounded(parameter, bits))
        for module in model.modules():
            if isinstance(module, torch.nn.Linear):
                module.register_forward_pre_hook(lambda _, inputs: rounded(inputs[0], 8))
        errors[f"q{bits}"] = median_error(outputs_of(model), exact)
    assert max(errors.values()) < 0.5, f"twice {errors} would let any logits pass for {config['model_type']}"
    return {name: round(error, 5) for name, error in errors.items()}


def check_that_it_matters(config: Config, shapes: dict[str, list[int]], outputs: torch.Tensor, change: Config) -> None:
    with tempfile.TemporaryDirectory() as folder:
        if write_model(Path(folder), config) == shapes:
            difference = (outputs_of(load(Path(folder), config)) - outputs).norm() / outputs.norm()
            assert difference > 1e-3, f"{change} changes nothing in {config['model_type']}"


def run_case(family: str, variant: str, folder: Path) -> tuple[dict[str, Any], dict[str, torch.Tensor]]:
    changes = CHANGES[family][variant] if variant else []
    config = config_of(family, changes)
    shapes = write_model(folder, config, stacked=variant == "stacked")
    model = load(folder, config)
    with torch.enable_grad():
        outputs = outputs_of(model)
        loss_of(outputs).backward()
    outputs = outputs.detach()
    case = {"config": config, "tensors": grouped(shapes), "means": means_of(config)}
    if not variant:
        case["errors"] = format_errors(folder, config, outputs)
    if not variant or variant == "large":
        case["saved_config"] = json.loads((folder / "saved" / "config.json").read_text())
    for change in changes:
        check_that_it_matters(config_of(family, [c for c in changes if c is not change]), shapes, outputs, change)
    kept = outputs[POSITIONS, :COLUMNS] if len(outputs) > 1 else outputs
    return case, {"outputs": kept.clone(), "gradients": sketch_gradients(model, folder, stacked=variant == "stacked")}


def main() -> None:
    logging.disable_progress_bar()
    logging.set_verbosity_error()
    torch.set_grad_enabled(False)
    cases: dict[str, Any] = {}
    tensors: dict[str, torch.Tensor] = {}
    for family in FAMILIES:
        for variant in ["", *CHANGES.get(family, {})]:
            name = f"{family}_{variant}".strip("_").replace("-", "_")
            with tempfile.TemporaryDirectory() as folder:
                cases[name], results = run_case(family, variant, Path(folder))
            tensors |= {f"{name}/{kind}": result for kind, result in results.items()}
    summary = {"means": MEANS, "ids": IDS.tolist(), "positions": POSITIONS, "cases": cases}
    (DATA / "families.json").write_text(json.dumps(summary, separators=(",", ":")) + "\n")
    save_file(tensors, DATA / "families.safetensors")


if __name__ == "__main__":
    main()
