"""The lab and the board that the first release stored open whole, with their figures and verdicts."""

import json
import shutil
import tomllib

import pytest
from boards import Board
from harness import ROOT

STORED = ROOT / "tests/data/release-1"


@pytest.fixture
def runs(bench):
    shutil.copytree(STORED / "lab", bench.lab)
    return bench.runs()


def test_every_run_opens_and_verifies_also_in_a_bundle_and_on_the_site(bench, runs):
    assert {run["kind"] for run in runs} >= {"chat", "depth", "latency", "load", "eval", "tune", "quality", "import"}
    listed = bench.run("list")
    assert listed.stderr == "" and all(run["id"] in listed.stdout for run in runs)
    for run in runs:
        assert run["protocol"] in bench.run("show", run["id"]).stdout
    bench.run("verify")
    bench.run("export", "--out", "all.bundle")
    bench.run("verify", "all.bundle")
    assert "Skipped" not in bench.run("site", "--out", "www").stderr
    folders = [path.parent for path in (bench.folder / "www").rglob("run.json")]
    withheld = tomllib.loads((bench.lab / "tokdyno.toml").read_text())["withhold"]
    published = [run for run in runs if run["id"].split("-")[-1] not in withheld]
    assert len(folders) == len(published) == len(runs) - 1
    bench.run("verify", *folders)
    exported = bench.json("export")
    assert [(run["status"], run["results"]) for run in exported] == [
        (run["status"], run["results"]) for run in published
    ]
    assert bench.runs() == runs


@pytest.mark.parametrize("change", ["drop", "flip"])
def test_a_check_that_was_tampered_with_is_the_only_difference(bench, runs, change):
    run = next(run for run in runs if run["kind"] == "chat")
    first = run["checks"].pop(0)
    if change == "flip":
        run["checks"].append(first | {"result": "warn"})
    bench.write(f"lab/runs/{run['id']}/run.json", json.dumps(run))
    (result,) = bench.json("verify", run["id"], status=1)
    assert [item["field"] for item in result["differences"]] == [f"checks[{first['name']}].result"]


def test_its_scores_join_those_of_a_later_run_of_the_same_version(bench):
    def store(number, benchmarks, build):
        rows = [{"name": name, "task_scores": [1, 0]} for name in benchmarks]
        run = {"format": 1, "id": f"20270102-{number:09}-abcdef", "kind": "eval", "status": "valid", "results": rows}
        run |= {"protocol": "eval/1", "config_hash": "c" * 12, "machine": "m" * 12, "engine_build": build}
        bench.write(f"lab/runs/{run['id']}/run.json", json.dumps(run))

    store(1, ["aime", "gpqa", "livecodebench", "bfcl"], "llama.cpp b1 CPU")
    store(2, ["swebench", "terminal-bench"], "llama.cpp b1 CPU #1a2b3c4d")
    (card,) = bench.json("rank")
    assert card["coding_work_score"]["score"] == pytest.approx(50)


def test_the_board_opens_whole(bench):
    shutil.copy(STORED / "board.db", bench.folder)
    expected = json.loads((STORED / "board-expected.json").read_text())
    board = Board(bench)
    assert board.rigs() == expected["rigs"]
    assert board.call(expected["withdraw_path"], method="DELETE")[0] == 200
    assert len(board.rigs()) == len(expected["rigs"]) - 1
