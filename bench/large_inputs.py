"""Writes the large labs and files that the benchmarks read. Their raw data is a real H100 run's, repeated."""

import json
import os
import random
import struct
from pathlib import Path

from common import ROOT, Json

SAMPLE = ROOT / "tests" / "data" / "h100"
TASKS = {"aime": 30, "gpqa": 198, "livecodebench": 100, "bfcl": 400, "swebench": 30, "terminal-bench": 30}


def sample_requests() -> list[Json]:
    return [json.loads(line) for line in (SAMPLE / "requests.jsonl").read_text().splitlines()]


def write_lines(file: Path, rows: list[Json]) -> None:
    file.write_text("".join(json.dumps(row, separators=(",", ":")) + "\n" for row in rows))


def lengthen(folder: Path, times: int) -> Path:
    """The real run has answers of 64 tokens. Sixteen times that is the standard protocol's longest."""
    folder.mkdir()
    requests = sample_requests()
    for request in requests:
        chunks = request["chunk_ns"]
        request["chunk_ns"] = [at + lap * chunks[-1] for lap in range(times) for at in chunks]
        request["chunk_characters"] *= times
    write_lines(folder / "requests.jsonl", requests)
    for name in ("sensors.csv", "memory.csv"):
        head, rest = (SAMPLE / name).read_text().split("\n", 1)
        (folder / name).write_text(f"{head}\n{rest * times}")
    return folder


def scores(dice: random.Random) -> Json:
    skill = dice.random()
    return [{"name": name, "task_scores": [int(dice.random() < skill) for _ in range(n)]} for name, n in TASKS.items()]


def make_lab(lab: Path, size: int, raw: Path) -> Path:
    """Ten runs to a config: nine chat runs, and one with all six scores."""
    # The method marks the runs as today's. `site` and `export` would have to clean runs of the first release.
    chat = json.loads((SAMPLE / "run.json").read_bytes()) | {"engine_build": "build", "method": 2}
    dice = random.Random(1)
    for number in range(size):
        run = chat | {"id": f"20270101-{number:06}-abcdef", "config_hash": f"{number // 10:012}"}
        run["launch"]["config"] = f"config-{number // 10}"
        run["server"]["model"] = f"model-{number // 50}"
        (folder := lab / "runs" / run["id"]).mkdir(parents=True)
        if number % 10 == 0:
            run |= {"kind": "eval", "protocol": "eval/1", "results": scores(dice)}
        for file in raw.iterdir() if number % 10 else []:
            os.link(file, folder / file.name)
        (folder / "run.json").write_text(json.dumps(run, indent=2))
    return lab


def make_long_run(lab: Path, seconds: int) -> Path:
    """An agent session with a turn every 100 s. Each turn has an energy figure of its own, which is the hard case."""
    run = json.loads((SAMPLE / "run.json").read_bytes()) | {"kind": "load", "protocol": "agent/1"}
    run["settings"]["turns"] = seconds // 100
    (folder := lab / "runs" / run["id"]).mkdir(parents=True)
    (folder / "run.json").write_text(json.dumps(run))
    request = sample_requests()[-1] | {"total_ns": 90 * 10**9}
    turns = [request | {"row": f"turn{n + 1}", "sent_ns": (100 * n + 1) * 10**9} for n in range(seconds // 100)]
    write_lines(folder / "requests.jsonl", turns)
    ticks = range(10 * seconds)
    for name, lines in (
        ("sensors.csv", (f"0,{n}00000000,687521,{n * 68752100},62,1665,,99,1215102976,,4,\n" for n in ticks)),
        ("memory.csv", (f"{n}00000000,1415102976,515102976,1828655104\n" for n in ticks)),
    ):
        (folder / name).write_text((SAMPLE / name).read_text().split("\n")[0] + "\n" + "".join(lines))
    return lab


def make_model(file: Path, size: int) -> Path:
    """A header as large as Gemma's, with 262,144 tokens and twice as many merges. The weights are a hole."""

    def text(word: str) -> bytes:
        return struct.pack("<Q", len(word)) + word.encode()

    entries = [text("general.architecture") + struct.pack("<I", 8) + text("llama")]
    for key, count in (("tokens", 2**18), ("merges", 2**19)):
        words = b"".join(text(f"w{n:x}") for n in range(count))
        entries.append(text(f"tokenizer.ggml.{key}") + struct.pack("<IIQ", 9, 8, count) + words)
    entries.append(text("tokenizer.ggml.scores") + struct.pack("<IIQ", 9, 6, 2**18) + bytes(2**20))
    tensors = [text(f"blk.{n}.weight") + struct.pack("<IQIQ", 1, size // 500, 0, 0) for n in range(800)]
    file.write_bytes(b"GGUF" + struct.pack("<IQQ", 3, len(tensors), len(entries)) + b"".join(entries + tensors))
    os.truncate(file, size)
    return file


def make_import(file: Path, size: int) -> Path:
    """llama-bench's output, in the form that the file's ending names."""
    dice = random.Random(1)
    base: Json = {"build_commit": "3c585b3", "model_type": "llama 7B Q4_0", "n_prompt": 0, "n_gen": 128}
    base |= {"cpu_info": "AMD Ryzen 5 3600 6-Core Processor", "gpu_info": "NVIDIA GeForce RTX 3090"}
    base |= {"model_filename": "/srv/models/TheBloke/Llama-2-7B-GGUF/llama-2-7b.Q4_0.gguf", "model_size": 3825807040}
    base |= {f"setting_{n}": n if n % 2 else "value" for n in range(30)}
    lines: list[str] = []
    while size > 0:
        times = [dice.randrange(10**9, 2 * 10**9) for _ in range(5)]
        record = base | {"n_depth": len(lines), "avg_ts": round(128e9 / times[0], 6), "stddev_ts": 0.5}
        if file.suffix == ".md":
            cells = ("llama 7B Q4_0", "3.56 GiB", "CUDA", 99, f"tg128 @ d{len(lines)}", f"{record['avg_ts']} ± 0.5")
            lines.append("| " + " | ".join(f"{cell:20}" for cell in cells) + " |")
        elif file.suffix == ".csv":
            lines.append(",".join(f'"{value}"' for value in record.values()))
        else:
            lines.append(json.dumps(record | {"samples_ns": times}))
        size -= len(lines[-1]) + 1
    head = {".md": ["| model | size | backend | ngl | test | t/s |"], ".csv": [",".join(record)]}.get(file.suffix, [])
    file.write_text(f"[{','.join(lines)}]" if file.suffix == ".json" else "\n".join(head + lines) + "\n")
    return file
