"""A running board, and results to send to it."""

import copy
import http.client
import json
import subprocess
import urllib.parse

RESULT = {
    "schema": "runitlocal-bench/1",
    "date": "2027-01-02",
    "system": {
        "os": "Debian GNU/Linux 12",
        "cpu": {"model": "Ryzen 5 3600", "cores": 6, "threads": 12},
        "ram": {"total_gb": 32},
    },
    "gpus": [
        {
            "model": "NVIDIA GeForce RTX 3090",
            "vram_gb": 24,
            "driver": "595.99.02",
            "runtime": "CUDA 13.2",
            "power_limit_w": 250,
            "pcie": "Gen3 x16",
        }
    ],
    "engine": {"name": "llama.cpp", "version": "b9222"},
    "test": {
        "tier": "S",
        "model": "Qwen3-8B",
        "quant": "Q4_K_M",
        "gpus_used": 1,
        "decode_tps": 125,
        "prefill_tps": {"512": 4400, "4096": 4000, "16384": 3000},
    },
    "telemetry": {
        "idle_w": 20,
        "power_w": {"avg": 250, "max": 260},
        "temp_c": {"max": 60},
        "vram_used_gb": {"max": 7},
        "throttled": False,
    },
    "derived": {"joules_per_token": 0.001},
}


def result(**changes):
    """A key's double underscores are the dots of its path."""
    made = copy.deepcopy(RESULT)
    for path, value in changes.items():
        *parents, last = [int(part) if part == "0" else part for part in path.split("__")]
        place = made
        for part in parents:
            place = place[part]
        place[last] = value
    return made


class Board:
    def __init__(self, bench, *args):
        self.database = bench.folder / "board.db"
        self.process = bench.start(
            "board",
            "serve",
            "--db",
            self.database,
            "--port",
            0,
            *(args or ["--links-per-hour", 10**6]),
            stderr=subprocess.PIPE,
        )
        self.url = self.process.stdout.readline().strip()
        assert self.url, self.process.stderr.read()
        self.port = urllib.parse.urlsplit(self.url).port

    def call(self, url, body=None, method=None, headers=None):
        parts = urllib.parse.urlsplit(url)
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=20)
        text = json.dumps(body) if isinstance(body, dict) else body
        try:
            connection.request(
                method or ("GET" if body is None else "POST"),
                f"{parts.path}?{parts.query}",
                text and text.encode(),
                headers or {},
            )
            reply = connection.getresponse()
            answer = reply.read().decode()
        finally:
            connection.close()
        return reply.status, json.loads(answer) if answer and reply.headers[
            "Content-Type"
        ] == "application/json" else answer

    def get(self, url):
        status, answer = self.call(url)
        assert status == 200, answer
        return answer

    def link(self, test="S", handle="tester", **more):
        status, answer = self.call("/api/links", {"test": test, "handle": handle, **more})
        assert status == 201, answer
        return answer["submit_url"]

    def send(self, handle="tester", **changes):
        status, answer = self.call(self.link("auto", handle), result(**changes))
        assert status == 201, answer
        return answer

    def rigs(self, limit=100):
        found, url = [], f"/api/rigs?limit={limit}"
        while url:
            page = self.get(url)
            found += page["rigs"]
            url = page["next"]
        return found

    def stored_bytes(self):
        return b"".join(file.read_bytes() for file in self.database.parent.glob("board.db*"))
