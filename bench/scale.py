#!/usr/bin/env python3
"""Each command on large inputs, and on a tenth of them. Usage: scale.py [lab answer model telemetry imports]"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import large_inputs
from common import BINARY, print_table, serving, tokdyno

Cost = tuple[float, float]  # ms, and MB at the peak
Costs = dict[str, Cost]


def cost(*words: object, program: object = BINARY, status: int = 0, cpu: bool = False) -> Cost:
    """GNU time starts the command, since a child of Python inherits Python's peak memory."""
    with tempfile.NamedTemporaryFile("r") as report:
        command = ["/usr/bin/time", "-o", report.name, "-f", "%U %S %M", str(program), *map(str, words)]
        start = time.perf_counter()
        done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, check=False)
        taken = time.perf_counter() - start
        user, system, kib = map(float, report.read().split()[-3:])
    if done.returncode != status:
        raise SystemExit(f"{' '.join(command[5:])} exited with {done.returncode}:\n{done.stderr}")
    return 1000 * (user + system if cpu else taken), kib * 1024 / 1e6


def each(*commands: str, status: int = 0) -> Costs:
    return {f"`{command}`": cost(*command.split(), status=status) for command in commands}


def lab(share: float) -> Costs:
    large_inputs.make_lab(Path("lab"), int(10_000 * share), large_inputs.lengthen(Path("raw"), 1))
    large_inputs.make_import(Path("small.md"), 200)
    os.sync()
    costs = each("list", "list --json", "show", "compare config-1 config-2", "rank", "pick", "import small.md")
    costs |= each(*(f"export -f {form}" for form in ("md", "csv", "json", "bundle")), "site -o site")
    # The made-up scores have no raw data, and `verify` says so.
    return costs | each("verify", status=1)


def answer(share: float) -> Costs:
    tokens = int(100_000 * share)
    Path("prompt.txt").write_text("Write a book.")
    Path("task.jsonl").write_text('{"prompt": "Write a book.", "answer": 1}')
    with serving("simulate", json.dumps({"ttft_ms": 5, "gap_ms": 0.05})) as url:
        words = ("chat", url, "--prompts", "prompt.txt", "--max-tokens", tokens, "--warmup", 0)
        costs = {"`chat`, two of them: CPU time": cost(*words, cpu=True)}
        costs |= each("show", "verify", "site -o site")
        words = ("eval", url, "--benchmark", "task.jsonl", "--speed-run", tokdyno("show")["id"], "--max-tokens", tokens)
        return costs | {"`eval`: CPU time": cost(*words, cpu=True)}


def model(share: float) -> Costs:
    large_inputs.make_model(Path("model.gguf"), int(40e9 * share))
    time.sleep(2.1)  # the hash of a file that has just changed is not remembered
    costs = each("estimate model.gguf --gpu H100")
    costs["`cat`, which first brings it into the page cache"] = cost("model.gguf", program="cat")
    costs["`init`, which hashes it"] = cost("init", "model.gguf")
    costs["`openssl sha256`, for comparison"] = cost("sha256", "model.gguf", program="openssl")
    return costs | {"`init` again": cost("init", "model.gguf", "--force")}


def telemetry(share: float) -> Costs:
    large_inputs.make_long_run(Path("lab"), int(86_400 * share))
    # The stored figures are the short run's, so they differ.
    return each("show", "export -f bundle", "site -o site") | each("verify", status=1)


def imports(share: float) -> Costs:
    costs = {}
    for ending, form in (("jsonl", "JSON lines"), ("json", "JSON on one line"), ("csv", "CSV"), ("md", "Markdown")):
        file = large_inputs.make_import(Path(f"bench.{ending}"), int(50e6 * share))
        costs[f"`import`, {form}"] = cost("import", file, "--lab", ending)
    return costs


CASES: dict[Callable[[float], Costs], str] = {
    lab: "A lab of 10,000 runs",
    answer: "An answer of 100,000 tokens",
    model: "A model of 40 GB",
    telemetry: "A day of telemetry",
    imports: "An import of 50 MB",
}


def in_scratch(case: Callable[[float], Costs], share: float) -> Costs:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ |= {"TOKDYNO_LAB": "lab", "XDG_CACHE_HOME": folder, "XDG_CONFIG_HOME": folder}
        return case(share)


def main() -> None:
    for case, title in CASES.items():
        if case.__name__ not in (sys.argv[1:] or [case.__name__]):
            continue
        small, large = in_scratch(case, 0.1), in_scratch(case, 1)
        rows = [
            [name, f"{small[name][0]:,.0f}", f"{ms:,.0f}", f"{ms / small[name][0]:.1f}", f"{megabytes:,.0f}"]
            for name, (ms, megabytes) in large.items()
        ]
        print_table([title, "A tenth, ms", "All, ms", "Growth", "Memory, MB"], rows)


if __name__ == "__main__":
    main()
