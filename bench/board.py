#!/usr/bin/env python3
"""The board on large databases: a cached page beside nginx, other pages, submissions and memory."""

import http.client
import json
import os
import random
import re
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
import urllib.parse
from contextlib import closing
from pathlib import Path

from common import BINARY, Json, print_table

# A third of all runs are on one card, which is the hard case for its page.
CARDS = (
    ["RTX 3090"] * 5
    + ["RTX 4090", "RTX 5090", "RTX 3060", "RX 7900 XTX", "RTX 4080", "RX 9070 XT", "RTX A4500"]
    + ["Apple M4 Max"] * 3
)
SERVER_CORE, CLIENT_CORE = (str(core) for core in sorted(os.sched_getaffinity(0))[:2])


def result(dice: random.Random) -> Json:
    gpu = {"model": dice.choice(CARDS), "vram_gb": 24, "driver": "595.99", "runtime": "CUDA 13", "pcie": "Gen4 x16"}
    test = {
        "tier": dice.choice("SM"),
        "gpus_used": 1,
        "decode_tps": dice.uniform(20, 70),
        "prefill_tps": {"4096": 3000},
    }
    return {
        "schema": "runitlocal-bench/1",
        "gpus": [gpu],
        "engine": {"name": "llama.cpp"},
        "test": test,
        "telemetry": {"power_w": {"avg": 240}},
    }


class Client:
    def __init__(self, port: int) -> None:
        self.port = port

    def call(self, path: str, body: Json = None) -> tuple[float, bytes]:
        with closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            start = time.perf_counter()
            connection.request("POST" if body else "GET", path, body and json.dumps(body))
            reply = connection.getresponse()
            answer = reply.read()
        if reply.status not in (200, 201):
            raise SystemExit(f"{path}: {reply.status} {answer!r}")
        return 1000 * (time.perf_counter() - start), answer

    def visit(self, url: str, body: Json = None) -> tuple[float, Json]:
        ms, answer = self.call(urllib.parse.urlsplit(url).path, body)
        return ms, json.loads(answer) if answer.startswith(b"{") else None

    def submit(self, dice: random.Random, withdraw: bool = False) -> dict[str, float]:
        times = {}
        times["A new link"], link = self.visit("/api/links", {"handle": f"rig {dice.random()}"})
        times["A submission"], landed = self.visit(link["submit_url"], result(dice))
        times["A link's state"], _ = self.visit(link["submit_url"])
        return times | ({"A withdrawal": self.visit(landed["withdraw_url"], {"sure": 1})[0]} if withdraw else {})


def grow(database: Path, size: int) -> None:
    """Copies of the runs that were submitted, each from another rig."""
    same = "submitted, handle, use, test, card, card_name, cards, backend, engine, too_fast, result"
    fresh = "20 + abs(random() % 5000) / 100.0, abs(random() >> 16), hex(randomblob(32))"
    with closing(sqlite3.connect(database)) as connection:
        connection.execute("PRAGMA cache_size = -500000")
        while (missing := size - connection.execute("SELECT count(*) FROM runs").fetchone()[0]) > 0:
            connection.execute(
                f"INSERT INTO runs ({same}, decode, rig, withdrawal_hash) "
                f"SELECT {same}, {fresh} FROM runs LIMIT {missing}"
            )
        connection.commit()
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def rate(port: int) -> float:
    report = subprocess.check_output(
        ["taskset", "-c", CLIENT_CORE, "wrk", "-t1", "-c32", "-d4s", f"http://127.0.0.1:{port}/"], text=True
    )
    if "Non-2xx" in report:
        raise SystemExit(report)
    return float(report.split("Requests/sec:")[1].split()[0])


def nginx_rate(folder: Path, page: bytes) -> float:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (folder / "index.html").write_bytes(page)
    site = "access_log off; sendfile on; open_file_cache max=9; keepalive_requests 1000000; "
    site += f"server {{ listen 127.0.0.1:{port}; root {folder}; }}"
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {folder}/pid; events {{}} http {{ {site} }}"
    )
    program = shutil.which("nginx") or "/usr/sbin/nginx"
    with subprocess.Popen(
        ["taskset", "-c", SERVER_CORE, program, "-e", "stderr", "-c", folder / "nginx.conf"]
    ) as server:
        time.sleep(0.5)
        try:
            return rate(port)
        finally:
            server.terminate()


def measure(client: Client, size: int, dice: random.Random) -> dict[str, float]:
    """Each page follows a submission, which empties the cache."""
    times: dict[str, list[float]] = {}
    for _ in range(100):
        for name, ms in client.submit(dice, withdraw=True).items():
            times.setdefault(name, []).append(ms)
        for name, path in {
            "The ranking, uncached": "/",
            "Its deep pages": f"/?test=S&page={dice.randrange(1, size // 100)}",
            "A filter that matches nothing": "/?backend=SYCL",
            "A run": f"/run/{dice.randrange(1, min(size, 100_000))}",
            "The commonest GPU": "/gpu/rtx-3090",
            "All GPUs": "/gpus",
            "Other pages": dice.choice(["/join", "/about", "/bench.txt", "/api/tests", "/health"]),
            "`/api/rigs`": f"/api/rigs?after={dice.randrange(size)}",
        }.items():
            times.setdefault(name, []).append(client.call(path)[0])
    return {f"{name}, p99 ms": sorted(values)[98] for name, values in times.items()}


def main() -> None:
    sizes = [int(word) for word in sys.argv[1:]] or [100_000, 1_000_000]
    columns = []
    dice = random.Random(1)
    with tempfile.TemporaryDirectory() as name:
        database = Path(name, "board.db")
        for size in sizes:
            command = [
                "taskset",
                "-c",
                SERVER_CORE,
                str(BINARY),
                "board",
                "serve",
                "--db",
                str(database),
                "--port",
                "0",
            ]
            with subprocess.Popen(
                [*command, "--links-per-hour", "99999"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
            ) as server:
                try:
                    assert server.stdout
                    client = Client(int(server.stdout.readline().rsplit(":", 1)[1]))
                    for _ in range(300):
                        client.submit(dice)
                    grow(database, size)
                    page = client.call("/")[1]
                    figures = {
                        "The cached ranking, requests a second": rate(client.port),
                        f"nginx, for the same {len(page) // 1000} kB": nginx_rate(Path(name), page),
                    }
                    figures |= measure(client, size, dice) | {"The whole CSV, s": client.call("/rigs.csv")[0] / 1000}
                    peak = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())[0]
                    columns.append(figures | {"Peak memory, MB": int(peak) / 1000})
                finally:
                    server.terminate()
    rows = [
        [label, *(f"{list(column.values())[place]:,.{0 if place < 2 else 1}f}" for column in columns)]
        for place, label in enumerate(columns[0])
    ]
    print_table(["Runs", *(f"{size:,}" for size in sizes)], rows)


if __name__ == "__main__":
    main()
