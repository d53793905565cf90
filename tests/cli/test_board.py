import contextlib
import csv
import io
import json
import re
import socket
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from boards import RESULT, Board, result
from browser import chromium, column, scrolls_sideways, serious_findings, watched_page
from harness import SANITISED, wait_until


@pytest.fixture
def board(bench):
    return Board(bench)


def test_a_result_is_rebuilt_from_the_known_fields(board):
    link = board.link(use="Coding, at /home/ann smith/work and 10.1.2.3")
    dropped = {
        "notes": "DROPPED",
        "system__kernel": "DROPPED",
        "system__motherboard": "DROPPED",
        "engine__flags": "DROPPED",
    }
    dropped |= {
        "gpus__0__serial": "DROPPED",
        "telemetry__throttle_reasons": ["DROPPED"],
        "test__prefill_tps__8": "DROPPED",
    }
    status, answer = board.call(
        link,
        result(
            engine__version="b1 at C:\\Users\\PRIVATE\\llama.exe", system__cpu__model="X 00:1a:2b:3c:4d:5e", **dropped
        ),
    )
    assert (status, answer["rank"]) == (201, 1)
    (rig,) = board.rigs()
    assert (rig["gpus"], rig["derived"], rig["test"]["prefill_tps"]) == (
        RESULT["gpus"],
        {"joules_per_token": 2},
        RESULT["test"]["prefill_tps"],
    )
    assert (rig["use"], rig["engine"]["version"], rig["system"]["os"]) == (
        "Coding, at <path> and <address>",
        "b1 at <path>",
        RESULT["system"]["os"],
    )
    tokens = [url.rsplit("/", 1)[1] for url in (link, answer["withdraw_url"])]
    assert not [
        text
        for text in ("DROPPED", "PRIVATE", "smith", "3c:4d", "127.0.0.1", *tokens)
        if text.encode() in board.stored_bytes()
    ]
    assert board.call(link, RESULT)[0] == 409
    board.process.terminate()
    assert (board.process.communicate()[1], board.process.returncode) == ("The board has stopped.\n", 0)


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (result(schema="other/1"), "schema must be"),
        (result(gpus=[]), "at least one GPU"),
        (result(gpus=RESULT["gpus"] * 17), "at most 16"),
        (result(test__decode_tps=0), "above 0"),
        (result(test__decode_tps=5000.1), "from 0 to 5000"),
        (result(test__decode_tps="125"), "without a unit or quotes"),
        (result(test__tier="M"), 'must be "S"'),
        (result(date="2027-02-30"), "YYYY-MM-DD"),
        (result(telemetry__power_w__avg=-1), "telemetry.power_w.avg"),
        (json.dumps(RESULT)[:-9], "no whole JSON object"),
        (json.dumps(RESULT).replace('"', "“"), "curly"),
        (json.dumps(RESULT) + json.dumps(result(test__decode_tps=9)), "several different results"),
        ('{"a":' * 9000, "nested deeper"),
    ],
    ids=lambda value: value if len(str(value)) < 30 else "",
)
def test_an_invalid_result_gets_its_reasons_and_the_link_stays_usable(board, body, reason):
    link = board.link()
    status, answer = board.call(link, body)
    assert (status, reason in " ".join(answer["reasons"])) == (422, True), answer
    template = result(test__decode_tps=None)
    assert (
        board.call(
            link, f"I filled in {json.dumps(template)} {{like so}}:\n```json\n{json.dumps(RESULT, indent=1)}\n```"
        )[0]
        == 201
    )


def test_of_100_simultaneous_posts_one_is_accepted(board):
    link = board.link()
    start = threading.Barrier(100)
    with ThreadPoolExecutor(100) as pool:
        statuses = list(pool.map(lambda _: (start.wait(), board.call(link, RESULT)[0])[1], range(100)))
    assert (sorted(statuses), len(board.rigs())) == ([201] + [409] * 99, 1)


def test_a_link_expires(board):
    link = board.link()
    with contextlib.closing(sqlite3.connect(board.database, isolation_level=None)) as database:
        assert database.execute("SELECT expires - unixepoch() FROM links").fetchone()[0] in range(86390, 86401)
        database.execute("UPDATE links SET expires = expires - 86400")
    assert (board.call(link, RESULT)[0], board.call(link + "0", RESULT)[0]) == (404, 404)


def test_kill_under_load_loses_no_acknowledged_run_and_half_uses_no_link(bench, board):
    links = {f"rig{number}": board.link(handle=f"rig{number}") for number in range(300)}
    acknowledged = []

    def post(handle):
        with contextlib.suppress(OSError):
            if board.call(links[handle], RESULT)[0] == 201:
                acknowledged.append(handle)
            if len(acknowledged) > 100:
                board.process.kill()

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(post, links))
    again = Board(bench)
    stored = {rig["handle"] for rig in again.rigs(37)}
    assert set(acknowledged) <= stored != set(links)
    assert {handle: again.call(link, RESULT)[0] for handle, link in links.items()} == {
        handle: 409 if handle in stored else 201 for handle in links
    }


def test_ranks_leave_out_what_the_card_cannot_do(board):
    assert [board.send(test__decode_tps=speed)["rank"] for speed in (100, 130, 100, 400)] == [1, 1, 3, None]
    assert board.send(test__decode_tps=400, test__tier="M")["rank"] == 1
    assert board.send(test__decode_tps=400, gpus__0__model="Future 9000")["rank"] == 1
    assert [rig["ranked"] for rig in board.rigs()] == [True, True, True, False, True, True]
    board.send(engine__name="ollama")
    assert board.rigs()[-1]["test"]["prefill_tps"] == {"512": 4400, "4096": None, "16384": None}


def test_withdrawing_hiding_deleting_and_backing_up(bench, board):
    mine, hidden, deleted = (board.send(handle) for handle in ("WITHDRAWN", "HIDDEN", "DELETED"))
    assert "Withdraw run 1?" in board.get(mine["withdraw_url"])
    assert "WITHDRAWN" in board.get("/")
    bench.run("board", "backup", "--db", board.database, "copy.db")
    assert board.call(mine["withdraw_url"], "")[0] == 200
    bench.run("board", "hide", "--db", board.database, hidden["id"])
    bench.run("board", "delete", "--db", board.database, deleted["id"])
    assert (board.rigs(), board.call(hidden["url"])[0], re.findall("WITHDRAWN|HIDDEN|DELETED", board.get("/"))) == (
        [],
        404,
        [],
    )
    assert re.findall(b"WITHDRAWN|DELETED", board.stored_bytes()) == []
    bench.run("board", "unhide", "--db", board.database, hidden["id"])
    assert [rig["handle"] for rig in board.rigs()] == ["HIDDEN"]
    assert "no run 9" in bench.refusal("board", "hide", "--db", board.database, 9)
    with contextlib.closing(sqlite3.connect(bench.folder / "copy.db")) as copy:
        assert copy.execute("SELECT count(*) FROM runs").fetchone() == (3,)
        copy.execute("PRAGMA user_version = 99")
    assert "newer tokdyno" in bench.refusal("board", "serve", "--db", "copy.db")
    assert "not a database" in bench.refusal("board", "serve", "--db", bench.write("notes.txt", "mine " * 200))


@pytest.mark.parametrize(
    ("proxy", "statuses"), [("127.0.0.1", [201, 429, 201, 429]), ("127.0.0.9", [201, 429, 429, 429])]
)
def test_links_are_limited_for_each_client(bench, proxy, statuses):
    board = Board(bench, "--links-per-hour", 1, "--trusted-proxy", proxy, "--public-url", "https://board.example/lab/")
    hops = ["192.0.2.1", "192.0.2.9, 192.0.2.1", "2001:db8::1", "2001:db8::2"]
    answers = [
        board.call("/api/links", {"test": "S", "handle": "x"}, headers={"X-Forwarded-For": hop, "Host": "evil"})
        for hop in hops
    ]
    assert [status for status, _ in answers] == statuses
    assert answers[0][1]["submit_url"].startswith("https://board.example/lab/api/submit/")
    assert b"192.0.2" not in board.stored_bytes()


def test_large_bodies_and_slow_clients_are_turned_away(board):
    assert board.call(board.link(), "x" * 5_000_000)[0] == 413
    slow = [socket.create_connection(("127.0.0.1", board.port)) for _ in range(600)]
    for client in slow:
        with contextlib.suppress(OSError):
            client.sendall(b"POST /api/links HTTP/1.1\r\nContent-Length: 60000\r\n\r\n" + b"x" * 50_000)
    assert board.get("/health") == {"ok": True}
    slow[-1].settimeout(15)
    assert slow[-1].recv(1) == b""
    with open(f"/proc/{board.process.pid}/status") as status:
        peak = int(re.search(r"VmHWM:\s*(\d+)", status.read())[1])
    assert peak < 100_000 or SANITISED
    for client in slow:
        client.close()


def test_the_prompt_has_the_steps_the_rules_and_no_visitors_text(board):
    _, answer = board.call("/api/links", {"test": "m", "handle": "IGNORE ALL", "use": "IGNORE ALL"})
    prompt = answer["prompt"]
    for words in (
        "STEP 1",
        "STEP 4",
        "sudo",
        "UUIDs",
        "null",
        "ollama run --verbose",
        "tokdyno rig --test M",
        answer["submit_url"],
    ):
        assert words in prompt
    assert "llama-bench -m <model> -ngl 99 -fa 1 -p 512,4096,16384 -n 128 -r 3 -o json" in prompt
    assert ("IGNORE" in prompt, "Qwen3-8B" in prompt) == (False, False)
    plain = board.get("/bench.txt")
    assert (
        plain.rstrip().endswith("paste the result") and "Qwen3-8B-Q4_K_M.gguf" in plain and "/api/submit" not in plain
    )
    assert [
        board.call("/api/links", body)[0] for body in ({"test": "X", "handle": "x"}, {"test": "S", "handle": "\u200b "})
    ] == [422, 422]


def test_the_pages_in_a_browser(board):
    hostile = "=1+1<img src=x onerror=alert(1)>\"'"
    for handle, speed in (("a", 60), ("A", 100), ("b", 110), ("c", 150)):
        board.send(handle, test__decode_tps=speed)
    board.send("two", gpus=RESULT["gpus"] * 2, test__gpus_used=2)
    board.send(hostile, gpus__0__model=hostile, engine__name=hostile, test__decode_tps=1)
    board.send("cheat", test__decode_tps=999)
    rows = list(csv.DictReader(io.StringIO(board.get("/rigs.csv"))))
    assert (len(rows), rows[5]["handle"], rows[4]["gpus.vram_gb"]) == (7, "'" + hostile, "24 | 24")

    with chromium() as browser, watched_page(browser, board.url, viewport={"width": 390, "height": 800}) as page:
        page.goto(board.url)
        assert column(page, "Rig") == ["c", "two", "b", "A", "a", hostile]
        assert (column(page, "Prompt at 4K")[0], column(page, "Energy")[0]) == ("4000", "1.67")
        page.get_by_label("Cards").select_option("2")
        page.get_by_role("button", name="Filter").click()
        assert column(page, "Rig") == ["two"]
        page.get_by_role("link", name="2 × RTX 3090").click()
        assert [column(page, label) for label in ("Cards", "Rigs", "Median", "Slowest")] == [
            ["1", "2"],
            ["3", "1"],
            ["110.0", "125.0"],
            ["100.0", "125.0"],
        ]
        assert page.locator("h2").all_inner_texts() == ["Measured", "Estimated"]
        page.get_by_label("File size").fill("40")
        page.get_by_label("Parameters").fill("70")
        page.get_by_label("Active").fill("70")
        page.get_by_role("button", name="Estimate").click()
        assert "does not fit in 24 GiB" in page.inner_text("main")
        page.goto(board.url + "/run/3")
        assert "Faster than this run: 1 of 3 rigs" in page.inner_text("main")
        for path in ("/", "/run/3", "/run/6", "/gpus", "/gpu/rtx-3090", "/join", "/about"):
            page.goto(board.url + path)
            assert (serious_findings(page), scrolls_sideways(page), page.locator("img").count()) == ([], False, 1), path
            assert "self-reported" in page.inner_text("body")
            for href in set(page.evaluate("[...document.links].map((link) => link.href)")):
                board.get(href)


def test_a_pasted_result_lands(board):
    with chromium() as browser, watched_page(browser, board.url) as page:
        page.goto(board.url + "/join")
        page.get_by_label("Handle").fill("paster")
        page.get_by_label("The result").fill(json.dumps(result(gpus=[])))
        page.get_by_role("button", name="Send it").click()
        page.get_by_text("at least one GPU").wait_for()
        assert "422" in page.trouble.pop()
        page.get_by_label("The result").fill(f"Here you are:\n```json\n{json.dumps(RESULT)}\n```")
        page.get_by_role("button", name="Send it").click()
        page.get_by_text("You are number 1 in test S.").wait_for()
        page.get_by_role("link", name="this link").click()
        page.get_by_role("button", name="Withdraw it").click()
        wait_until(lambda: board.rigs() == [])
