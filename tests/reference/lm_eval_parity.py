"""Scores a model with lm-eval through `ingot serve` and through transformers, on three small tasks that it makes up.

Needs `lm-eval[api]`, torch, transformers and accelerate. It fails unless the scores agree.
"""

import argparse
import json
import math
import random
import sys
import tempfile
from pathlib import Path
from typing import Any

import lm_eval
from lm_eval.tasks import TaskManager

sys.path.append(str(Path(__file__).resolve().parents[2] / "bench"))
from programs import INGOT  # noqa: E402
from server_load import running_server  # noqa: E402

TASKS: dict[str, dict[str, Any]] = {
    "choice": {
        "output_type": "multiple_choice",
        "doc_to_choice": "choices",
        "doc_to_target": "label",
        "metric_list": [{"metric": "acc"}, {"metric": "acc_norm"}],
    },
    "written": {
        "output_type": "generate_until",
        "doc_to_target": " {{answer}}",
        "generation_kwargs": {"until": ["\n", "."], "do_sample": False, "max_gen_toks": 8},
        "metric_list": [{"metric": "exact_match"}],
    },
    "likelihood": {
        "output_type": "loglikelihood",
        "doc_to_target": " {{answer}}",
        "metric_list": [{"metric": "perplexity"}, {"metric": "acc"}],
    },
}


def write_tasks(folder: Path, count: int) -> None:
    """Sums that a small model gets right only some of the time."""
    generator = random.Random(0)
    with (folder / "sums.jsonl").open("w") as file:
        for _ in range(count):
            a, b, label = generator.randrange(100), generator.randrange(100), generator.randrange(4)
            choices = [str(a + b + 10 * (i - label)) for i in range(4)]
            text = f"12 + 7 = 19\n30 + 45 = 75\n{a} + {b} ="
            print(json.dumps({"text": text, "choices": choices, "label": label, "answer": choices[label]}), file=file)
    data = {"dataset_path": "json", "dataset_kwargs": {"data_files": {"test": str(folder / "sums.jsonl")}}}
    for name, task in TASKS.items():
        common = {"task": name, "test_split": "test", "doc_to_text": "text", "target_delimiter": " "}
        (folder / f"{name}.yaml").write_text(json.dumps(common | data | task))


def scores(folder: Path, backend: str, arguments: dict[str, Any]) -> dict[str, float]:
    manager = TaskManager(include_path=str(folder), include_defaults=False)
    results = lm_eval.simple_evaluate(backend, arguments, list(TASKS), task_manager=manager, bootstrap_iters=0)
    return {
        f"{name} {metric['metric']}": float(results["results"][name][f"{metric['metric']},none"])
        for name, task in TASKS.items()
        for metric in task["metric_list"]
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--ingot", type=Path, metavar="PATH", default=INGOT)
    parser.add_argument("--count", type=int, default=60)
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_tasks(folder, options.count)
        with running_server(options.ingot, "serve", options.model, "--weights", "f32") as port:
            url = f"http://127.0.0.1:{port}/v1/completions"
            ours = scores(folder, "local-completions", {"model": options.model, "base_url": url, "batch_size": 8})
        theirs = scores(folder, "hf", {"pretrained": options.model, "dtype": "float32", "device": "cpu"})
    for metric, score in ours.items():
        print(f"{metric:24} Ingot {score:.6f}  transformers {theirs[metric]:.6f}")
    if not all(math.isclose(score, theirs[metric], rel_tol=1e-4) for metric, score in ours.items()):
        sys.exit("the scores differ")


if __name__ == "__main__":
    main()
