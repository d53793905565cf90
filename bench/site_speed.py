#!/usr/bin/env python3
"""How long `site` takes on large labs, and how quickly its pages answer in Chromium."""

import os
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from common import print_table, tokdyno
from large_inputs import lengthen, make_lab
from playwright.sync_api import sync_playwright

# Until the next frame is on the screen.
TIMED = """async (action) => {
    const start = performance.now();
    if (action === "sort") document.querySelectorAll("th button")[4].click();
    else Object.assign(document.querySelector("input"), {value: "config-1"}).dispatchEvent(new Event("input"));
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    return performance.now() - start;
}"""


def browser_ms(site: Path) -> dict[str, float]:
    names = ("index", "speed", "explore", "compare", "runs", "rankings")
    pages = {f"A {kind}": next(site.glob(f"{kind}/**/*.html")) for kind in ("model", "config", "run")}
    pages |= {name.title(): site / f"{name}.html" for name in names}
    times = {}
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto((site / "method.html").as_uri())
        for name, file in pages.items():
            page.goto(file.as_uri())
            times[f"{name}, ms"] = page.evaluate("performance.getEntriesByType('navigation')[0].loadEventStart")
        return times | {f"Rankings: {action}, ms": page.evaluate(TIMED, action) for action in ("sort", "filter")}


def build_ms(folder: Path, size: int) -> float:
    shutil.rmtree(folder / "site", ignore_errors=True)
    os.sync()
    start = time.perf_counter()
    if tokdyno("site", "--lab", f"{folder}/lab", "--out", f"{folder}/site")["runs"] != size:
        raise SystemExit("runs were skipped")
    return 1000 * (time.perf_counter() - start)


def main() -> None:
    columns = {}
    for size, times in ((1000, 1), (1000, 16), (10_000, 1)):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            make_lab(folder / "lab", size, lengthen(folder / "raw", times))
            figures = {"`site`, ms": statistics.median(build_ms(folder, size) for _ in range(3))}
            figures["Written, MB"] = sum(file.stat().st_size for file in (folder / "site").rglob("*")) / 1e6
            os.sync()
            columns[f"{size:,} runs, answers of {64 * times:,}"] = figures | browser_ms(folder / "site")
    print_table(
        ["", *columns],
        [[label, *(f"{column[label]:,.0f}" for column in columns.values())] for label in next(iter(columns.values()))],
    )


if __name__ == "__main__":
    main()
