#!/usr/bin/env python3
"""Sets tokdyno's GPU readings against nvidia-smi's, under the steady load of a real chat benchmark.

Usage: bench/gpu_check.py [TARGET [chat flags]]

Needs an NVIDIA GPU, and a target that keeps it busy for five seconds a pass: by default gpu_server.py, on PyTorch.
Fails if the energy differs by
more than 2%. Also prints what the sampler costs.
"""

import json
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from common import ROOT, Json, print_table, tokdyno

DEFAULT_TARGET = [str(ROOT / "bench" / "gpu_server.toml"), "--max-tokens", "128"]
FIELDS = "timestamp,index,power.draw.instant,temperature.gpu,clocks.sm,memory.used"


@dataclass
class Reading:
    time: float
    gpu: int
    watts: float
    celsius: float
    mhz: float
    mib: float


def parse_log(log: Path) -> list[Reading]:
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


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "smi.csv")
        with log.open("w") as sink:
            smi = subprocess.Popen(
                ["nvidia-smi", f"--query-gpu={FIELDS}", "--format=csv,noheader,nounits", "-lms", "50"], stdout=sink
            )
            try:
                run = tokdyno("chat", *(sys.argv[1:] or DEFAULT_TARGET), "--lab", folder)
            finally:
                smi.terminate()
                smi.wait()
        lines = Path(folder, "runs", run["id"], "requests.jsonl").read_text().splitlines()
        requests = [json.loads(line) for line in lines]
        used = {i for i, sensor in enumerate(run["sensors"]) if sensor["gpu"] and sensor["holds_engine"] is not False}
        readings = [r for r in parse_log(log) if r.gpu in used]

    rows = []
    for row in run["results"]:
        seen = during(readings, run, [r for r in requests if r["row"] == row["name"]])
        energy = row["gpu_energy"]
        theirs = statistics.mean(r.watts for r in seen) * len(used) * energy["seconds"]
        rows.append((f"Energy, {row['name']} pass ({energy['seconds']:.0f} s), J", energy["joules"], theirs))
    worst = max(abs(ours / theirs - 1) for _, ours, theirs in rows)

    seen = during(readings, run, [r for r in requests if r["row"] in ("default", "greedy")])
    telemetry = run["telemetry"]
    rows += [
        (
            "Peak VRAM, MiB",
            telemetry["peak_vram_bytes"] / 2**20,
            sum(max(r.mib for r in seen if r.gpu == g) for g in used),
        ),
        ("Highest temperature, °C", telemetry["max_temperature_c"], max(r.celsius for r in seen)),
        ("Highest clock, MHz", telemetry["max_clock_mhz"], max(r.mhz for r in seen)),
    ]
    print(", ".join(telemetry["gpus_used"]), "with", run["engine_build"])
    print_table(
        ["", "tokdyno", "nvidia-smi", "difference"],
        [[name, f"{ours:.0f}", f"{theirs:.0f}", f"{ours / theirs - 1:+.2%}"] for name, ours, theirs in rows],
    )
    print(f"Sampler: {tokdyno('doctor', '--seconds', '10')['sampler_cpu_percent']:.2f}% of a core")
    return 0 if worst <= 0.02 else 1


if __name__ == "__main__":
    sys.exit(main())
