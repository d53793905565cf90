#!/usr/bin/env python3
"""How long `site` takes on large labs, and how quickly the ranking page answers in Chromium."""

import json
import os
import random
import shutil
import tempfile
import time
from pathlib import Path

from commands import SAMPLE
from common import Json, print_table, tokdyno
from playwright.sync_api import sync_playwright

TASKS = {"aime": 30, "gpqa": 198, "livecodebench": 100, "bfcl": 400, "swebench": 30, "terminal-bench": 30}
# Until the next frame is on the screen.
TIMED = """async (action) => {
    const start = performance.now();
    if (action === "sort") document.querySelectorAll("th button")[4].click();
    else Object.assign(document.querySelector("input"), {value: "config-1"}).dispatchEvent(new Event("input"));
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    return performance.now() - start;
}"""


def lengthen(folder: Path, times: int) -> None:
    """The real run has answers of 64 tokens. Sixteen times that is the standard protocol's longest."""
    folder.mkdir()
    requests = [json.loads(line) for line in (SAMPLE / "requests.jsonl").read_text().splitlines()]
    for request in requests:
        chunks = request["chunk_ns"]
        request["chunk_ns"] = [at + lap * chunks[-1] for lap in range(times) for at in chunks]
        request["chunk_characters"] *= times
    (folder / "requests.jsonl").write_text("".join(json.dumps(line, separators=(",", ":")) + "\n" for line in requests))
    for name in ("sensors.csv", "memory.csv"):
        head, rest = (SAMPLE / name).read_text().split("\n", 1)
        (folder / name).write_text(f"{head}\n{rest * times}")


def scores(dice: random.Random) -> Json:
    skill = dice.random()
    return [{"name": name, "task_scores": [int(dice.random() < skill) for _ in range(n)]} for name, n in TASKS.items()]


def make_lab(lab: Path, size: int, raw: Path) -> None:
    """Ten runs to a config: nine chat runs, and one with all six scores."""
    chat = json.loads((SAMPLE / "run.json").read_bytes()) | {"engine_build": "build"}
    dice = random.Random(1)
    for number in range(size):
        run = chat | {"id": f"20270101-{number:06}-abcdef", "config_hash": f"{number // 10:012}"}
        run["launch"]["config"] = f"config-{number // 10}"
        run["server"]["model"] = f"model-{number // 50}"
        (folder := lab / "runs" / run["id"]).mkdir(parents=True)
        if number % 10 == 0:
            run |= {"kind": "eval", "protocol": "eval/1", "results": scores(dice)}
        for file in raw.iterdir() if number % 10 else []:
            os.link(file, folder / file.name)
        (folder / "run.json").write_text(json.dumps(run, indent=2))


def ranking_ms(site: Path) -> list[str]:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto((site / "method.html").as_uri())
        page.goto((site / "rankings.html").as_uri())
        loaded = page.evaluate("performance.getEntriesByType('navigation')[0].loadEventStart")
        return [f"{ms:.0f}" for ms in (loaded, page.evaluate(TIMED, "sort"), page.evaluate(TIMED, "filter"))]


def main() -> None:
    rows = []
    for size, times in ((1000, 1), (1000, 16), (10_000, 1)):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            lengthen(folder / "raw", times)
            make_lab(folder / "lab", size, folder / "raw")
            start = time.perf_counter()
            if tokdyno("site", "--lab", f"{name}/lab", "--out", f"{name}/site")["runs"] != size:
                raise SystemExit("runs were skipped")
            taken = time.perf_counter() - start
            written = sum(file.stat().st_size for file in (folder / "site").rglob("*")) / 1e6
            rows.append([f"{size:,}", str(64 * times), f"{taken:.1f}", f"{written:.0f}", *ranking_ms(folder / "site")])
    print_table(
        ["Runs", "Tokens an answer", "`site`, s", "Written, MB", "Rankings: load, ms", "sort, ms", "filter, ms"], rows
    )


if __name__ == "__main__":
    main()
