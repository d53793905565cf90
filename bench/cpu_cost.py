#!/usr/bin/env python3
"""The CPU that a whole `tokdyno load` takes, from its start to its saved run, against a rival on the same job.

Each figure is the median of five pairs. At one stream, only tokdyno's main thread counts, which is the one that times.
"""

import json
import os
import resource
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

from clients import CLIENT_CORE, SERVER_CORE, SHAPES, on_core, proc_text
from common import print_table, serving
from peers import CLIENTS, Job

PAIRS = 5


def main_thread_seconds(process: subprocess.Popen[bytes]) -> float:
    """Waits for the process to end. Its times can be read until it is reaped."""
    while not os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
        time.sleep(0.05)
    return int(proc_text(Path(f"/proc/{process.pid}/schedstat")).split()[0]) / 1e9


def microseconds_a_token(name: str, streams: int) -> float:
    requests, tokens, gap_ms = SHAPES[streams]
    script = json.dumps({"ttft_ms": 100, "gap_ms": gap_ms, "cache": "none", "role_chunk": False})
    with serving("simulate", script) as url, tempfile.TemporaryDirectory() as folder:
        command = CLIENTS[name](Job(url, streams, requests, tokens, Path(folder))).command
        process = subprocess.Popen(on_core(CLIENT_CORE, *command), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        main_thread = main_thread_seconds(process)
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise SystemExit(f"{name} failed at {streams} streams")
    seconds = main_thread if (name, streams) == ("tokdyno", 1) else usage.ru_utime + usage.ru_stime
    return seconds * 1e6 / (requests * tokens)


def main() -> None:
    os.sched_setaffinity(0, {SERVER_CORE})
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    rows = []
    for streams, rival in ((256, "bare loop"), (1024, "bare loop"), (1, "vllm-bench")):
        if rival in CLIENTS:
            pairs = [[microseconds_a_token(name, streams) for name in ("tokdyno", rival)] for _ in range(PAIRS)]
            ours, theirs = (f"{median(side):.1f}" for side in zip(*pairs, strict=True))
            rows.append([f"{streams:,}", rival, ours, theirs, f"{median(a / b for a, b in pairs):.2f}"])
    print_table(["Streams", "Rival", "tokdyno, µs a token", "The rival, µs a token", "Ratio"], rows)


if __name__ == "__main__":
    main()
