"""compare, export and verify."""

import csv
import io
import json

import pytest
from models import write_run


def test_configs_are_pooled_and_compared(bench):
    fast = bench.scripted_config("fast", script={"gap_ms": 1}, env={"MODE": "fast"})
    slow = bench.scripted_config("slow", script={"gap_ms": 3}, env={"MODE": "slow"})
    # A server of no known version has no build, and so pools with nothing.
    runs = [bench.chat(config, "--repeat", 2) for config in (fast, fast, slow)]
    assert [side["runs"] for side in bench.json("compare", fast, "slow")["sides"]] == [[runs[1]["id"]], [runs[2]["id"]]]
    for run in runs:
        bench.write(f"lab/runs/{run['id']}/run.json", json.dumps(run | {"engine_build": "one build"}))

    comparison = bench.json("compare", fast, "slow")
    assert [len(side["runs"]) for side in comparison["sides"]] == [2, 1]
    assert comparison["differences"]["MODE"] == ["fast", "slow"]
    line = comparison["lines"][0]
    speeds = [run["results"][0]["decode_tok_s"] for run in runs]
    assert line["values"] == pytest.approx([sum(speeds[:2]) / 2, speeds[2]])
    ratio = line["ratios"][1]
    assert ratio["low"] < ratio["estimate"] == pytest.approx(line["values"][1] / line["values"][0])

    bench.write(f"lab/runs/{runs[0]['id']}/run.json", json.dumps(runs[0] | {"engine_build": "another build"}))
    assert bench.json("compare", "fast", "slow")["sides"][0]["runs"] == [runs[1]["id"]]
    assert "no config with a valid run" in bench.refusal("compare", "fast", "unknown")


def test_unlike_conditions_are_noted_and_an_invalid_run_gets_no_ratio(bench, sim):
    good = bench.chat(sim().url)
    bad = bench.chat(sim(tokens=90).url, "--max-tokens", 50, status=1)
    comparison = bench.json("compare", good["id"], bad["id"])
    assert all(line["ratios"] == [None, None] for line in comparison["lines"])
    assert comparison["differences"]["max_tokens"] == [40, 50]
    shown = bench.run("compare", good["id"], bad["id"]).stdout
    assert "protocols differ" in shown and "is invalid" in shown


def test_a_ladder_is_compared_with_an_import(bench, sim):
    ladder = bench.json("depth", sim().url, "--depths", 0, "--repeat", 2, "--pause", 0)
    imported = bench.json("import", stdin="| model | test | t/s |\n| m | tg128 | 50.0 ± 1 |\n")
    lines = bench.json("compare", imported["id"], ladder["id"])["lines"]
    (line,) = [line for line in lines if line["ratios"][1]]
    assert line["ratios"][1]["estimate"] == pytest.approx(ladder["results"][1]["tok_s"] / 50)
    assert "no figures in common" in bench.refusal("compare", imported["id"], bench.chat(sim().url)["id"])


def test_exports_agree_and_keep_text_as_text(bench, sim):
    name = '=cmd|"x",<b>'
    run = bench.chat(sim(models=[name]).url, "--prompts", bench.write("p.txt", "a secret plan"))
    assert bench.json("export", run["id"]) == run
    rows = list(csv.DictReader(io.StringIO(bench.run("export", "--format", "csv").stdout)))
    assert [row["model"] for row in rows] == ["'" + name] * 2
    assert float(rows[1]["ttft_ms.median"]) == run["results"][1]["ttft_ms"]["median"]
    markdown = bench.run("export").stdout
    assert "| Decode, tok/s" in markdown and "<b>" not in markdown and "=cmd\\|" in markdown
    bench.run("export", "--out", "all.bundle")
    bundle = (bench.folder / "all.bundle").read_text()
    assert "chunk_ns" in bundle and "secret plan" not in bundle
    assert "is a bundle" in bench.refusal("import", "all.bundle")
    assert "cannot write a .xlsx file" in bench.refusal("export", "--out", "all.xlsx")


def test_a_lab_of_several_batches_is_exported_whole_and_in_order(bench):
    # Each hundredth run brings a new column, and one is damaged.
    runs = [{"id": f"run-{n:04}", "kind": "depth", "results": [{f"figure{n // 100}": n}]} for n in range(600)]
    for run in runs:
        write_run(bench, run)
    bench.write(f"lab/runs/{runs.pop(256)['id']}/run.json", "{")
    assert [run["results"] for run in bench.json("export")] == [run["results"] for run in runs]
    done = bench.run("export", "--format", "csv")
    assert done.stderr.count("Skipped") == 1 and "run-0256" in done.stderr
    rows = csv.DictReader(io.StringIO(done.stdout), restval="too few cells")
    figures = [{key: int(cell) for key, cell in row.items() if key.startswith("figure") and cell} for row in rows]
    assert figures == [run["results"][0] for run in runs]


def test_verify_finds_a_changed_figure_or_changed_raw_data(bench, sim, gpus):
    gpus.add()
    run = bench.chat(sim(gap_ms=5).url)
    bench.run("export", "--out", "good.bundle")
    assert bench.json("verify", "good.bundle", "--lab", "elsewhere")[0]["figures"] > 100
    folder = bench.lab / "runs" / run["id"]

    run["results"][0]["decode_tok_s"] *= 1.000001
    bench.write(folder / "run.json", json.dumps(run))
    (result,) = bench.json("verify", folder, status=1)
    assert [item["field"] for item in result["differences"]] == ["results[default].decode_tok_s"]
    bench.run("export", "--out", "bad.bundle")
    assert "DIFFERS" in bench.run("verify", "bad.bundle", status=1).stdout

    (folder / "sensors.csv").unlink()
    assert "power_w" in bench.run("verify", status=1).stdout
    bench.write(folder / "requests.jsonl", "{")
    assert "requests.jsonl:1 is damaged" in bench.run("verify", "last", status=1).stdout


def test_runs_of_the_same_second_keep_their_order(bench):
    ids = [bench.json("import", stdin=f"| model | test | t/s |\n| m | tg128 | {n} |\n")["id"] for n in range(1, 9)]
    assert [run["id"] for run in bench.json("list")] == ids and bench.json("show")["id"] == ids[-1]
