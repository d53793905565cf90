#!/usr/bin/env python3
"""Each command on small inputs, and what the sampler costs without a real GPU."""

import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from common import BINARY, print_table, serving, tokdyno
from large_inputs import lengthen, make_lab


def milliseconds(*command: object, times: int, status: int = 0) -> tuple[float, float]:
    """The median time, and the median CPU time."""
    words = [str(word) for word in command]
    quiet = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_WRONLY, 0) for stream in (1, 2)]
    taken, used = [], []
    for _ in range(times):
        start = time.perf_counter()
        _, ending, usage = os.wait4(os.posix_spawn(words[0], words, os.environ, file_actions=quiet), 0)
        taken.append(time.perf_counter() - start)
        used.append(usage.ru_utime + usage.ru_stime)
        if os.waitstatus_to_exitcode(ending) != status:
            raise SystemExit(f"{' '.join(words)} failed")
    return 1000 * statistics.median(taken), 1000 * statistics.median(used)


def start_up(folder: Path) -> None:
    os.environ["TOKDYNO_LAB"] = str(make_lab(folder / "small", 5, lengthen(folder / "raw", 1)))
    floor = milliseconds("/bin/true", times=300)[0]
    rows = [["/bin/true", f"{floor:.2f}", "1.0"]]
    for command in (
        "--version",
        "chat --help",
        "__complete show 2",
        "list",
        "show",
        "rank",
        "pick",
        "export",
        "verify last",
        "estimate --gpu H100 --size-gib 4 --params-b 7",
    ):
        # `verify` does all its work on a made-up run, and then says that it differs.
        ms = milliseconds(BINARY, *command.split(), times=300, status=int(command == "verify last"))[0]
        rows.append([f"`{command.split(' --gpu')[0]}`", f"{ms:.2f}", f"{ms / floor:.1f}"])
    print_table(["On a lab of 5 runs", "ms", "× /bin/true"], rows)


def measuring(folder: Path) -> None:
    os.environ["TOKDYNO_LAB"] = str(folder / "measured")
    rows = []
    with serving("simulate", json.dumps({"ttft_ms": 5, "gap_ms": 1})) as url:
        for command in ("chat --quick", "depth --pause 0", "latency", "load", "load --agent", f"ab {url}"):
            name, *flags = command.split()
            ms, cpu = milliseconds(BINARY, name, url, *flags, times=1)
            rows.append([f"`{command.removesuffix(' ' + url)}`", f"{ms:,.0f}", f"{cpu:.0f}"])
    print_table(["Against a server of 1,000 tok/s", "ms", "Our CPU, ms"], rows)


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
        for part in (start_up, measuring, sampler):
            part(Path(scratch))
