#!/usr/bin/env python3
"""What the checks say on real engines: on a quiet machine, beside a CPU hog, and behind a buffering proxy.

Usage: bench/witnesses.py MODEL.gguf [QUIET_RUNS]

Nothing else may run meanwhile. It fails if a target of docs/performance.md is missed.
"""

import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
import time
import urllib.error
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from common import BINARY, Json, print_table, tokdyno

WITNESSES = ("quiet_machine", "server_timing", "steady", "token_counts", "unchanged", "threads", "paging")
BURST_SECONDS = 3
PAIRS = 5
HTTP = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def chat(lab: str, *args: str) -> subprocess.Popen[str]:
    command = [str(BINARY), "chat", *args, "--quick", "--lab", lab, "--json"]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def result(child: subprocess.Popen[str]) -> Json:
    return json.loads(child.communicate()[0])


def alarms(run: Json) -> list[str]:
    doubted = (check for check in run["checks"] if check["result"] in ("warn", "fail"))
    return [check["name"] for check in doubted if check["result"] == "fail" or check["name"] in WITNESSES]


def repeats(lab: str, run: Json) -> int:
    return Path(lab, "runs", run["id"], "requests.jsonl").read_text().count('"sent_again":true')


def speed(run: Json) -> float:
    return float(statistics.mean(row["decode_tok_s"] or 0 for row in run["results"]))


@contextmanager
def hog() -> Iterator[None]:
    spinner = subprocess.Popen(["sh", "-c", "while :; do :; done"])
    try:
        yield
    finally:
        spinner.kill()
        spinner.wait()


@contextmanager
def llama_server(model: str) -> Iterator[int]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = ["llama-server", "-m", model, "--port", str(port), "-c", "4096", "-np", "1"]
    server = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        while server.poll() is None:
            try:
                HTTP.open(f"http://127.0.0.1:{port}/health")
                break
            except OSError:
                time.sleep(0.1)
        yield port
    finally:
        server.terminate()
        server.wait()


def buffering_proxy(port: int, keeps_timings: bool) -> str:
    """It reads each answer whole, and then sends it on an event at a time."""

    class Handler(BaseHTTPRequestHandler):
        disable_nagle_algorithm = True

        def do_GET(self) -> None:
            body = self.rfile.read(int(self.headers["Content-Length"] or 0)) or None
            try:
                reply = HTTP.open(f"http://127.0.0.1:{port}{self.path}", body)
            except urllib.error.HTTPError as refusal:
                reply = refusal
            events = reply.read().split(b"\n\n")
            self.send_response(reply.status)
            self.end_headers()
            for event in events:
                self.wfile.write((event if keeps_timings else event.replace(b'"timings"', b'"other"')) + b"\n\n")
                time.sleep(0.0002)

        do_POST = do_GET

        def log_message(self, *_: object) -> None:
            pass

    proxy = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=proxy.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{proxy.server_port}"


def quiet_runs(lab: str, model: str, count: int) -> bool:
    rows = []
    worst = 0
    for engine in ("llama.cpp", "ollama"):
        runs = [result(chat(lab, model, "--engine", engine)) for _ in range(count)]
        raised = [", ".join(alarms(run)) for run in runs if alarms(run)]
        repeated = sum(repeats(lab, run) for run in runs)
        rows.append([runs[0]["engine_build"], str(count), f"{len(raised)} {'; '.join(raised)}".strip(), str(repeated)])
        worst = max(worst, len(raised))
    print_table(["On a quiet machine", "Runs", "False alarms", "Requests sent again"], rows)
    return worst <= 1


def after_a_burst(lab: str, url: str) -> Json:
    child = chat(lab, url, "--max-tokens", "96")
    assert child.stderr
    while "Default sampling" not in (line := child.stderr.readline()) and line:
        pass
    with hog():
        time.sleep(BURST_SECONDS)
    return result(child)


def disturbed_runs(lab: str, port: int) -> bool:
    url = f"http://127.0.0.1:{port}"
    pairs = [(result(chat(lab, url, "--max-tokens", "96")), after_a_burst(lab, url)) for _ in range(PAIRS)]
    with hog():
        lasting = result(chat(lab, url))
    proxied = [result(chat(lab, buffering_proxy(port, keeps_timings))) for keeps_timings in (True, False)]
    groups = {
        f"Quiet, {PAIRS} runs": [quiet for quiet, _ in pairs],
        f"After a hog of {BURST_SECONDS} s, {PAIRS} runs": [burst for _, burst in pairs],
        "Beside a lasting hog": [lasting],
        "Behind a buffering proxy": proxied[:1],
        "The same, without the server's timings": proxied[1:],
    }
    print_table(
        ["llama.cpp", "Valid", "Median tok/s", "Sent again", "Alarms"],
        [
            [
                name,
                str(sum(run["status"] == "valid" for run in runs)),
                f"{statistics.median(map(speed, runs)):.1f}",
                str(sum(repeats(lab, run) for run in runs)),
                ", ".join(sorted({alarm for run in runs for alarm in alarms(run)})),
            ]
            for name, runs in groups.items()
        ],
    )
    ratio = statistics.median(speed(burst) / speed(quiet) for quiet, burst in pairs)
    print(f"After a burst ÷ quiet, the median of the pairs: {ratio:.3f}\n")
    recovered = all(burst["status"] == "valid" for _, burst in pairs) and abs(ratio - 1) <= 0.05
    return recovered and all(run["status"] == "invalid" for run in [lasting, *proxied])


def sampling_cost(port: int) -> bool:
    os.environ["TOKDYNO_PORTS"] = str(port)
    percent = float(tokdyno("doctor", "--seconds", "20")["sampler_cpu_percent"])
    print(f"All sampling, with llama-server watched as for a request a second: {percent:.2f}% of a core\n")
    return percent <= 0.5


def main() -> int:
    model = sys.argv[1]
    with tempfile.TemporaryDirectory() as lab:
        with llama_server(model) as port:
            met = [sampling_cost(port), disturbed_runs(lab, port)]
        met.append(quiet_runs(lab, model, int(sys.argv[2]) if len(sys.argv) > 2 else 20))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
