#!/usr/bin/env python3
"""How long `tokdyno bench` takes, and how far it is from the truth, beside its peers.

Usage: bench/time_to_answer.py cards | coverage | engines MODEL.gguf

cards     Scripted cards, whose true speeds are known.
coverage  How often an interval holds the truth, on a scripted card with much noise.
engines   Real llama.cpp and Ollama, where the standard protocol `depth` stands for the truth.
"""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from common import BINARY, ROOT, Json, print_table, serving
from peers import llama_benchy_command

DEPTHS = (0, 4096, 16384)
PROMPT_TOKENS = 512
ANSWER_TOKENS = 128
LLAMA_BENCH_REPEATS = 5
# On a scripted card, each 1,000 tokens in the context add this share to the time of every token.
SLOWDOWN = 0.015

# A speed in tok/s, for each kind ("prompt" or "decode") and depth.
Speeds = dict[tuple[str, int], float]


@dataclass
class Card:
    reads: float
    writes: float
    noise: float = 0.01

    def script(self) -> str:
        times = {"ttft_ms": 30, "gap_ms": 1000 / self.writes, "prompt_ms_per_token": 1000 / self.reads}
        # llama-benchy would take a chunk that holds only a role for the end of the prompt's reading.
        return json.dumps(times | {"slowdown_per_1k_tokens": SLOWDOWN, "noise": self.noise, "role_chunk": False})

    def speed(self, kind: str, depth: float) -> float:
        return (self.reads if kind == "prompt" else self.writes) / (1 + SLOWDOWN * depth / 1000)

    def truth(self, kind: str, depth: int) -> float:
        """The speed of the standard tests, pp512 and tg128, at a depth."""
        return self.speed(kind, depth + (PROMPT_TOKENS if kind == "prompt" else ANSWER_TOKENS) / 2)

    def llama_bench_seconds(self) -> float:
        """It cannot be given a server. This is the least time for its default tests, with each depth read once."""
        fills = sum(depth / self.speed("prompt", depth / 2) for depth in DEPTHS)
        rounds = sum(PROMPT_TOKENS / self.truth("prompt", d) + ANSWER_TOKENS / self.truth("decode", d) for d in DEPTHS)
        return fills + LLAMA_BENCH_REPEATS * rounds


def timed[Result](work: Callable[[], Result]) -> tuple[float, Result]:
    began = time.monotonic()
    result = work()
    return time.monotonic() - began, result


def measure(*args: str, is_scripted: bool = False) -> Json:
    """Returns the one run of a command. Runs on scripted cards go on side by side, so each has a lock of its own."""
    with tempfile.TemporaryDirectory() as folder:
        alone = {"TOKDYNO_LOCK_DIR": folder, "TOKDYNO_PROCFS": f"{folder}/none"} if is_scripted else {}
        command = [str(BINARY), *args, "--json", "--lab", f"{folder}/lab"]
        done = subprocess.run(command, capture_output=True, text=True, check=False, env=os.environ | alone)
    if done.returncode != 0:
        raise SystemExit(f"tokdyno {' '.join(args)} exited with {done.returncode}:\n{done.stderr}")
    printed = json.loads(done.stdout)
    return printed[0] if isinstance(printed, list) else printed


def bench_speeds(run: Json) -> Speeds:
    return {(kind, row["depth"]): row[f"{kind}_tok_s"] for row in run["results"] for kind in ("prompt", "decode")}


def depth_speeds(run: Json) -> Speeds:
    return {("prompt" if row["name"][0] == "p" else "decode", row["depth"]): row["tok_s"] for row in run["results"]}


def write_word_tokenizer(folder: Path) -> None:
    """The scripted server counts each word as a token. A peer that counted otherwise would be blamed unfairly."""
    words = ["?", *sorted(set((ROOT / "data" / "prose.txt").read_text().split()) - {"?"})]
    model = {"type": "WordLevel", "unk_token": "?", "vocab": {word: number for number, word in enumerate(words)}}
    tokenizer = {"version": "1.0", "added_tokens": [], "pre_tokenizer": {"type": "WhitespaceSplit"}, "model": model}
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    (folder / "tokenizer_config.json").write_text(json.dumps({"tokenizer_class": "PreTrainedTokenizerFast"}))


def llama_benchy_speeds(url: str, depths: tuple[int, ...], *more: str) -> Speeds:
    """With its most accurate latency mode, and the cache on, which is how it gives the prompt's speed at a depth."""
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "out.json")
        flags = f"--model scripted --pp {PROMPT_TOKENS} --enable-prefix-caching --skip-coherence"
        flags += " --latency-mode generation --depth"
        command = llama_benchy_command(url, Path(folder), out, words=4 * max(depths))
        subprocess.run([*command, *flags.split(), *map(str, depths), *more], check=True, capture_output=True)
        tests = [test for test in json.loads(out.read_bytes())["benchmarks"] if not test["is_context_prefill_phase"]]
    return {
        (kind, test["context_size"]): test[field]["mean"]
        for test in tests
        for kind, field in (("prompt", "pp_throughput"), ("decode", "tg_throughput"))
        if test[field]
    }


def llama_bench_speeds(model: str, depths: str) -> Speeds:
    printed = subprocess.check_output(
        ["llama-bench", "-m", model, "-d", depths, "-o", "json"], stderr=subprocess.DEVNULL
    )
    return {
        ("prompt" if test["n_prompt"] else "decode", test["n_depth"]): test["avg_ts"] for test in json.loads(printed)
    }


def worst_errors(speeds: Speeds, truth: Callable[[str, int], float]) -> list[str]:
    errors = {(kind, depth): speed / truth(kind, depth) - 1 for (kind, depth), speed in speeds.items()}
    return [f"{max((e for (k, _), e in errors.items() if k == kind), key=abs):+.1%}" for kind in ("decode", "prompt")]


def on_a_card(card: Card, tool: str) -> list[str]:
    name = f"{card.reads:,.0f} and {card.writes:.0f}"
    if tool == "llama-bench":
        return [name, "llama-bench, computed", f"{card.llama_bench_seconds():.0f}", f"{DEPTHS[-1]:,}", "", ""]
    with serving("simulate", card.script()) as url, tempfile.TemporaryDirectory() as folder:
        if tool == "llama-benchy":
            write_word_tokenizer(Path(folder))
            # Its warm-up does not stream, which the scripted server cannot answer.
            flags = ("--tokenizer", folder, "--no-warmup", "--no-adapt-prompt")
            seconds, speeds = timed(lambda: llama_benchy_speeds(url, DEPTHS, *flags))
        else:
            seconds, speeds = timed(lambda: bench_speeds(measure("bench", url, is_scripted=True)))
    deepest = max(depth for _, depth in speeds)
    return [name, tool, f"{seconds:.0f}", f"{deepest:,}", *worst_errors(speeds, card.truth)]


def cards() -> bool:
    jobs = [
        (card, tool)
        for card in (Card(12_000, 250), Card(1100, 40), Card(150, 8))
        for tool in ("tokdyno bench", "llama-benchy", "llama-bench")
    ]
    with ThreadPoolExecutor(len(jobs)) as pool:
        rows = list(pool.map(lambda job: on_a_card(*job), jobs))
    print_table(["Reads and writes, tok/s", "Tool", "Seconds", "Deepest", "Decode error", "Prompt error"], rows)
    _, _, seconds, _, *errors = rows[jobs.index((Card(1100, 40), "tokdyno bench"))]
    return float(seconds) <= 45 and all(abs(float(error.rstrip("%"))) <= 2 for error in errors)


def intervals_that_hold(card: Card, runs: int) -> list[bool]:
    holds = []
    with serving("simulate", card.script()) as url:
        for _ in range(runs):
            for row in measure("bench", url, is_scripted=True)["results"]:
                for kind in ("prompt", "decode"):
                    interval = row[f"{kind}_interval"]
                    holds.append(interval["low"] <= card.truth(kind, row["depth"]) <= interval["high"])
    return holds


def coverage() -> bool:
    noisy = [Card(reads, writes, noise) for reads, writes in ((12_000, 250), (1100, 40)) for noise in (0.01, 0.03, 0.1)]
    with ThreadPoolExecutor(len(noisy)) as pool:
        results = list(pool.map(lambda card: intervals_that_hold(card, 8), noisy))
    print_table(
        ["Reads and writes, tok/s", "Noise", "Intervals", "That hold the truth"],
        [
            [f"{card.reads:,.0f} and {card.writes:.0f}", f"{card.noise:.0%}", str(len(holds)), str(sum(holds))]
            for card, holds in zip(noisy, results, strict=True)
        ],
    )
    return sum(map(sum, results)) >= 0.9 * sum(map(len, results))


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def llama_benchy_on_llama_server(model: str, depths: tuple[int, ...]) -> Speeds:
    with serving("serve", model, "--port", str(free_port())) as url:
        return llama_benchy_speeds(url.removesuffix("/v1"), depths)


def on_an_engine(model: str, engine: str) -> list[list[str]]:
    depths = "0"  # On a few CPU cores, each greater depth would take minutes for each tool.
    target = (model, "--engine", engine, "--depths", depths)
    standard_seconds, standard = timed(lambda: depth_speeds(measure("depth", *target)))
    tools = {"tokdyno bench": lambda: bench_speeds(measure("bench", *target))}
    if engine == "llama.cpp":
        tools["llama-bench"] = lambda: llama_bench_speeds(model, depths)
        tools["llama-benchy"] = lambda: llama_benchy_on_llama_server(model, (0,))
    rows = [[engine, "tokdyno depth", f"{standard_seconds:.0f}", "", ""]]
    for tool, work in tools.items():
        try:
            seconds, speeds = timed(work)
        except subprocess.CalledProcessError as error:
            print(f"{tool} failed:", (error.stdout or b"").decode()[-500:], file=sys.stderr)
            continue
        rows.append([engine, tool, f"{seconds:.0f}", *worst_errors(speeds, lambda *test: standard[test])])
    return rows


def engines(model: str) -> None:
    rows = [row for engine in ("llama.cpp", "ollama") for row in on_an_engine(model, engine)]
    print_table(["Engine", "Tool", "Seconds", "Decode, against `depth`", "Prompt, against `depth`"], rows)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["cards"]:
            sys.exit(not cards())
        case ["coverage"]:
            sys.exit(not coverage())
        case ["engines", file]:
            engines(file)
        case _:
            sys.exit(__doc__)
