#!/usr/bin/env python3
"""Timing error, CPU and memory of tokdyno and its peers, against a server that logs when it really sent each token.

Usage: bench/clients.py [--clients A,B] [--cases 1,256,256-busy,1024,1024-busy]

The server has one core and the client another. In a busy case a spinning process shares the client's. CPU is counted
between the end of the first wave of requests and the start of the last, so that start-up is left out.
"""

import argparse
import contextlib
import json
import os
import resource
import signal
import subprocess
import tempfile
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean

from common import BINARY, Json, print_table
from peers import CLIENTS, Job

# streams -> requests, tokens, and the gap between tokens in ms
SHAPES = {1: (12, 100, 10), 256: (1024, 100, 10), 1024: (3072, 64, 40)}
PATIENCE_S = 240
CLIENT_CORE, SERVER_CORE = sorted(os.sched_getaffinity(0))[:2]


def proc_text(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:  # the process has ended
        return ""


def kib(pid: int, file: str, label: str) -> int:
    lines = proc_text(Path(f"/proc/{pid}/{file}")).splitlines()
    return next((int(line.split()[1]) for line in lines if line.startswith(label)), 0)


def session_members(leader: int) -> list[int]:
    stats = ((int(path.parent.name), proc_text(path)) for path in Path("/proc").glob("[0-9]*/stat"))
    return [pid for pid, stat in stats if stat and int(stat.rsplit(")", 1)[1].split()[3]) == leader]


@dataclass
class Observed:
    served: list[Json] = field(default_factory=list)
    cpu_ns: list[int] = field(default_factory=list)
    peak_kib: int = 0

    def snapshot(self, leader: int) -> None:
        pids = session_members(leader)
        threads = [path for pid in pids for path in Path(f"/proc/{pid}/task").glob("*/schedstat")]
        self.cpu_ns.append(sum(int((proc_text(path) or "0").split()[0]) for path in threads))
        self.peak_kib = max(self.peak_kib, sum(kib(pid, "smaps_rollup", "Pss:") for pid in pids))


def on_core(core: int, *command: str) -> list[str]:
    return ["taskset", "-c", str(core), *command]


def measure(name: str, streams: int, busy: bool) -> list[str]:
    requests, tokens, gap_ms = SHAPES[streams]
    # vllm-bench would take a chunk that holds only a role for the first token.
    script = json.dumps({"ttft_ms": 100, "gap_ms": gap_ms, "cache": "none", "role_chunk": False})
    seen = Observed()
    with contextlib.ExitStack() as stack:
        server = subprocess.Popen(on_core(SERVER_CORE, str(BINARY), "simulate", script), stdout=subprocess.PIPE)
        stack.callback(server.kill)
        assert server.stdout
        log = server.stdout
        job = Job(
            log.readline().decode().strip(),
            streams,
            requests,
            tokens,
            Path(stack.enter_context(tempfile.TemporaryDirectory())),
        )
        if busy:
            # In a session of its own, as the client is, so that the scheduler weighs them alike.
            stack.callback(
                subprocess.Popen(on_core(CLIENT_CORE, "sh", "-c", "while :; do :; done"), start_new_session=True).kill
            )
        client = CLIENTS[name](job)
        quiet = subprocess.DEVNULL
        process = subprocess.Popen(
            on_core(CLIENT_CORE, *client.command), stdout=quiet, stderr=quiet, start_new_session=True
        )

        def follow() -> None:
            for line in log:
                if (entry := json.loads(line))["tokens"] == tokens:
                    seen.served.append(entry)
                    if len(seen.served) in (streams, requests - streams):
                        seen.snapshot(process.pid)

        threading.Thread(target=follow, daemon=True).start()
        deadline = time.monotonic() + PATIENCE_S
        while process.poll() is None and time.monotonic() < deadline:
            seen.peak_kib = max(seen.peak_kib, kib(process.pid, "status", "VmHWM:"))
            time.sleep(0.01)
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            return [f"over {PATIENCE_S} s", "", "", ""]
        time.sleep(0.2)
        try:
            if process.returncode != 0 or len(seen.served) != requests:
                raise ValueError(f"status {process.returncode}, {len(seen.served)} requests")
            reported = client.read() if client.read else None
        except (ValueError, OSError) as error:
            return [f"failed: {error}", "", "", ""]

    cost = [
        f"{(seen.cpu_ns[1] - seen.cpu_ns[0]) / 1000 / ((requests - 2 * streams) * tokens):.1f}",
        f"{seen.peak_kib * 1024 / 1e6:.0f}",
    ]
    if not reported:
        return ["", "", *cost]
    true_ttft = fmean(entry["ttft_ns"] for entry in seen.served) / 1e6
    true_tpot = fmean(entry["decode_ns"] for entry in seen.served) / 1e6 / (tokens - 1)
    return [f"{abs(reported[0] - true_ttft):.3f}", f"{100 * abs(reported[1] / true_tpot - 1):.3f}", *cost]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clients", default=",".join(CLIENTS))
    parser.add_argument("--cases", default="1,256,256-busy,1024,1024-busy")
    args = parser.parse_args()
    os.sched_setaffinity(0, {SERVER_CORE})
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    for case in args.cases.split(","):
        streams, _, busy = case.partition("-")
        print_table(
            [f"Streams: {case}", "TTFT error, ms", "TPOT error, %", "CPU, µs a token", "Memory, MB"],
            [[name, *measure(name, int(streams), bool(busy))] for name in args.clients.split(",")],
        )


if __name__ == "__main__":
    main()
