"""Ingot's grammars beside XGrammar's, in milliseconds of CPU time on one thread, as a Markdown table.

    python bench/grammar_peer.py build/ci/bin/grammar_masks TOKENIZER_FOLDER

Needs `xgrammar` and `transformers`. Each case gets a new grammar and matcher, and a mask before each token of its text.
"""

import json
import multiprocessing
import resource
import subprocess
import sys
import time
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import xgrammar
from transformers import AutoTokenizer

CASES = Path(__file__).with_name("grammar_cases.json")
LIMIT_SECONDS = 20


def measure(case: Any, tokenizer: Any, vocabulary: Any) -> dict[str, float]:
    compiler = xgrammar.GrammarCompiler(vocabulary, max_threads=1, cache_enabled=False)
    start = time.thread_time()
    if "schema" in case:
        grammar = compiler.compile_json_schema(json.dumps(case["schema"]), strict_mode=False)
    else:
        grammar = compiler.compile_regex(case["regex"]) if "regex" in case else compiler.compile_grammar(case["gbnf"])
    build = time.thread_time() - start
    matcher = xgrammar.GrammarMatcher(grammar)
    mask = xgrammar.allocate_token_bitmask(1, vocabulary.vocab_size)
    times = []
    for token in tokenizer.encode(case["text"], add_special_tokens=False):
        start = time.thread_time()
        matcher.fill_next_token_bitmask(mask)
        assert matcher.accept_token(token)
        times.append(time.thread_time() - start)
    return {"build": build * 1e3, "mean": sum(times) / len(times) * 1e3, "most": max(times) * 1e3}


def report(pipe: Connection, *arguments: Any) -> None:
    """Sends up to three runs, and is ended at the limit: a mask cannot be interrupted."""
    resource.setrlimit(resource.RLIMIT_CPU, (LIMIT_SECONDS, LIMIT_SECONDS))
    for _ in range(3):
        pipe.send(measure(*arguments))


def cells(run: dict[str, float]) -> str:
    return " | ".join(f"{run[key]:.3g}" for key in ("build", "mean", "most"))


def peer_cells(*arguments: Any) -> str:
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("fork").Process(target=report, args=(theirs, *arguments))
    process.start()
    process.join()
    runs = []
    while ours.poll():
        runs.append(ours.recv())
    if not runs:
        return f"{'failed' if process.exitcode == 1 else f'not done in {LIMIT_SECONDS} s'} | |"
    return cells(sorted(runs, key=lambda run: run["mean"])[len(runs) // 2])


def main() -> None:
    program, folder = sys.argv[1:]
    lines = subprocess.run([program, folder, CASES], check=True, capture_output=True, text=True).stdout.splitlines()
    ours = {run["name"]: run for run in map(json.loads, lines)}
    tokenizer = AutoTokenizer.from_pretrained(folder)
    vocabulary = xgrammar.TokenizerInfo.from_huggingface(tokenizer)
    print("| case | build | mean mask | slowest | XGrammar: build | mean mask | slowest |\n" + "| --- " * 7 + "|")
    for case in json.loads(CASES.read_text()):
        if "without" not in case:
            print(f"| {case['name']} | {cells(ours[case['name']])} | {peer_cells(case, tokenizer, vocabulary)} |")


if __name__ == "__main__":
    main()
