"""Allowances, speeds, faults and long runs."""

import json
import signal
import threading
import time
import urllib.error
import urllib.request

import pytest
from harness import HTTP, call, check, failed_checks, wait_until
from models import SPEED_RUN, Reply, asked_number, counts, doubler, evaluate, speed_run, sums, tasks_of

QUICK_LADDER = ("--depths", "0,1k", "--repeat", "1", "--pause", "0")


def test_an_answer_is_wrong_one_token_past_its_allowance(bench, serve):
    # A prompt of 1,000 tokens gets 11,819. The server counts it only afterwards.
    lengths = [11_819, 11_820, 50_000, 390]
    model = serve(lambda body: Reply(doubler(body), lengths[asked_number(body)], prompt=1000, cached=999))
    run = evaluate(bench, model, "--benchmark", sums(bench, 4))
    row = run["results"][0]
    assert (run["kind"], run["status"], row["name"], row["tasks"], row["score"]) == ("eval", "valid", "sums", 4, 50)
    assert counts(run) == [2, 0, 2, 0]
    assert row["se"] == pytest.approx(100 * (1 / 3) ** 0.5 / 2)
    # 390 tokens take 9.87 s, after 0.85 s of reading.
    assert {point["seconds"]: point["score"] for point in row["by_time"] if point["seconds"] in (10, 15, 240, 300)} == {
        10: 0,
        15: 25,
        240: 25,
        300: 50,
    }
    assert all(set(body) == {"model", "messages", "max_tokens", "stream", "stream_options"} for body in model.bodies)
    assert 11_819 <= model.bodies[0]["max_tokens"] <= 12_000
    assert bench.json("verify", run["id"])[0]["ok"]


def test_only_the_final_answer_is_graded(bench, serve):
    replies = [Reply("", thinking="Answer: 0"), Reply("<think>Answer: 2"), Reply("<think>Answer: 9</think>It is 4")]
    run = evaluate(bench, serve(lambda body: replies[asked_number(body)]), "--benchmark", sums(bench))
    assert run["results"][0]["task_scores"] == [0, 0, 1]


def test_a_prompt_that_takes_the_whole_time_is_never_sent(bench, serve):
    model = serve(doubler)
    assert counts(evaluate(bench, model, "--benchmark", sums(bench), "--task-time", 0.01)) == [0, 0, 3, 0]
    assert model.bodies == []


def test_a_strict_server_is_asked_again_within_its_context(bench, serve):
    def strict(body):
        prompt = [500, 5000][asked_number(body)]
        too_long = prompt + body["max_tokens"] > 4096
        return Reply("maximum context length is 4096", status=400) if too_long else Reply(doubler(body), prompt=prompt)

    model = serve(strict, context=4096)
    run = evaluate(bench, model, "--benchmark", sums(bench, 2))
    assert counts(run) == [1, 0, 1, 0]
    assert model.bodies[2]["max_tokens"] == 3596
    assert check(run, "context")["result"] == "warn"


@pytest.mark.parametrize(
    "fault", [Reply("out of memory", status=500), Reply("Answer: 7", cut=True), Reply("context canceled", status=400)]
)
def test_a_fault_is_retried_and_never_scored(bench, serve, fault):
    faults = {1: 1, 2: 3}

    def flaky(body):
        faults[asked_number(body)] = faults.get(asked_number(body), 0) - 1
        return fault if faults[asked_number(body)] >= 0 else doubler(body)

    model = serve(flaky)
    run = evaluate(bench, model, "--benchmark", sums(bench), status=1)
    assert (counts(run), failed_checks(run)) == ([2, 0, 0, 1], ["all_scored"])
    assert run["results"][0]["task_scores"] == [1, 1, None]
    model.bodies.clear()
    assert counts(evaluate(bench, model, "--benchmark", sums(bench))) == [3, 0, 0, 0]
    assert [asked_number(body) for body in model.bodies] == [2]


def test_the_models_own_failures_get_no_second_try(bench, serve):
    replies = [Reply("Failed to parse input at pos 7", status=500), Reply("la " * 31, cut=True), Reply("")]
    model = serve(lambda body: replies[asked_number(body)])
    assert counts(evaluate(bench, model, "--benchmark", sums(bench))) == [0, 2, 1, 0]
    assert len(model.bodies) == 3


def test_a_server_that_always_fails_ends_the_run_early(bench, serve):
    model = serve(lambda body: Reply("broken", status=500))
    run = evaluate(bench, model, "--benchmark", sums(bench, 50), status=1)
    assert (run["results"][0]["score"], len(model.bodies)) == (None, 9)
    assert "completed" in failed_checks(run)


def test_lasting_faults_do_not_bar_the_way_to_the_other_tasks(bench, serve):
    model = serve(lambda body: Reply("broken", status=500) if asked_number(body) < 3 else doubler(body))
    assert counts(evaluate(bench, model, "--benchmark", sums(bench, 5), status=1)) == [0, 0, 0, 3]
    assert counts(evaluate(bench, model, "--benchmark", sums(bench, 5), status=1)) == [2, 0, 0, 3]


def test_a_server_that_comes_back_changed_ends_the_run(bench, serve):
    def restart(body):
        model.routes["/props"]["default_generation_settings"]["n_ctx"] = 256
        return Reply(cut=True)

    model = serve(restart, slots=1)
    run = evaluate(bench, model, "--benchmark", sums(bench), status=1)
    assert ("another version, context or sampling" in check(run, "completed")["detail"], run["server"]["context"]) == (
        True,
        32768,
    )


def test_unfinished_work_keeps_its_speeds_to_itself(bench, sim):
    url = sim(rules=[{"if": "Double", "tokens": 1}, {"if": "Double 2", "status": 500, "body": "{}"}]).url

    def speeds(count, *args, **how):
        return bench.json("eval", url, "--benchmark", sums(bench, count), *args, *QUICK_LADDER, **how)["settings"][
            "speeds"
        ]

    unfinished = speeds(3, status=1)
    assert speeds(1, "--fresh")["run"] != unfinished["run"]
    assert speeds(3, status=1) == unfinished


def test_an_engine_that_dies_is_started_again(bench):
    config = bench.scripted_config(script={"tokens": 6, "word": " 4", "rules": [{"from": 3, "fault": "die"}]})
    run = evaluate(bench, config, "--benchmark", sums(bench))
    assert counts(run) == [1, 2, 0, 0]
    assert len(bench.engine_pids()) == 2
    assert check(run, "retries")["result"] == "warn"


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_run_resumes_with_the_same_tasks_and_score(bench, serve, stop):
    def mixed(body):
        if len(model.bodies) == 25 and not release.is_set():
            release.wait(20)
        number = asked_number(body)
        return Reply(doubler(body) if number % 3 else "No.", tokens=20_000 if number % 7 == 0 else 50)

    release = threading.Event()
    model = serve(mixed)
    args = ("--benchmark", sums(bench, 20), "--attempts", 2)
    child = bench.start("eval", model.url, "--speed-run", speed_run(bench), *args)
    wait_until(lambda: len(model.bodies) == 25)
    child.send_signal(stop)
    assert child.wait() == (130 if stop == signal.SIGINT else -9)
    release.set()
    with next(bench.lab.glob(".work/evals/*/*.answers.jsonl")).open("a") as torn:
        torn.write('{"record":{"benchm')

    resumed = evaluate(bench, model, *args)
    assert len(model.bodies) == 41  # only the one in flight is asked again
    whole = evaluate(bench, model, *args)
    assert len(model.bodies) == 81
    for key in ("score", "se", "task_scores", "subset_sha256", "by_time", "solved", "out_of_budget"):
        assert resumed["results"][0][key] == whole["results"][0][key]
    assert len(tasks_of(bench, resumed)) == 40


def test_max_time_keeps_what_is_done_and_fresh_drops_it(bench, serve):
    model = serve(lambda body: time.sleep(0.1) or doubler(body))
    run = evaluate(bench, model, "--benchmark", sums(bench, 100), "--max-time", 1, status=130)
    assert run["status"] == "interrupted"
    assert 0 < run["results"][0]["solved"] < 100
    model.answer = doubler
    model.bodies.clear()
    evaluate(bench, model, "--benchmark", sums(bench, 100), "--fresh")
    assert len(model.bodies) == 100


@pytest.mark.parametrize(("seconds", "most"), [(300, 1), (80, 2), (10, 4)])
def test_slots_are_used_only_while_the_allowances_fit_the_cache(bench, serve, seconds, most):
    running, peaks = [], []

    def slow(body):
        running.append(1)
        peaks.append(len(running))
        time.sleep(0.2)
        running.pop()
        return doubler(body)

    run = evaluate(bench, serve(slow, context=8192, slots=4), "--benchmark", sums(bench, 6), "--task-time", seconds)
    assert (counts(run), max(peaks)) == ([6, 0, 0, 0], most)


def test_a_url_is_measured_first(bench, sim):
    run = bench.json("eval", sim(gap_ms=2).url, "--benchmark", sums(bench, 1), "--task-time", 0.2, *QUICK_LADDER)
    ladder = next(stored for stored in bench.runs() if stored["kind"] == "depth")
    assert run["settings"]["speeds"]["run"] == ladder["id"]
    assert [point["tok_s"] for point in run["settings"]["speeds"]["generation"]] == [
        row["tok_s"] for row in ladder["results"][1::2]
    ]
    assert counts(run) == [0, 0, 1, 0]


def test_a_config_takes_its_own_best_speed_run(bench):
    config = bench.scripted_config(script={"rules": [{"if": "Double", "tokens": 3}]})
    other = bench.scripted_config("other", script={"gap_ms": 2})
    args = ("eval", config, "--benchmark", sums(bench, 1), *QUICK_LADDER)
    chat = bench.chat(config)
    bench.json("depth", other, *QUICK_LADDER)
    assert bench.json(*args)["settings"]["speeds"]["run"] == chat["id"]
    ladder = bench.json("depth", config, *QUICK_LADDER)
    bench.chat(config)
    assert bench.json(*args)["settings"]["speeds"]["run"] == ladder["id"]


def test_throttled_speeds_are_measured_again_and_then_tagged(bench, gpus):
    gpus.add(reasons=0x40, celsius=70)
    bench.settings("[clean_start]\nsettle_s = 0.1\n")
    script = {"gap_ms": 3, "rules": [{"if": "Double", "tokens": 3}]}
    config = bench.scripted_config(script=script)
    first = bench.json("depth", config, *QUICK_LADDER)
    assert first["throttled"]
    run = bench.json("eval", config, "--benchmark", sums(bench, 1), *QUICK_LADDER)
    assert run["settings"]["speeds"]["run"] != first["id"]
    assert (run["status"], run["throttled"], "throttled" in run["tags"]) == ("valid", True, True)


def test_an_invalid_speed_run_is_refused(bench, serve):
    speed_run(bench, status="invalid")
    assert "valid depth or chat run" in bench.refusal(
        "eval", serve(doubler).url, "--benchmark", sums(bench), "--speed-run", SPEED_RUN
    )


def post(url, body, timeout=10):
    try:
        with HTTP.open(urllib.request.Request(url, json.dumps(body).encode()), timeout=timeout) as reply:
            return reply.status, reply.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


def test_the_proxy_keeps_one_ledger_for_each_task(bench, serve):
    steps = [Reply("a", 4000, "hmm", prompt=3000), Reply("b", 5000, prompt=7500, cached=7000)]
    steps += [Reply("c", 2000, prompt=13_000, cached=7500), Reply(calls=[("f", {"x": 1})])]
    model = serve(lambda body: steps[len(model.bodies) - 1])
    meter = bench.start("meter", model.url, "--speed-run", speed_run(bench))
    url = meter.stdout.readline().strip()
    ask = {"messages": [{"role": "user", "content": "Hi"}], "temperature": 2, "seed": 1, "stop": "x", "n": 3}
    ask |= {"max_tokens": 5, "model": "other", "chat_template_kwargs": {"enable_thinking": False}, "tools": []}

    replies = [post(f"{url}/one/v1/chat/completions", ask) for _ in range(4)]
    assert [status for status, _ in replies] == [200, 200, 401, 401]
    assert json.loads(replies[0][1])["choices"][0]["message"] == {
        "role": "assistant",
        "content": "a",
        "reasoning_content": "hmm",
    }
    assert [set(body) for body in model.bodies] == [{"model", "messages", "max_tokens", "stream", "stream_options"}] * 3
    tools = [{"type": "function", "function": {"name": "f"}}]
    _, stream = post(f"{url}/two/v1/chat/completions", ask | {"tools": tools, "stream": True})
    assert json.loads(stream.split("\n")[0][6:])["choices"][0]["delta"]["tool_calls"][0]["function"] == {
        "name": "f",
        "arguments": '{"x": 1}',
    }
    assert model.bodies[-1]["tools"] == tools
    assert post(f"{url[:-1]}x/two/v1/chat/completions", ask)[0] == 404
    assert post(f"{url}/two/v1/chat/completions", {})[0] == 400
    assert call(f"{url}/two/v1/models")

    meter.send_signal(signal.SIGINT)
    ledgers = [json.loads(line) for line in meter.communicate()[0].splitlines()]
    assert [(ledger["task"], ledger["spent"], len(ledger["steps"])) for ledger in ledgers] == [
        ("one", True, 3),
        ("two", False, 1),
    ]


def test_the_proxy_charges_a_repeated_request_once(bench, serve):
    model = serve(lambda body: time.sleep(1) or "late")
    meter = bench.start("meter", model.url, "--speed-run", speed_run(bench))
    url = meter.stdout.readline().strip() + "/one/v1/chat/completions"
    ask = {"messages": [{"role": "user", "content": "Hi"}]}
    with pytest.raises(TimeoutError):
        post(url, ask, timeout=0.2)
    assert "late" in post(url, ask)[1]
    assert len(model.bodies) == 1
