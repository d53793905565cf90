#!/usr/bin/env python3
"""Start-up time, the commands on large labs and files, and what the sampler costs without a real GPU."""

import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from common import BINARY, ROOT, print_table, tokdyno

SAMPLE = ROOT / "tests" / "data" / "h100"


def milliseconds(*command: object, times: int = 3) -> float:
    words = [str(word) for word in command]
    quiet = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_WRONLY, 0) for stream in (1, 2)]
    taken = []
    for _ in range(times):
        start = time.perf_counter()
        _, status = os.waitpid(os.posix_spawn(words[0], words, os.environ, file_actions=quiet), 0)
        taken.append(time.perf_counter() - start)
        if status != 0:
            raise SystemExit(f"{' '.join(words)} failed")
    return 1000 * statistics.median(taken)


def make_lab(lab: Path, size: int) -> None:
    """Copies of a real chat run, ten to a config."""
    run = json.loads((SAMPLE / "run.json").read_bytes()) | {"engine_build": "build"}
    for number in range(size):
        run |= {"id": f"20270101-{number:06}-abcdef", "config_hash": f"{number // 10:012}"}
        run["launch"]["config"] = f"config-{number // 10}"
        (lab / "runs" / run["id"]).mkdir(parents=True)
        (lab / "runs" / run["id"] / "run.json").write_text(json.dumps(run, indent=2))


def start_up(folder: Path) -> None:
    make_lab(folder / "small", 5)
    floor = milliseconds("/bin/true", times=300)
    rows = [
        ("/bin/true", floor),
        ("`--version`", milliseconds(BINARY, "--version", times=300)),
        ("`list`, 5 runs", milliseconds(BINARY, "list", "--lab", folder / "small", times=300)),
    ]
    print_table(["Start-up", "ms", "× /bin/true"], [[name, f"{ms:.2f}", f"{ms / floor:.1f}"] for name, ms in rows])


def large_labs(folder: Path) -> None:
    rows = []
    for size in (1000, 10000):
        lab = folder / str(size)
        make_lab(lab, size)
        commands = (["list"], ["compare", "config-1", "config-2"], ["export", "--format", "csv"])
        rows.append([str(size), *(f"{milliseconds(BINARY, *words, '--lab', lab):.0f}" for words in commands)])
        shutil.rmtree(lab)
    print_table(["Runs", "`list`, ms", "`compare`, ms", "`export` as CSV, ms"], rows)


def large_imports(folder: Path) -> None:
    record = {"build_commit": "abc", "model_type": "model", "n_prompt": 0, "n_gen": 128, "avg_ts": 128.0}
    record |= {f"setting_{n}": n for n in range(30)} | {"samples_ns": [10**9] * 5}
    rows = []
    for megabytes in (5, 50):
        file = folder / "bench.jsonl"
        count = megabytes * 10**6 // len(json.dumps(record))
        file.write_text("".join(json.dumps(record | {"n_depth": n}) + "\n" for n in range(count)))
        rows.append(
            [
                str(megabytes),
                str(count),
                f"{milliseconds(BINARY, 'import', file, '--lab', folder / f'i{megabytes}', times=1):.0f}",
            ]
        )
    print_table(["Import, MB", "Tests", "ms"], rows)


def sampler(folder: Path) -> None:
    card = folder / "sys/class/drm/card0/device"
    (card / "hwmon/hwmon0").mkdir(parents=True)
    for name in ("gpu_busy_percent", "mem_info_vram_used", "hwmon/hwmon0/power1_input", "hwmon/hwmon0/temp1_input"):
        (card / name).write_text("1")
    (card / "vendor").write_text("0x1002")
    rows = [["This machine's sensors", f"{tokdyno('doctor', '--seconds', '10')['sampler_cpu_percent']:.2f}"]]
    command = [str(BINARY), "doctor", "--seconds", "10", "--json"]
    report = json.loads(subprocess.check_output(command, env=os.environ | {"TOKDYNO_SYSFS": str(folder / "sys")}))
    rows.append(["A scripted AMD card, in plain files", f"{report['sampler_cpu_percent']:.2f}"])
    print_table(["Sampling every 100 ms", "% of a core"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for part in (start_up, large_labs, large_imports, sampler):
            part(Path(scratch))
