#!/usr/bin/env python3
"""What the meter adds to a request, and the lab's own time for a quick tier. Usage: evals.py LIVECODEBENCH_CODE"""

import base64
import csv
import http.client
import json
import os
import pickle
import random
import statistics
import sys
import tempfile
import time
import urllib.parse
import zlib
from pathlib import Path

from common import Json, print_table, serving, tokdyno

TIER_HOURS = 15
PROGRAM = "```python\nimport sys\nprint(len(sys.stdin.read().split()))\n```\n\\boxed{1}\nAnswer: A"


def request_ms(base: str, words: int, task: str) -> float:
    url = urllib.parse.urlsplit(f"{base}{task}/v1/chat/completions")
    body = json.dumps({"messages": [{"role": "user", "content": "word " * words}], "stream": not task})
    connection = http.client.HTTPConnection(url.netloc)
    connection.connect()
    start = time.perf_counter()
    connection.request("POST", url.path, body)
    reply = connection.getresponse()
    if b"completion_tokens" not in reply.read():
        raise SystemExit(f"{base} answered {reply.status}")
    taken = time.perf_counter() - start
    connection.close()
    return 1000 * taken


def meter_latency(url: str, speed_run: str) -> None:
    rows = []
    with serving("meter", url, "--speed-run", speed_run) as meter:
        for words in (200, 4000, 32_000):
            pairs = [(request_ms(url, words, ""), request_ms(meter, words, f"/{words}-{n}")) for n in range(300)]
            direct, metered = (statistics.median(side) for side in zip(*pairs, strict=True))
            rows.append([f"{words:,}", f"{direct:.2f}", f"{metered:.2f}", f"{metered - direct:.2f}"])
    print_table(["Prompt, words", "Direct, ms", "Through the meter, ms", "Added, ms"], rows)


def lcb_problem(number: int, dice: random.Random) -> Json:
    """Of the official size: 175 make 134 MB, nearly all of it packed tests."""
    inputs = [" ".join(str(dice.randrange(10**9)) for _ in range(3100)) for _ in range(40)]
    tests = json.dumps([{"input": text, "output": "3100", "testtype": "stdin"} for text in inputs])
    row = dict.fromkeys(["question_title", "contest_id", "starter_code"], "") | {"question_id": str(number)}
    row |= {"question_content": "Count the words. " * 80, "platform": "atcoder", "difficulty": "easy", "metadata": "{}"}
    row |= {"contest_date": "2025-03-01T00:00:00", "public_test_cases": "[]"}
    return row | {"private_test_cases": base64.b64encode(zlib.compress(pickle.dumps(tests))).decode()}


def write_data(folder: Path) -> dict[str, list[str]]:
    dice = random.Random(1)
    (folder / "aime").write_text("".join(json.dumps({"problem": "Add. " * 80, "answer": 1}) + "\n" for _ in range(30)))
    (folder / "livecodebench").write_text("".join(json.dumps(lcb_problem(n, dice)) + "\n" for n in range(175)))
    with (folder / "gpqa").open("w") as sheet:
        header = ["Record ID", "Question", "Correct Answer", *(f"Incorrect Answer {n}" for n in (1, 2, 3))]
        csv.writer(sheet).writerows([header, *([n, "Why? " * 100, *"abcd"] for n in range(198))])
    return {name: ["--data", str(folder / name)] for name in ("aime", "gpqa", "livecodebench")} | {"bfcl": []}


def tier_time(url: str, speed_run: str, folder: Path) -> None:
    rows, total = [], 0.0
    for name, data in write_data(folder).items():
        command = ["eval", url, "--speed-run", speed_run, "--benchmark", name, *data, "--lcb-code", sys.argv[1]]
        tokdyno(*command, "--limit", "1")  # builds its environment
        start = time.perf_counter()
        row = tokdyno(*command)["results"][0]
        total += (taken := time.perf_counter() - start)
        rows.append([name, str(row["tasks"] * row["attempts"]), f"{taken:.1f}"])
    rows.append([f"All: {100 * total / (TIER_HOURS * 3600):.2f}% of {TIER_HOURS} hours", "", f"{total:.1f}"])
    print_table(["Benchmark", "Attempts", "The lab's own time, s"], rows)


def main() -> None:
    instant = {"ttft_ms": 0, "gap_ms": 0, "tokens": 1, "word": PROGRAM, "cache": "none"}
    with tempfile.TemporaryDirectory() as folder, serving("simulate", json.dumps(instant)) as url:
        os.environ["TOKDYNO_LAB"] = f"{folder}/lab"
        with serving("simulate", '{"ttft_ms": 5, "gap_ms": 5}') as timed:
            speed_run = tokdyno("chat", timed, "--quick")["id"]
        meter_latency(url, speed_run)
        tier_time(url, speed_run, Path(folder))


if __name__ == "__main__":
    main()
