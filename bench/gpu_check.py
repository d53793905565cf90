#!/usr/bin/env python3
"""Checks tokdyno on a real llama.cpp and a real NVIDIA card, in under ten minutes.

Usage: bench/gpu_check.py LLAMA_CPP [--keep FOLDER] [--model FILE] [--rehearse]

LLAMA_CPP is a folder, or a tar archive, that holds llama-server and llama-bench. The script makes a random model of
seven billion weights, so it downloads nothing, and it needs only Python's standard library. It checks that:
  * chat, both depth ladders, rig and ab are valid;
  * the speeds agree with a llama-bench run that tokdyno had no part in;
  * energy and peak VRAM agree with nvidia-smi.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from common import BINARY, ROOT, Json, print_table

SMI_FIELDS = "timestamp,index,power.draw.instant,temperature.gpu,clocks.sm,memory.used"


@dataclass
class Reading:
    time: float
    gpu: int
    watts: float
    celsius: float
    mhz: float
    mib: float


@dataclass
class Comparison:
    name: str
    ours: float
    theirs: float
    tolerance: float

    @property
    def difference(self) -> float:
        return self.ours / self.theirs - 1

    @property
    def agrees(self) -> bool:
        return abs(self.difference) <= self.tolerance


@contextmanager
def logging_nvidia_smi(log: Path) -> Iterator[None]:
    with log.open("w") as sink:
        command = ["nvidia-smi", f"--query-gpu={SMI_FIELDS}", "--format=csv,noheader,nounits", "-lms", "50"]
        smi = subprocess.Popen(command, stdout=sink)
        try:
            yield
        finally:
            smi.terminate()
            smi.wait()


def read_smi_log(log: Path) -> list[Reading]:
    readings = []
    for line in log.read_text().splitlines()[:-1]:
        stamp, index, *values = (cell.strip() for cell in line.split(","))
        time = datetime.strptime(stamp, "%Y/%m/%d %H:%M:%S.%f").timestamp()
        readings.append(Reading(time, int(index), *map(float, values)))
    return readings


def during(readings: list[Reading], run: Json, requests: list[Json]) -> list[Reading]:
    origin = datetime.fromisoformat(run["started"]).timestamp()
    windows = [(origin + r["sent_ns"] / 1e9, origin + (r["sent_ns"] + r["total_ns"]) / 1e9) for r in requests]
    return [r for r in readings if any(start <= r.time <= end for start, end in windows)]


def measure(folder: Path, *args: str) -> list[Json]:
    """Runs a tokdyno command, and returns the runs that it made, valid or not."""
    print("tokdyno", *args, flush=True)
    done = subprocess.run([BINARY, *args, "--lab", "lab", "--json"], cwd=folder, stdout=subprocess.PIPE, check=False)
    if not done.stdout:
        raise SystemExit(f"tokdyno {args[0]} exited with {done.returncode}, and made no run")
    printed = json.loads(done.stdout)
    return printed if isinstance(printed, list) else [printed]


def write_rig_test(folder: Path, model: Path, rehearse: bool) -> str:
    test = {"id": "R", "model": "random", "quant": "Q4_0", "repository": "none/none", "file": model.name}
    numbers = {"bytes": model.stat().st_size, "memory_gb": 6}
    if rehearse:
        test["quant"] = "F16"
        numbers |= {"memory_gb": 1, "idle_s": 0, "repeat": 2}
    (folder / "tests.json").write_text(json.dumps([test | numbers]))
    return "tests.json"


def speed_of(run: Json, test: str) -> float:
    return float(next(row["tok_s"] for row in run["results"] if row["name"] == test))


def compare_speeds(folder: Path, model: Path, runs: dict[str, Json]) -> list[Comparison]:
    command = ["llama-bench", "-m", str(model), "-ngl", "999", "-fa", "1", "-p", "512", "-n", "128", "-o", "json"]
    printed = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    (folder / "llama-bench.json").write_bytes(printed)
    reading, writing = (test["avg_ts"] for test in json.loads(printed))
    chat = runs["chat"]["results"][0]
    return [
        Comparison("chat's TPOT, ms; the server's own", chat["tpot_ms"]["mean"], chat["server_tpot_ms"], 0.02),
        Comparison("The llama-bench ladder's pp512", speed_of(runs["depth-llama-bench"], "pp512"), reading, 0.05),
        Comparison("The llama-bench ladder's tg128", speed_of(runs["depth-llama-bench"], "tg128"), writing, 0.05),
        # A server also samples and streams each token, which llama-bench does not.
        Comparison("The served ladder's tg128", speed_of(runs["depth-server"], "tg128"), writing, 0.15),
        Comparison("rig's tg128", speed_of(runs["rig"], "tg128"), writing, 0.05),
    ]


def compare_sensors(folder: Path, run: Json) -> list[Comparison]:
    lines = (folder / "lab/runs" / run["id"] / "requests.jsonl").read_text().splitlines()
    requests = [request for request in map(json.loads, lines) if not request.get("sent_again")]
    used = {i for i, sensor in enumerate(run["sensors"]) if sensor["gpu"] and sensor["holds_engine"] is not False}
    readings = [r for r in read_smi_log(folder / "nvidia-smi.csv") if r.gpu in used]

    comparisons = []
    for row in run["results"]:
        seen = during(readings, run, [r for r in requests if r["row"] == row["name"]])
        energy = row["gpu_energy"]
        theirs = statistics.mean(r.watts for r in seen) * len(used) * energy["seconds"]
        name = f"Energy, {row['name']} pass ({energy['seconds']:.0f} s), J"
        comparisons.append(Comparison(name, energy["joules"], theirs, 0.02))

    seen = during(readings, run, [r for r in requests if r["row"] in ("default", "greedy")])
    telemetry = run["telemetry"]
    peak_mib = sum(max(r.mib for r in seen if r.gpu == gpu) for gpu in used)
    return [
        *comparisons,
        Comparison("Peak VRAM, MiB", telemetry["peak_vram_bytes"] / 2**20, peak_mib, 0.01),
        Comparison("Highest temperature, °C", telemetry["max_temperature_c"], max(r.celsius for r in seen), 0.05),
        Comparison("Highest clock, MHz", telemetry["max_clock_mhz"], max(r.mhz for r in seen), 0.01),
    ]


def measure_all(folder: Path, model: Path, rehearse: bool) -> dict[str, Json]:
    """Returns each run under its protocol's name."""
    config = f'model = {json.dumps(str(model))}\n\n[settings]\ngpu_layers = "all"\n'
    (folder / "whole.toml").write_text(config)
    (folder / "no-flash.toml").write_text(config + "flash_attention = false\n")
    chat = ["chat", "whole.toml", "--max-tokens", "64" if rehearse else "256"]
    if rehearse:
        runs = measure(folder, *chat)
        runs += measure(folder, "depth", "whole.toml", "--depths", "0,512", "--pause", "0")
    else:
        with logging_nvidia_smi(folder / "nvidia-smi.csv"):
            runs = measure(folder, *chat)
        runs += measure(folder, "depth", "whole.toml", "--pause", "1")
    runs += measure(folder, "rig", "--tests", write_rig_test(folder, model, rehearse), "--model-file", str(model))
    runs += measure(
        folder, "ab", "whole.toml", "no-flash.toml", "--precision", "10" if rehearse else "2", "--max-time", "150"
    )
    return {run["protocol"].split("/")[0]: run for run in runs}


def report(runs: dict[str, Json], comparisons: list[Comparison]) -> None:
    def doubts(run: Json) -> str:
        return ", ".join(check["name"] for check in run["checks"] if check["result"] in ("warn", "fail"))

    print("\n" + ", ".join([*runs["chat"]["telemetry"]["gpus_used"], runs["chat"]["engine_build"]]) + "\n")
    print_table(
        ["Run", "Status", "Seconds", "Checks that warned or failed"],
        [[name, run["status"], f"{run['duration_s']:.0f}", doubts(run)] for name, run in runs.items()],
    )
    print_table(
        ["", "tokdyno", "The witness", "Difference", "Within"],
        [
            [
                c.name,
                f"{c.ours:.5g}",
                f"{c.theirs:.5g}",
                f"{c.difference:+.2%}",
                f"{c.tolerance:.0%}" if c.agrees else "NO",
            ]
            for c in comparisons
        ],
    )


def main() -> int:
    parser = argparse.ArgumentParser(description="Check tokdyno on a real llama.cpp and an NVIDIA card.")
    parser.add_argument("llama_cpp", type=Path, help="a folder or tar archive with llama-server and llama-bench")
    parser.add_argument("--keep", type=Path, help="a new folder in which to keep the lab and the witnesses' output")
    parser.add_argument("--model", type=Path, help="a Q4_0 model to use in place of a random one")
    parser.add_argument("--rehearse", action="store_true", help="for a software GPU: a tiny model, and no sensors")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        programs = args.llama_cpp.resolve()
        if programs.is_file():
            subprocess.run(["tar", "-xf", programs, "-C", scratch], check=True)
            programs = Path(scratch)
        os.environ["PATH"] = f"{next(programs.rglob('llama-server')).parent}{os.pathsep}{os.environ['PATH']}"
        model = args.model.resolve() if args.model else Path(scratch, "random-Q4_0.gguf")
        if not args.model:
            size = [] if args.rehearse else ["--7b"]
            subprocess.run([sys.executable, ROOT / "scripts/make_tiny_gguf.py", model, *size], check=True)
        folder = (args.keep or Path(scratch, "kept")).resolve()
        folder.mkdir(parents=True)

        runs = measure_all(folder, model, args.rehearse)
        comparisons = compare_speeds(folder, model, runs)
        if not args.rehearse:
            comparisons += compare_sensors(folder, runs["chat"])
        report(runs, comparisons)
        all_valid = all(run["status"] == "valid" for run in runs.values())
        # A software GPU's speed varies by a third from one launch to the next, so a rehearsal only prints its speeds.
        all_agree = args.rehearse or all(comparison.agrees for comparison in comparisons)
        return 0 if all_valid and all_agree else 1


if __name__ == "__main__":
    sys.exit(main())
