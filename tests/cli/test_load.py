import json
import resource
import signal
import time

import pytest
from harness import check, names, wait_until

BRIEF = ["--max-tokens", 40, "--prompt-tokens", 50]


def test_levels(bench, sim):
    server = sim(ttft_ms=20, gap_ms=2)
    run = bench.json("load", server.url, "--concurrency", "64,1", "--requests", 64, "--max-tokens", 32)
    assert names(run) == ["c1", "c64"]
    one, many = run["results"]
    assert (one["peak_concurrency"], many["peak_concurrency"], many["ok"], many["errors"]) == (1, 64, 64, 0)
    # Back to back, the total can be no faster than one stream.
    assert one["total_tok_s"] <= one["e2e_tok_s"] and many["total_tok_s"] > 5 * one["total_tok_s"]
    assert many["ttft_ms"]["p90"] and many["ttft_ms"]["p95"] is None
    assert one["prompt_tokens"] == pytest.approx(64 * 256, rel=0.1)
    assert len({body["messages"][0]["content"] for body in server.bodies()[-128:]}) == 128


def test_the_highest_level_within_the_goal(bench, sim):
    # Six requests come before the first level.
    server = sim(rules=[{"from": 6 + 8, "ttft_ms": 700}])
    run = bench.json("load", server.url, "--concurrency", "1,2,4", "--requests", 4, "--goal-ttft", 500, *BRIEF)
    assert [row["meets_goal"] for row in run["results"]] == [True, True, False]
    assert run["findings"]["highest_level_in_goal"] == "c2"


def test_an_open_loop_does_not_wait_for_answers(bench, sim):
    run = bench.json("load", sim(ttft_ms=1500).url, "--rate", 50, "--requests", 10, "--warmup", 0, *BRIEF)
    (row,) = run["results"]
    assert (row["name"], row["peak_concurrency"]) == ("r50", 10)
    plan = sorted(r["planned_ns"] for r in bench.requests(run) if r["row"] == "r50")
    assert plan[-1] - plan[0] == 180_000_000


def test_an_open_loop_counts_from_the_plan_and_owns_up_to_its_own_lateness(bench, sim):
    server = sim()
    child = bench.start("load", server.url, "--rate", 20, "--requests", 30, *BRIEF, "--json")
    wait_until(lambda: len(server.bodies()) >= 9)
    child.send_signal(signal.SIGSTOP)
    time.sleep(0.8)
    child.send_signal(signal.SIGCONT)
    run = json.loads(child.communicate()[0])
    assert run["results"][0]["ttft_ms"]["max"] > 500
    assert "bottleneck" in check(run, "client_load")["detail"]


@pytest.mark.parametrize("launched", [False, True])
def test_a_server_that_dies_spoils_only_that_level(bench, sim, launched):
    script = {"rules": [{"from": 6 + 4, "fault": "die"}]}
    target = bench.scripted_config(script=script) if launched else sim(**script).url
    done = bench.run("load", target, "--concurrency", "1,4", "--requests", 4, *BRIEF, "--json", status=1)
    run = json.loads(done.stdout)
    assert [(row["valid"], row["ok"]) for row in run["results"]] == [(True, 4), (False, 0)]
    assert run["results"][1]["total_tok_s"] is None and run["status"] == "valid"
    assert "Level c4 failed" in done.stderr and "(c1)" in bench.run("list").stdout


def test_too_few_file_descriptors(bench, sim):
    server = sim()
    few = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (20, 64))}
    done = bench.run("load", server.url, "--concurrency", "24,100", *BRIEF, status=1, **few)
    assert "ulimit -n" in done.stderr
    assert [row["ok"] for row in bench.runs()[0]["results"]] == [96, 0]
    assert "ulimit -n" in bench.refusal("load", server.url, "--concurrency", 100, **few)


def test_a_stalled_level_ends_after_one_timeout(bench, sim):
    server = sim(rules=[{"from": 6, "fault": "stall"}])
    run = bench.json("load", server.url, "--concurrency", 2, "--requests", 1000, "--timeout", 0.3, *BRIEF, status=1)
    assert (run["status"], run["results"][0]["requests"]) == ("invalid", 2)


def test_an_agent_session_reuses_its_prompt(bench, sim):
    server = sim()
    run = bench.json("load", server.url, "--agent", "--turns", 4, "--max-tokens", 40)
    assert names(run) == ["turn1", "turn2", "turn3", "turn4"] and check(run, "reuse")["result"] == "pass"
    for before, turn in zip(run["results"], run["results"][1:], strict=False):
        assert turn["cached_tokens"] >= before["prompt_tokens"] - 1
    assert [m["role"] for m in server.bodies()[-1]["messages"]] == ["system", *["user", "assistant"] * 3, "user"]


def test_a_model_that_rereads_every_turn_is_shown(bench, sim):
    run = bench.json("load", sim(cached_tokens=0).url, "--agent", "--turns", 3, "--max-tokens", 40)
    assert check(run, "reuse")["result"] == "warn" and run["results"][2]["reused_percent"] == 0
    run = bench.json("load", sim(cache="silent").url, "--agent", "--turns", 3, "--max-tokens", 40)
    assert run["results"][2]["reused_percent"] is None and run["results"][2]["wait_ms"] > 0


def test_an_agent_session_at_the_end_of_the_context(bench, sim):
    full = {"if": "part_3.py", "status": 400, "body": '{"error": "maximum context length is 3000 tokens"}'}
    assert names(bench.json("load", sim(rules=[full]).url, "--agent", "--max-tokens", 40)) == ["turn1", "turn2"]
    run = bench.json(
        "load", sim(rules=[{"if": "part_2.py", "prompt_tokens": 1700}]).url, "--agent", "--max-tokens", 40, status=1
    )
    assert check(run, "prompt_intact")["result"] == "fail" and run["results"][-1]["wait_ms"] is None


def test_an_interrupted_level_has_no_figure_for_our_cpu(bench, sim):
    run = bench.json("load", sim().url, "--concurrency", 2, "--requests", 9999, "--max-time", 2, *BRIEF, status=130)
    (row,) = run["results"]
    assert row["ok"] > 0 and not row["valid"] and row["client_cpu_percent"] is None
