"""What else ran on the machine, and what a run does about it.

Tests of the CPU use the real kernel's counters. Each holds however busy this machine is already, so none of them
expects a quiet one: bench/witnesses.py counts the false alarms there. Tests of repeating use the scripted GPU.
"""

import json
import os
import sys
import time
from pathlib import Path

import pytest
from harness import MIB, call, check, failed_checks, free_port, wait_until

GIB = 1024 * MIB
CORE = str(min(os.sched_getaffinity(0)))
ONE_CORE = ["taskset", "-c", CORE]


@pytest.fixture(autouse=True)
def real_counters(bench):
    del bench.env["TOKDYNO_PROCFS"]


def hog(bench):
    program = bench.write("cpu-hog", "#!/bin/sh\nwhile :; do :; done", executable=True)
    return bench.spawn(*ONE_CORE, program)


def busy_engine(bench):
    url = f"http://127.0.0.1:{(port := free_port())}"
    bench.spawn(*ONE_CORE, sys.executable, Path(__file__).with_name("busy_engine.py"), port)
    wait_until(lambda: call(url + "/v1/models"))
    return url


def sent_again(bench, run):
    return [request for request in bench.requests(run) if request["sent_again"]]


def test_a_lasting_hog_voids_the_run_and_only_the_terminal_names_it(bench):
    url = busy_engine(bench)
    hog(bench)
    done = bench.run("chat", url, "--quick", status=1)
    (run,) = bench.runs()
    assert "quiet_machine" in failed_checks(run)
    assert "other processes took its CPU cores" in check(run, "quiet_machine")["detail"]
    assert 3 <= len(sent_again(bench, run)) <= 11
    assert "INVALID" in done.stdout and "Decode, tok/s" in done.stdout
    assert "The busiest is" in done.stderr and "(process " in done.stderr
    assert "(process " not in json.dumps(run) + json.dumps(bench.requests(run))
    bench.run("verify")


def test_ab_only_warns_and_load_never_sends_again(bench):
    url = busy_engine(bench)
    hog(bench)
    bench.start("ab", url, url, "--max-tokens", 32, "--precision", 100).communicate()
    load = bench.json("load", url, "--concurrency", 1, "--requests", 3, "--max-tokens", 40, status=1)
    ab = bench.runs()[0]
    assert check(ab, "a_quiet_machine")["result"] == "warn"
    assert "quiet_machine" in failed_checks(load)
    assert sent_again(bench, ab) == sent_again(bench, load) == []


def test_a_hog_is_no_fault_where_the_engine_needs_no_cpu(bench, sim):
    server = sim(gap_ms=10)
    os.sched_setaffinity(server.process.pid, {int(CORE)})
    hog(bench)
    run = bench.chat(server.url)
    assert check(run, "quiet_machine")["result"] == "pass"
    assert max(request["machine"]["others_cpu_ns"] for request in bench.requests(run)) > 100e6


def test_llama_benchs_tests_are_watched_and_run_again(bench, model):
    hog(bench)
    config = bench.config(model=model, settings={"threads": 1, "gpu_layers": 0, "context": 1024})
    ladder = ["depth", config, "--via", "llama-bench", "--depths", 0, "--repeat", 3, "--pause", 0]
    run = bench.json(*ladder, status=1, preexec_fn=lambda: os.sched_setaffinity(0, {int(CORE)}))
    assert failed_checks(run) == ["quiet_machine"]
    assert [row["name"] for row in run["results"]] == ["pp512", "tg128"]
    tests = [json.loads(line) for line in (bench.lab / "runs" / run["id"] / "tests.jsonl").read_text().splitlines()]
    assert sum(test["sent_again"] for test in tests) >= 3
    bench.run("verify")


@pytest.fixture
def on_gpu(bench, sim, gpus):
    """A server on the scripted GPU, and a function that has this test's process take a share of that GPU."""
    server = sim(gap_ms=8)

    def share(percent):
        gpus.set(work=f"{server.process.pid} {100 - percent}\n{os.getpid()} {percent}")

    gpus.add(compute=f"{server.process.pid} {GIB}\n{os.getpid()} {GIB}")
    share(0)
    return server, share


@pytest.mark.parametrize(
    "command",
    [
        ["chat", "--quick"],
        ["depth", "--depths", "0,256", "--repeat", 2, "--pause", 0],
        ["load", "--agent", "--turns", 3],
    ],
    ids=["chat", "depth", "agent"],
)
def test_after_a_burst_on_the_gpu_the_request_is_sent_again_and_finds_no_cache(bench, on_gpu, command):
    server, share = on_gpu
    share(50)
    child = bench.start(command[0], server.url, *command[1:], "--json")
    while "Measuring that again" not in (line := child.stderr.readline()):
        assert line
    share(0)
    run = json.loads(child.communicate()[0])
    assert f"(process {os.getpid()})" in line and "worked on its GPU" in line
    assert (run["status"], check(run, "quiet_machine")["result"]) == ("valid", "pass")
    (first,) = sent_again(bench, run)
    second = bench.requests(run)[bench.requests(run).index(first) + 1]
    assert second["row"] == first["row"]
    assert second["server"]["cached_tokens"] <= first["server"]["cached_tokens"] + 1


def test_a_desktops_share_of_the_gpu_is_no_fault(bench, on_gpu):
    server, share = on_gpu
    share(4)
    assert check(bench.chat(server.url), "quiet_machine")["result"] == "pass"


def test_where_the_driver_only_lists_processes_a_new_one_counts(bench, sim, gpus):
    server = sim(gap_ms=8)
    gpus.add(compute=f"{server.process.pid} {GIB}\n1 {GIB}", busy=0)
    assert check(bench.chat(server.url), "quiet_machine")["result"] == "unknown"
    child = bench.start("chat", server.url, "--quick", "--max-tokens", 100, "--json")
    seen = len(server.bodies())
    wait_until(lambda: len(server.bodies()) >= seen + 3)
    gpus.set(compute=f"{server.process.pid} {GIB}\n{os.getpid()} {GIB}")
    assert failed_checks(json.loads(child.communicate()[0])) == ["quiet_machine"]


def test_a_sensor_that_hangs_leaves_its_figures_unknown_and_the_run_ends(bench, on_gpu, gpus):
    server, _ = on_gpu
    child = bench.start("chat", server.url, "--quick", "--json")
    wait_until(lambda: len(server.bodies()) >= 4)
    gpus.set(hung=1)
    began = time.monotonic()
    run = json.loads(child.communicate(timeout=60)[0])
    assert time.monotonic() - began < 30
    assert (run["status"], run["throttled"], run["telemetry"]["peak_vram_bytes"]) == ("valid", None, None)
    assert run["results"][1]["decode_tok_s"] and run["results"][1]["power_w"] is None
