"""The chat benchmark, against the scripted server."""

import json
import os
import pty
import signal
import statistics
import time

import pytest
from harness import alive, check, failed_checks, names, wait_until


def test_the_standard_protocol(bench, sim):
    server = sim(models=["qwen3:4b"], tokens=40)
    run = bench.json("chat", server.url)
    assert (run["status"], run["protocol"], run["departures"]) == ("valid", "chat/1", [])
    assert (run["format"], run["config_hash"], run["throttled"]) == (1, None, None)
    assert names(run) == ["default", "greedy"]
    assert bench.runs() == [run]

    bodies = [body for body in server.bodies() if body["max_tokens"] == 1024]
    assert [body["temperature"] for body in bodies] == [1] * 16 + [0] * 8
    assert all((body["top_p"], body["top_k"]) == (0.95, 20) for body in bodies[:16])
    for body in bodies:
        assert (body["min_p"], body["presence_penalty"], body["repetition_penalty"]) == (0, 0, 1)
        assert (body["model"], body["chat_template_kwargs"]["enable_thinking"]) == ("qwen3:4b", False)
    assert len({body["messages"][0]["content"][:8] for body in bodies}) == 24
    for row in run["results"]:
        assert (row["requests"], row["ok"], len(row["by_kind"])) == (8, 8, 8)
        assert row["power_w"] is None and row["tokens_per_joule"] is None
    assert "no GPU" in run["unknown"]["power_w"]


@pytest.mark.parametrize("script", [{}, {"tokens_per_chunk": 4, "first_chunk_tokens": 1}, {"tokens_per_chunk": 8}])
def test_figures_match_the_servers_own_log(bench, sim, script):
    server = sim(ttft_ms=30, gap_ms=4, **script)
    first = script.get("first_chunk_tokens", script.get("tokens_per_chunk", 1))

    def errors():
        greedy = bench.chat(server.url)["results"][1]
        truth = [entry for entry in server.log() if entry["tokens"]][-3:]
        ttft = statistics.median(entry["ttft_ns"] for entry in truth) / 1e6
        tpot = statistics.median(entry["decode_ns"] / (40 - first) for entry in truth) / 1e6
        return abs(greedy["ttft_ms"]["median"] / ttft - 1), abs(greedy["tpot_ms"]["median"] / tpot - 1)

    # One chunk too late is 13% of the first wait, and one token too many is 2.6% of the time per token. Such a slip
    # spoils every try, and a busy machine only some.
    assert any(ttft < 0.03 and tpot < 0.005 for ttft, tpot in (errors() for _ in range(5)))


def test_departures_get_a_protocol_of_their_own(bench, sim):
    server = sim()
    prompts = bench.write("mine.txt", "a secret plan\nanother one\n")
    extra = '{"seed": 7, "top_k": null}'
    run = bench.json("chat", server.url, "--prompts", prompts, "--max-tokens", 40, "--repeat", 3, "--extra-body", extra)
    assert run["protocol"].startswith("chat/1+") and run["protocol"] != bench.chat(server.url)["protocol"]
    assert "non-standard" in run["tags"]
    row = run["results"][0]
    assert (row["requests"], len(row["rounds_tok_s"])) == (6, 3)
    assert row["decode_interval"]["low"] < row["decode_tok_s"] < row["decode_interval"]["high"]
    assert server.bodies()[0]["seed"] == 7 and "top_k" not in server.bodies()[0]
    folder = bench.lab / "runs" / run["id"]
    assert "secret plan" in (folder / "private/transcript.jsonl").read_text()
    assert not any("secret plan" in path.read_text() for path in folder.iterdir() if path.is_file())


def test_quick_asks_for_few_enough_tokens_for_two_minutes_at_4_tok_s(bench, sim):
    server = sim(cache="none")
    done = bench.run("chat", server.url, "--quick")
    assert sum(body["max_tokens"] for body in server.bodies()) / 4 < 70
    assert "Provisional speed" in done.stderr


@pytest.mark.parametrize(
    ("script", "name"),
    [
        ({"usage": False}, "token_counts"),
        ({"cache_ignores_opening": True}, "cold_cache"),
        ({"cache_ignores_opening": True, "cache": "silent", "prompt_ms_per_token": 2}, "cold_cache"),
        ({"prompt_tokens": 12}, "prompt_intact"),
        ({"tokens": 90}, "cap_obeyed"),
        ({"tokens": 8}, "answer_length"),
        ({"tokens_per_chunk": 1000}, "streamed"),
        ({"rules": [{"if": "heat pump", "fault": "error"}]}, "requests_ok"),
    ],
)
def test_each_check_can_fail_the_run(bench, sim, script, name):
    run = bench.chat(sim(**script).url, status=1)
    assert (run["status"], failed_checks(run)) == ("invalid", [name])
    assert "tok/s" not in bench.run("list").stdout


def test_thinking_that_stays_on_is_turned_down_and_labelled(bench, sim):
    server = sim(thinking_tokens=10)
    run = bench.chat(server.url)
    assert check(run, "thinking_off")["result"] == "warn"
    assert server.bodies()[-1]["reasoning_effort"] == "low"
    assert "thinking" in bench.run("list").stdout


def test_garbage_is_shown(bench, sim):
    assert "GGGGGGGG" in check(bench.chat(sim(word="GG").url), "sound_text")["detail"]


def test_a_field_that_a_strict_server_refuses_is_dropped_and_noted(bench, sim):
    refusal = {"if": "top_k", "status": 400, "body": '{"error": {"message": "Unrecognized argument: top_k"}}'}
    run = bench.chat(sim(rules=[refusal]).url)
    assert "the server refused top_k" in run["departures"]


def test_our_own_stall_is_not_blamed_on_the_server(bench, sim):
    server = sim(ttft_ms=200, gap_ms=5)
    child = bench.start("chat", server.url, "--quick", "--json")
    wait_until(lambda: len(server.bodies()) >= 3)
    for _ in range(4):
        time.sleep(0.1)
        child.send_signal(signal.SIGSTOP)
        time.sleep(0.6)
        child.send_signal(signal.SIGCONT)
    run = json.loads(child.communicate()[0])
    assert "client_lag" in failed_checks(run)


def test_ctrl_c_keeps_the_finished_requests_and_stops_the_engine(bench):
    child = bench.start("chat", bench.scripted_config(script={"gap_ms": 10}), "--quick")
    next(line for line in child.stderr if line.startswith("Greedy"))
    child.send_signal(signal.SIGINT)
    assert "INTERRUPTED" in child.communicate()[0] and child.returncode == 130
    (run,) = bench.runs()
    assert (run["status"], run["results"][0]["ok"]) == ("interrupted", 3)
    assert not alive(bench.engine_pids()[0])


def test_max_time_keeps_what_it_has(bench, sim):
    run = bench.json("chat", sim(gap_ms=5).url, "--max-tokens", 40, "--warmup", 0, "--max-time", 1.5, status=130)
    assert "--max-time" in run["interrupted_by"] and 0 < run["results"][0]["ok"] < 8


@pytest.mark.parametrize("colour", [True, False])
def test_a_terminal_gets_progress_and_colour_and_a_pipe_neither(bench, sim, colour):
    server = sim(gap_ms=3)
    screen, terminal = pty.openpty()
    env = {"TERM": "xterm"} | ({} if colour else {"NO_COLOR": "1"})
    child = bench.start("chat", server.url, "--quick", stdout=terminal, stderr=terminal, env=env)
    assert child.wait() == 0
    shown = b""
    while b"Saved as run" not in shown:
        shown += os.read(screen, 65536)
    assert b" left" in shown and (b"\x1b[1;32mVALID" in shown) == colour
    piped = bench.run("show")
    assert "\x1b" not in piped.stdout + piped.stderr and "cold_cache" in piped.stdout


def test_list_and_show(bench, sim):
    run = bench.chat(sim().url)
    bench.write("lab/runs/broken/run.json", "{")
    listing = bench.run("list")
    assert run["id"] in listing.stdout and "run broken cannot be read" in listing.stderr
    assert bench.json("list") == [run] == [bench.json("show", run["id"][-6:])]
    assert "has no run" in bench.refusal("show", "../lab")


def test_the_lab_is_the_nearest_one_above(bench, sim):
    del bench.env["TOKDYNO_LAB"]
    url = sim().url
    assert (bench.home / ".local/share/tokdyno/runs" / bench.chat(url)["id"]).is_dir()
    bench.write("tokdyno.toml", "")
    assert (bench.folder / "runs" / bench.chat(url)["id"]).is_dir()


def test_calibrate_compares_every_request(bench):
    result = bench.json("calibrate", "--streams", 4)
    assert result["requests"] == 16 and result["ttft_error_ms"]["max"] > 0
