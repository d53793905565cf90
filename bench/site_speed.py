#!/usr/bin/env python3
"""How long `site` takes on large labs, and how quickly the ranking page answers in Chromium."""

import shutil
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
            make_lab(folder / "lab", size, lengthen(folder / "raw", times))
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
