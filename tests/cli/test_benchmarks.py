"""AIME, GPQA and a user's own benchmark; where their data comes from; and what is done with scores."""

import csv
import io
import json
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from harness import ROOT, shared
from models import Reply, counts, evaluate, prompt_of, read_lines, speed_run, sums, tasks_of, write_lines, write_run

VECTORS = json.loads((ROOT / "tests/data/score_vectors.json").read_text())
ROWS = {"lcb": "livecodebench", "swe": "swebench", "tb": "terminal-bench"}


def test_225_of_the_240_real_aime_answers_pass(bench, serve):
    data = shared("data/evals/aime2025.jsonl")
    problems = {row["problem_idx"]: row["problem"].strip() for row in read_lines(data)}
    outputs = read_lines(shared("data/evals/aime2025_outputs.jsonl"))
    left = list(outputs)

    def replay(body):
        output = next(row for row in left if problems[row["problem_idx"]] in prompt_of(body))
        left.remove(output)
        return output["response"]

    run = evaluate(bench, serve(replay), "--benchmark", "aime", "--data", data, "--attempts", 8)
    assert (counts(run), run["results"][0]["tasks"]) == ([225, 15, 0, 0], 30)
    assert "non-standard" in run["tags"]

    # Scored as they were published, the first four attempts give the vectors' figure.
    left = [row | {"response": f"\\boxed{{{row['answer'] if row['published_correct'] else -1}}}"} for row in outputs]
    row = evaluate(bench, serve(replay), "--benchmark", "aime", "--data", data)["results"][0]
    assert [row["score"] / 100, row["se"] / 100] == pytest.approx(VECTORS["aime_real_first4_published"], abs=1e-9)


def test_aime_is_graded_by_the_last_boxed_integer(bench, serve):
    replies = {
        r"So it is \boxed{70}.": True,
        r"\boxed{\textbf{070}}": True,
        r"First \boxed{71}, but on checking, \boxed{x = 70}.": True,
        r"\boxed{70}, or rather \boxed{71}.": False,
        r"\boxed{\frac{70}{3}}": False,
        "The answer is 70.": False,
    }
    rows = [{"problem_idx": place, "problem": f"Problem <{place}>.", "answer": 70} for place in range(len(replies))]
    model = serve(lambda body: next(text for place, text in enumerate(replies) if f"<{place}>" in prompt_of(body)))
    data = write_lines(bench, "aime.jsonl", rows)
    run = evaluate(bench, model, "--benchmark", "aime", "--data", data, "--attempts", 1)
    verdicts = {int(task["id"]): task["passed"] for task in tasks_of(bench, run)}
    assert verdicts == dict(enumerate(replies.values()))


def gpqa_file(bench, count=40, **dialect):
    text = io.StringIO()
    sheet = csv.writer(text, **dialect)
    sheet.writerow(
        [
            "Record ID",
            "Incorrect Answer 1",
            "Question",
            "Correct Answer",
            "Incorrect Answer 2",
            "Incorrect Answer 3",
            "High-level domain",
        ]
    )
    for n in range(count):
        sheet.writerow(
            [
                f"rec{n}",
                "SECRET no",
                f'SECRET "question" {n},\n"\n\nof three lines',
                "SECRET yes\n",
                "nor",
                "neither",
                ["Physics", "Biology"][n % 2],
            ]
        )
    return bench.write("gpqa.csv", text.getvalue())


def right_letter(body):
    return next(line[0] for line in prompt_of(body).split("\n") if line.endswith("SECRET yes"))


def test_gpqa_is_shuffled_the_same_way_from_any_spreadsheet(bench, serve):
    model = serve(lambda body: f"Answer: A\nNo, wait.\n**Answer: ({right_letter(body)})**")
    run = evaluate(bench, model, "--benchmark", "gpqa", "--data", gpqa_file(bench))
    assert counts(run) == [40, 0, 0, 0]
    assert [(group["name"], group["tasks"]) for group in run["results"][0]["by_group"]] == [
        ("Biology", 20),
        ("Physics", 20),
    ]
    assert min(Counter(map(right_letter, model.bodies))[letter] for letter in "ABCD") >= 5
    assert any(prompt_of(body).startswith('SECRET "question" 3,\n"\n\nof three lines\n') for body in model.bodies)
    again = evaluate(
        bench, model, "--benchmark", "GPQA", "--data", gpqa_file(bench, delimiter=";", quoting=csv.QUOTE_ALL)
    )
    assert again["results"][0]["subset_sha256"] == run["results"][0]["subset_sha256"]
    for above in ("sep=,\n", "GPQA Diamond\n\n", "GPQA Diamond,,,,,,\n"):
        file = bench.write("titled.csv", above + gpqa_file(bench).read_text())
        titled = evaluate(bench, model, "--benchmark", "gpqa", "--data", file)
        assert titled["results"][0]["subset_sha256"] == run["results"][0]["subset_sha256"]


def test_gpqa_text_reaches_no_export_and_no_commit(bench, serve):
    model = serve(lambda body: Reply(prompt_of(body), status=500 if '" 1,' in prompt_of(body) else 200))
    run = evaluate(bench, model, "--benchmark", "gpqa", "--data", gpqa_file(bench, 3), status=1)
    assert "SECRET" in (bench.lab / "runs" / run["id"] / "private/gpqa.transcript.jsonl").read_text()
    for form in ("md", "csv", "json", "bundle"):
        assert "SECRET" not in bench.run("export", run["id"], "--format", form).stdout
    subprocess.run(
        "git init -q . && git add . && git grep -q gpqa && ! git grep SECRET", shell=True, cwd=bench.lab, check=True
    )


def test_downloads_ask_for_the_pinned_revision_and_check_it(bench, serve, sim):
    revision = "c94da77eb22bbd6439e62a323bec18493a421302"
    path = f"/datasets/MathArena/aime_2025/resolve/{revision}/data/train-00000-of-00001.parquet"
    hub = sim(routes={path: "x" * 14_313})
    message = bench.refusal("eval", serve(str).url, "--benchmark", "aime", env={"HF_ENDPOINT": hub.url})
    assert "does not match its checksum" in message
    assert "--data aime=FILE" in message
    assert not list(bench.home.rglob("*.parquet*"))
    assert bench.runs() == []


def test_gated_gpqa_gives_the_steps(bench, serve, sim):
    hub = sim(key="right")
    message = bench.refusal(
        "eval", serve(str).url, "--benchmark", "gpqa", env={"HF_ENDPOINT": hub.url, "HF_TOKEN": "stale"}
    )
    assert all(
        words in message
        for words in ("accept its terms", "HF_TOKEN (the one there now was refused)", "--data gpqa=FILE")
    )
    assert hub.log()[0]["authorization"] == "Bearer stale"


def test_aime_reads_parquet(bench, serve, python):
    rows = [{"problem_idx": 1, "problem": "Six times seven?", "answer": 42}]
    model = serve(lambda body: "\\boxed{042}")
    assert "cannot read" in bench.refusal(
        "eval", model.url, "--benchmark", "aime", "--data", bench.write("cut.parquet", "PAR1")
    )
    program = next(Path(bench.env["XDG_CACHE_HOME"]).glob("tokdyno/evals/environments/parquet-*/bin/python"))
    script = f"import pyarrow.parquet as p, pyarrow as a; p.write_table(a.Table.from_pylist({rows}), 'aime.parquet')"
    assert bench.spawn(program, "-c", script).wait() == 0
    runs = [
        evaluate(bench, model, "--benchmark", "aime", "--data", file)
        for file in ("aime.parquet", write_lines(bench, "aime.jsonl", rows))
    ]
    assert counts(runs[0]) == [4, 0, 0, 0]
    assert runs[0]["results"][0]["subset_sha256"] == runs[1]["results"][0]["subset_sha256"]


OWN = [
    ("exact", "New York", "Answer: **new  york**.", "Not New York"),
    ("contains", "Oslo", "It is OSLO, I think", "Bergen"),
    ("number", "1234.5", "2 loads make 1,234.50 kg", "1234.5 or 3"),
    ("boxed", "\\frac{1}{2}", "\\boxed{\\frac {1}{2}}", "\\frac{1}{2}"),
    ("choice", "b", "Answer: B", "Answer: B\nAnswer: C"),
    ("regex", r"\bcats?\b", "two cats", "scatter"),
]


def test_own_graders(bench, serve):
    rows = [
        {"prompt": reply, "answer": answer, "grader": grader} for grader, answer, *replies in OWN for reply in replies
    ]
    run = evaluate(bench, serve(prompt_of), "--benchmark", write_lines(bench, "aime.jsonl", rows))
    assert (run["results"][0]["name"], run["results"][0]["task_scores"]) == ("own-aime", [1, 0] * len(OWN))


@pytest.mark.parametrize(
    ("text", "args", "cause"),
    [
        ('{"prompt": "a", "answer": 1}\n{"prompt": "b"}', [], "own.jsonl:2: the row has no 'answer'"),
        ('{"prompt": "a", "answer": "(", "grader": "regex"}', [], "regular expression"),
        ('{"prompt": "a", "answer": "x", "grader": "exakt"}', [], "Did you mean 'exact'"),
        ('{"id": 1, "prompt": "a", "answer": 1}\n' * 2, [], "the task '1' twice"),
        ("\n", [], "holds no task"),
        ("", ["--benchmark", "gpaq"], "Did you mean 'gpqa'"),
        ("", ["--data", "aime=x.jsonl"], "Add --benchmark aime"),
        ("", ["--benchmark", "aime", "--data", "x.jsonl"], "say which benchmark"),
    ],
)
def test_bad_tasks_are_refused_before_the_model_is_asked(bench, serve, text, args, cause):
    assert cause in bench.refusal("eval", serve(str).url, "--benchmark", bench.write("own.jsonl", text), *args)
    assert bench.runs() == []


def test_stored_answers_are_regraded_without_the_model(bench, serve):
    model = serve(lambda body: "Answer: 2")
    first = evaluate(bench, model, "--benchmark", sums(bench))
    model.close()
    stored = bench.lab / "runs" / first["id"] / "private/sums.answers.jsonl"
    stored.write_text(stored.read_text().replace('"passed":false', '"passed":true'))
    assert "--data sums=FILE" in bench.refusal("eval", "--regrade", first["id"])
    assert "not those that the run answered" in bench.refusal(
        "eval", "--regrade", first["id"], "--data", sums(bench, 2)
    )
    second = bench.json("eval", "--regrade", first["id"], "--data", sums(bench))
    assert second["settings"]["regraded_from"] == first["id"] != second["id"]
    assert second["results"] == first["results"]
    assert tasks_of(bench, second) == tasks_of(bench, first)


def scored_run(bench, name, config, only=None, mode="native", **fields):
    rows = []
    for key, digits in VECTORS["configs"][config]["correct_per_task"].items():
        scores = [int(digit) / VECTORS["attempts"][key] for digit in digits]
        if not only or key in only:
            rows.append({"name": ROWS.get(key, key), "task_scores": scores, "mode": mode if key == "bfcl" else None})
            rows[-1]["issues_per_night"] = 40 * sum(scores) / len(scores) if key == "swe" else None
    number = len(list(bench.lab.glob("runs/*")))
    run = {"id": f"20270102-{number:09}-abcdef", "kind": "eval", "protocol": "eval/1", "results": rows}
    run |= {"config_hash": name, "engine_build": "b1", "machine": "m", "launch": {"config": name}}
    return write_run(bench, run | fields)


def test_only_configs_with_all_six_benchmarks_are_ranked(bench):
    quick = ["lcb", "bfcl", "gpqa", "aime"]
    for config in "EDCB":
        scored_run(bench, config, config)
    scored_run(bench, "A", "E", only=quick)
    scored_run(bench, "A", "A", only=quick)
    scored_run(bench, "A", "A", only=["swe", "tb"])
    scored_run(bench, "A", "E", status="invalid")
    scored_run(bench, "A", "E", throttled=True)
    scored_run(bench, "A", "E", results=[{"name": "aime", "task_scores": [0], "departures": ["1 of 30 tasks"]}])
    scored_run(bench, "quick", "B", only=quick)
    scored_run(bench, "two-builds", "C", only=quick)
    scored_run(bench, "two-builds", "C", only=["swe", "tb"], engine_build="b2")
    scored_run(bench, "hot", "A", throttled=True)
    scored_run(bench, "elsewhere", "E", machine="n")
    cards = bench.json("rank")
    apart = [("quick", None), ("two-builds", None), ("hot", None), ("elsewhere", "1")]
    assert [(card["name"], card["rank"]) for card in cards] == [*VECTORS["ranks"].items(), *apart]
    assert cards[0]["coding_work_score"]["score"] == pytest.approx(57.977, abs=1e-3)
    assert "58.0 ± 3.1" in bench.run("rank").stdout


def test_compare_pairs_tasks_and_keeps_modes_apart(bench):
    scored_run(bench, "third", "C")
    scored_run(bench, "first", "A", only=["lcb", "bfcl", "gpqa", "aime"])
    scored_run(bench, "first", "A", only=["swe", "tb"])
    scored_run(bench, "prompted", "A", mode="prompting")
    comparison = bench.json("compare", "third", "first", "prompted")
    lines = {line["name"]: line["differences"] for line in comparison["scores"]}
    total = lines["coding_work_score"][1]
    assert [total["difference"], total["se"]] == pytest.approx([7.164, 2.873], abs=1e-3)
    assert (lines["bfcl"][2], lines["quick_score"][2], lines["gpqa"][2]["only_b"]) == (None, None, 29)
    assert any("different modes" in note for note in comparison["notes"])
    assert "+7.2 ± 2.9" in bench.run("compare", "third", "first").stdout


def test_run_does_the_quick_tier_as_far_as_it_can(bench, sim):
    aime = write_lines(bench, "aime.jsonl", [{"problem": "Six times seven?", "answer": 42}])
    bench.settings(f'[data]\naime = "{aime}"\n')
    broken = bench.write("bin/bwrap", "#!/bin/sh\necho 'No permissions' >&2; exit 1", executable=True)
    config = bench.scripted_config(
        script={"rules": [{"if": "seven", "tokens": 1, "word": "\\boxed{42}"}]}, benchmarks=["chat", "eval"]
    )
    env = {"HF_ENDPOINT": sim(key="k").url, "PATH": f"{broken.parent}:{bench.env['PATH']}"}
    done = bench.run("run", config, "--quick", "--json", env=env, status=1)
    chat, run = json.loads(done.stdout)
    assert (counts(run), run["settings"]["speeds"]["run"]) == ([4, 0, 0, 0], chat["id"])
    assert "GPQA is gated" in done.stderr
    assert done.stderr.count("the sandbox does not work here: No permissions") == 2


def test_the_summary_shows_solved_wrong_and_out_of_budget_apart(bench, serve):
    model = serve(lambda body: Reply("Answer: 2", tokens=99_999 if "2" in prompt_of(body) else 500))
    out = bench.run(
        "eval", model.url, "--speed-run", speed_run(bench), "--benchmark", sums(bench, 9), "--limit", 3
    ).stdout
    assert ["sums", "33.3", "±", "33.3", "3", "1", "1", "1"] in [line.split()[:8] for line in out.splitlines()]
    assert all(words in out for words in ("Out of budget", "Score if given", "3 of 9 tasks", "never ranked"))
