import csv
import functools
import json
import re
import shutil
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from browser import chromium, column, scrolls_sideways, serious_findings, watched_page
from full_lab import CONFIGS, HOSTILE, fill
from harness import Bench

MAIN_PAGES = ["index", "rankings", "speed", "explore", "compare", "runs", "method"]


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    bench = Bench(tmp_path_factory.mktemp("full"))
    fill(bench)
    bench.site = bench.folder / "www/lab"
    bench.run("site", "--out", bench.site)
    bench.base = bench.site.as_uri() + "/"
    yield bench
    bench.close()


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser, full):
    with watched_page(browser, full.base) as page:
        yield page


def href_of(full, name):
    return next(
        f"config/{entry['id']}.html"
        for entry in json.loads((full.site / "data/configs.json").read_text())
        if entry["name"] == name
    )


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


def test_every_link_works_under_a_sub_path(browser, full):
    server = ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Quiet, directory=full.site.parent))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    base = f"http://127.0.0.1:{server.server_port}/lab/"
    seen, waiting = set(), {base + "index.html"}
    with watched_page(browser, base, viewport={"width": 390, "height": 800}) as page:
        while waiting:
            seen.add(url := waiting.pop())
            assert url.startswith(base)
            if not url.endswith(".html"):
                assert (full.site / url.removeprefix(base)).is_file()
                continue
            assert page.goto(url).ok
            assert not scrolls_sideways(page), url
            assert page.locator("img").count() == 1
            waiting |= set(page.evaluate("[...document.links].map((link) => link.href)")) - seen
    server.shutdown()
    assert {base + str(file.relative_to(full.site)) for file in full.site.rglob("*.html")} <= seen


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_no_serious_accessibility_finding(browser, full, scheme):
    kinds = {run["kind"]: f"run/{run['id']}/index.html" for run in full.runs()}
    model = next(full.site.glob("model/large-*")).relative_to(full.site)
    with watched_page(browser, full.base, color_scheme=scheme) as page:
        for path in [*(f"{name}.html" for name in MAIN_PAGES), href_of(full, "large-q4"), model, *kinds.values()]:
            page.goto(f"{full.base}{path}")
            assert serious_findings(page) == [], path


def test_figures_equal_the_json_and_read_without_scripts(browser, full):
    runs = {run["launch"]["config"]: run for run in full.json("list", "--kind", "chat")}
    with watched_page(browser, full.base, java_script_enabled=False) as page:
        page.goto(full.base + "speed.html")
        names = column(page, "Config")
        assert names == list(reversed(CONFIGS))
        for label, path in (("Decode", "decode_tok_s"), ("GPU power", "power_w"), ("Efficiency", "tokens_per_joule")):
            assert list(map(float, column(page, label))) == pytest.approx(
                [runs[name]["results"][0][path] for name in names], rel=0.005
            )
        assert column(page, "Peak VRAM") == ["5.00", "9.00", "13.0", "21.0"]
        assert not page.get_by_label("Search").is_visible()

        page.goto(full.base + "rankings.html")
        ranked = [card for card in full.json("rank") if card["rank"]]
        assert column(page, "Rank") == [card["rank"] for card in ranked] == ["=1", "=1", "3"]
        assert column(page, "Coding work") == [
            "{score:.1f} ± {se:.1f}".format(**card["coding_work_score"]) for card in ranked
        ]
        assert (column(page, "Issues fixed")[0], column(page, "Config", 1)) == ("20.0", ["small"])
        page.goto(full.base + "compare.html")
        assert "Decode, tok/s" in column(page, "Figure")

    assert json.loads((full.site / "data/runs.json").read_text()) == full.json("list")
    assert (full.site / "data/runs.csv").read_text() == full.run("export", "--format", "csv").stdout
    with (full.site / "data/configs.csv").open() as sheet:
        speeds = {row["name"]: row["figures.decode_tok_s.value"] for row in csv.DictReader(sheet)}
    assert (float(speeds["medium"]), speeds["hot"]) == (runs["medium"]["results"][0]["decode_tok_s"], "")


def test_headlines_leave_out_throttled_runs_and_admit_ties(page, full):
    page.goto(full.base + "index.html")
    cards = [text.split("\n\n") for text in page.locator(".cards").first.locator(".card").all_inner_texts()]
    assert [(card[0], card[2].split()[0]) for card in cards] == [
        ("Best for coding work", "large-q8"),
        ("Fastest", "small"),
        ("Most efficient", "small"),
    ]
    assert cards[0][3] == "Too close to call against large-q4."
    page.goto(full.base + "runs.html?q=hot")
    assert "throttled" in page.locator("tbody").inner_text()


def test_sorting_and_filters_are_kept_in_the_address(page, full):
    page.goto(full.base + "speed.html")
    page.get_by_role("button", name="Peak VRAM").first.click()
    page.get_by_role("button", name="Peak VRAM").first.click()
    assert column(page, "Config") == list(CONFIGS)
    page.get_by_label("Search").fill("LARGE")
    page.reload()
    assert (column(page, "Config"), page.url.split("?")[1]) == (["large-q8", "large-q4"], "sort=-peak-vram&q=LARGE")
    page.goto(full.base + "runs.html")
    page.get_by_label("Status").select_option("invalid")
    page.reload()
    assert column(page, "Config or model") == ["broken"]


def test_explore_marks_the_frontier_within_the_limits(page, full):
    page.goto(full.base + "explore.html")
    frontier = page.locator("#explore tbody a")
    assert frontier.all_inner_texts() == list(CONFIGS)
    page.get_by_role("slider", name="Fits my VRAM").fill("13")
    assert "large-q4 leads" in page.locator("figcaption").inner_text()
    page.get_by_role("slider", name="At least this fast").fill("450")
    page.reload()
    assert frontier.all_inner_texts() == ["medium", "small"]
    page.get_by_label("Up").select_option("tokens_per_joule")
    assert frontier.all_inner_texts() == ["small"]


def test_compare_has_an_address_and_the_paired_difference(page, full):
    page.goto(full.base + "compare.html")
    for side, name in (("a", "medium"), ("b", "large-q8")):
        page.locator(f"[name={side}]").select_option(href_of(full, name)[7:-5])
    page.goto(page.url)
    assert page.get_by_role("row", name="Coding-work score").inner_text().split("\t")[1:] == [
        "50.8 ± 3.2",
        "58.0 ± 3.1",
        "+7.2 ± 2.9",
    ]
    assert "Q8_0" in page.locator("mark").all_inner_texts()
    assert "SAME" not in "".join(page.locator("tr:has(mark)").all_inner_texts())


def test_a_config_and_a_run_show_their_charts(page, full):
    page.goto(full.base + href_of(full, "large-q4"))
    titles = page.locator("figcaption b").all_inner_texts()
    assert {"Decode by kind of prompt", "Generation by context depth", "Decode by engine build"} <= set(titles)
    assert page.locator("pre").inner_text().startswith("KV=_K_M SAME=1 large-q4.sh ")
    page.get_by_role("button", name="Copy").click()
    assert page.evaluate("getSelection().toString()") == page.locator("pre").inner_text()
    page.get_by_role("link", name="From one run").click()
    page.locator("figure:has-text('Token timeline') svg").wait_for()
    assert page.locator("figure:has-text('Token timeline') g[stroke-width='1.4'] path").count() == 16
    assert page.locator("figure:has-text('GPU memory') svg").count() == 1
    assert full.json("verify", full.site / "run" / page.url.split("/")[-2])[0]["figures"] > 50


def test_hostile_text_stays_text_and_private_files_stay_home(page, full):
    page.goto(full.base + href_of(full, HOSTILE))
    assert page.locator("h1").inner_text() == page.title() == HOSTILE
    page.goto(full.base + "compare.html")
    page.locator("[name=b]").select_option(href_of(full, HOSTILE)[7:-5])
    assert HOSTILE in page.locator("thead").inner_text()
    assert [path.name for path in full.site.parent.iterdir()] == ["lab"]
    files = [file for file in full.site.rglob("*") if file.is_file()]
    assert all(re.fullmatch(r"[\w./-]+", str(file.relative_to(full.site))) for file in files)
    assert not [
        file
        for file in files
        if "private" in file.parts[-2:] or re.search(rb"Double \d|" + bytes(full.folder), file.read_bytes())
    ]


def test_one_chat_run_gives_a_site_with_no_empty_section(bench, sim, browser):
    bench.chat(sim().url)
    out = bench.folder / "site"
    assert bench.run("site", "--out", out).stdout == f"{out}/index.html\n"
    with watched_page(browser, out.as_uri()) as page:
        for file in out.rglob("*.html"):
            page.goto(file.as_uri())
            assert page.locator("nav a").all_inner_texts() == ["Home", "Speed", "Runs", "Method"]
            assert page.locator("section:not(:has(table, dl, figure, .card, .links, p)), tbody:empty").count() == 0
        page.goto((out / "method.html").as_uri())
        assert "gets 3 prompts" in page.inner_text("article")
        assert page.locator("h2:has-text('Scores')").count() == 0


def test_withheld_and_damaged_runs_go_and_other_files_stay(bench, sim):
    url = sim().url
    kept, withheld, cut, torn = (bench.chat(url)["id"] for _ in range(4))
    out = bench.folder / "site"
    bench.run("site", "--out", out)
    mine = [bench.write(f"site/{name}", "mine") for name in ("CNAME", f"run/{cut}/notes.txt", "../outside")]
    with (out / ".tokdyno-site").open("a") as listing:
        listing.write("../outside\n")
    bench.write("lab/tokdyno.toml", f'title = "Shed"\nwithhold = ["{withheld[-6:]}"]\n')
    bench.write(f"lab/runs/{cut}/run.json", "{")
    bench.write(f"lab/runs/{torn}/requests.jsonl", "[1")
    shutil.copytree(bench.lab / "runs" / kept, bench.lab / "runs" / "copy")

    done = bench.run("site", "--out", out, "--json")
    assert json.loads(done.stdout) | {"index": 0} == {
        "index": 0,
        "runs": 1,
        "configs": 1,
        "withheld": 1,
        "skipped": [cut, torn, "copy"],
    }
    assert cut in done.stderr and torn in done.stderr
    everything = "".join(file.read_text() + str(file) for file in out.rglob("*") if file.is_file())
    assert kept in everything and withheld not in everything and torn not in everything
    assert [file.read_text() for file in mine] == ["mine"] * 3
    assert "<h1>Shed</h1>" in (out / "index.html").read_text()
    assert "withheld" in bench.run("list").stdout

    bench.write("lab/tokdyno.toml", 'withhold = ["123456"]\n')
    assert "tokdyno.toml:1: the lab has no run '123456'" in bench.refusal("site", "--out", out)


@pytest.mark.parametrize("name", ["index.html", "assets/site.css"])
def test_a_file_of_the_users_is_never_replaced(bench, sim, name):
    bench.chat(sim().url)
    mine = bench.write(f"site/{name}", "mine")
    assert "tokdyno did not write" in bench.refusal("site", "--out", "site")
    assert mine.read_text() == "mine"
