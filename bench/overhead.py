#!/usr/bin/env python3
"""Start-up time, and what the sampler costs without a real GPU."""

import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from common import BINARY, print_table, tokdyno
from large_inputs import lengthen, make_lab


def milliseconds(*command: object, times: int) -> float:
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


def start_up(folder: Path) -> None:
    make_lab(folder / "small", 5, lengthen(folder / "raw", 1))
    floor = milliseconds("/bin/true", times=300)
    rows = [
        ("/bin/true", floor),
        ("`--version`", milliseconds(BINARY, "--version", times=300)),
        ("`list`, 5 runs", milliseconds(BINARY, "list", "--lab", folder / "small", times=300)),
    ]
    print_table(["Start-up", "ms", "× /bin/true"], [[name, f"{ms:.2f}", f"{ms / floor:.1f}"] for name, ms in rows])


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
        for part in (start_up, sampler):
            part(Path(scratch))
