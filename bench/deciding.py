#!/usr/bin/env python3
"""ab, quality and tune on real llama.cpp. Usage: bench/deciding.py F16.gguf. Fails where a target is missed."""

import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import Json, print_table, tokdyno

SHORT = ("--max-tokens", "32")


def config(name: str, model: Path, threads: int) -> str:
    Path(f"{name}.toml").write_text(f'model = "{model}"\n[settings]\nthreads = {threads}\n')
    return f"{name}.toml"


def quantised(model: Path, kind: str) -> Path:
    made = Path(f"model-{kind}.gguf").resolve()
    subprocess.run(["llama-quantize", model, made, kind], capture_output=True, check=True)
    return made


def ab(model: Path) -> bool:
    one, two = config("one", model, 1), config("two", model, 2)
    duels = {"1 thread, 2 threads": (one, two), "2 threads, itself": (two, two)}
    found = {
        name: tokdyno("ab", *pair, *SHORT, "--precision", "10", "--max-time", "90")["results"][0]
        for name, pair in duels.items()
    }
    print_table(
        ["A, B", "Decode, B ÷ A", "Blocks", "Verdict"],
        [
            [
                name,
                "{estimate:.3f} ({low:.3f} to {high:.3f})".format(**row["ratio"]),
                str(row["blocks"]),
                row["verdict"],
            ]
            for name, row in found.items()
        ],
    )
    return [row["verdict"] for row in found.values()] == ["b", "too-close"]


def quality(models: list[Path]) -> bool:
    runs = tokdyno("quality", *map(str, models), "--chunks", "2")
    text = f"lab/runs/{runs[0]['id']}/private/text.txt"
    rows, equal = [], True
    for model, run in zip(models, runs, strict=True):
        compared = model != models[0]
        command = ["llama-perplexity", "-m", str(model), "-f", text, "-c", "512", "--chunks", "2"]
        command += ["--kl-divergence-base", "base.kld", *["--kl-divergence"] * compared]
        printed = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=True)
        own = [float(x) for x in re.findall(r"(?:PPL =|Mean PPL\(Q\) +:|Mean +KLD:) +(\S+)", printed.stdout)]
        ours = [run["results"][0][key] for key in ("perplexity", "kl_divergence")[: 1 + compared]]
        equal &= ours == own
        rows.append([run["server"]["quantisation"], ", ".join(map(str, ours)), ", ".join(map(str, own))])
    print_table(["Quantisation", "Our perplexity, KL divergence", "llama-perplexity's"], rows)
    return equal and 0 < runs[1]["results"][0]["kl_divergence"] < runs[2]["results"][0]["kl_divergence"]


def tune(model: Path) -> bool:
    def search(*flags: str) -> tuple[list[Json], float]:
        lists = ("--set", "threads=1,2", "--set", "flash_attention=on,off", "--set", "kv_type_k=f16,q8_0")
        began = time.monotonic()
        run = tokdyno("tune", config("start", model, 1), *lists, *SHORT, "--no-confirm", "--force", *flags)
        return run["results"], time.monotonic() - began

    (ours, seconds), (grid, grid_seconds) = search(), search("--grid")
    # Both winners by the grid's own figures.
    value = next(row["value"] for row in grid if row["name"] == ours[0]["name"])
    print_table(
        ["Search", "Winner", "Its tok/s in the grid", "Seconds"],
        [
            ["`tune`", ours[0]["name"], f"{value:.1f}", f"{seconds:.0f}"],
            ["`tune --grid`", grid[0]["name"], f"{grid[0]['value']:.1f}", f"{grid_seconds:.0f}"],
        ],
    )
    return bool(value >= 0.98 * grid[0]["value"] and seconds <= grid_seconds / 2)


def main() -> int:
    full = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ |= {"TOKDYNO_LAB": f"{folder}/lab", "XDG_CACHE_HOME": folder}
        q8, q4 = quantised(full, "Q8_0"), quantised(full, "Q4_K_M")
        return 0 if all([ab(q8), quality([full, q8, q4]), tune(q8)]) else 1


if __name__ == "__main__":
    sys.exit(main())
