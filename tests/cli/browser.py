"""Chromium, for the site's and the board's pages."""

import contextlib
import shutil

from harness import ROOT
from playwright.sync_api import sync_playwright


@contextlib.contextmanager
def chromium():
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)


@contextlib.contextmanager
def watched_page(browser, base, **options):
    """Fails on any console error, dialog, failed request, or request outside `base`."""
    context = browser.new_context(**options)
    page = context.new_page()
    trouble = []
    page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(str(error)))
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: request.url.startswith(base) or trouble.append(request.url))
    page.trouble = trouble
    yield page
    context.close()
    assert trouble == []


def serious_findings(page):
    page.evaluate((ROOT / "web/node_modules/axe-core/axe.min.js").read_text() + ";0")
    page.evaluate("document.querySelectorAll('details').forEach((part) => part.open = true)")
    found = page.evaluate("axe.run({preload: false})")["violations"]
    return [(item["id"], item["nodes"][0]["html"]) for item in found if item["impact"] in ("serious", "critical")]


def column(page, label, table=0):
    """The first line of each cell under a heading."""
    script = """(table, label) => {
        const index = [...table.rows[0].cells].findIndex((head) => head.dataset.label === label);
        return [...table.tBodies[0].rows].map((row) => row.cells[index].firstChild.textContent.trim());
    }"""
    return page.locator("table").nth(table).evaluate(script, label)


def scrolls_sideways(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")
