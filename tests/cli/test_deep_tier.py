"""SWE-bench and Terminal-Bench. The tests that take `docker` use the real agents, graders and containers."""

import hashlib
import json
import os
import signal
import subprocess
import threading

import pytest
from harness import check, shared, wait_until
from models import Reply, counts, evaluate, prompt_of, read_lines, speed_run, write_lines
from test_meter import QUICK_LADDER

SUBMIT = "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT && git diff"


@pytest.mark.parametrize("benchmark", ["swebench", "terminal-bench"])
def test_no_container_engine(bench, serve, benchmark):
    args = ("eval", serve(str).url, "--benchmark", benchmark)
    assert "there is no docker program" in bench.refusal(*args, env={"PATH": "/nowhere"})
    stopped = bench.write("bin/docker", '#!/bin/sh\necho "Cannot connect to $DOCKER_HOST"; exit 1', executable=True)
    message = bench.refusal(*args, env={"PATH": str(stopped.parent), "DOCKER_HOST": "ssh://box"})
    assert "Docker does not answer: Cannot connect to ssh://box" in message
    assert not bench.lab.exists()


def test_the_frozen_issues_are_named_and_a_missing_image_stops_the_tier(bench, serve):
    index = read_lines(shared("data/evals/swebench_verified_index.jsonl"))
    rest = dict.fromkeys(["problem_statement", "patch", "eval_script", "log_parser", "eval_type"], "x")
    data = write_lines(bench, "issues.jsonl", [row | rest for row in reversed(index)])
    script = '#!/bin/sh\ncase $1 in version|info) ;; *) echo "manifest unknown"; exit 1; esac'
    path = f"{bench.write('bin/docker', script, executable=True).parent}:{bench.env['PATH']}"
    message = bench.refusal("eval", serve(str).url, "--benchmark", "swebench", "--data", data, env={"PATH": path})
    named = [line.strip() for line in message.splitlines() if line.startswith("  swebench/")]
    by_hash = sorted(index, key=lambda row: hashlib.sha256(row["instance_id"].encode()).digest())
    assert named == [row["image"] for row in by_hash if row["image"] in named]
    assert len(named) == 30
    assert hashlib.sha256("".join(named).encode()).hexdigest()[:12] == "a768d1c77d15"
    assert all(
        words in message
        for words in ("up to 10 h", "30 images that Docker lacks", "cannot be pulled: manifest unknown")
    )
    assert not bench.lab.exists()


class Docker:
    def __init__(self):
        self.image = os.environ["TOKDYNO_TEST_IMAGE"]

    def __call__(self, *words):
        return subprocess.run(["docker", *words], check=True, capture_output=True, text=True).stdout.split()

    def ours(self):
        return self("ps", "-aq", "-f", "name=tokdyno-") + self("network", "ls", "-q", "-f", "name=tokdyno-")


@pytest.fixture
def docker(bench, python):
    if "TOKDYNO_TEST_IMAGE" not in os.environ:
        pytest.skip("scripts/test --full starts a Docker daemon")
    bench.env |= {name: os.environ[name] for name in ("DOCKER_HOST", "DOCKER_CONFIG")}
    docker = Docker()
    (bystander,) = docker("run", "-d", "--network=none", docker.image, "sleep", "infinity")
    yield docker
    still_running = docker("inspect", "-f", "{{.State.Running}}", bystander)
    docker("rm", "-f", bystander)
    assert (still_running, docker.ours()) == (["true"], [])


def flask_issue(docker, **changes):
    """The real issue, on the nearest release. Two of its tests came after that."""
    row = read_lines(shared("data/evals/swebench_verified_sample.jsonl"))[0]
    kept = [test for test in json.loads(row["PASS_TO_PASS"]) if "subdomain" not in test]
    script = row["eval_script"].replace(row["base_commit"], "HEAD")
    return row | {"image": docker.image, "eval_script": script, "PASS_TO_PASS": json.dumps(kept)} | changes


def swe_agent(*commands, tokens=50):
    def answer(body):
        command = commands[min(sum(message["role"] == "assistant" for message in body["messages"]), len(commands) - 1)]
        if "tools" in body:
            return Reply("Next.", tokens, calls=[("bash", {"command": command})], cached=700)
        return Reply(f"THOUGHT: Next.\n\n```mswea_bash_command\n{command}\n```", tokens, cached=700)

    return answer


def apply(patch):
    return f"git apply <<'END'\n{patch}END"


@pytest.mark.parametrize("mode", ["native", "prompting"])
def test_a_real_issue_resolves_with_the_right_patch(bench, serve, docker, mode):
    issue = flask_issue(docker)
    model = serve(swe_agent("ls /sys/class/net; grep CapEff /proc/self/status", apply(issue["patch"]), SUBMIT))
    model.has_tools = mode == "native"
    run = evaluate(bench, model, "--benchmark", "swebench", "--data", write_lines(bench, "issue.jsonl", [issue]))
    row = run["results"][0]
    assert (counts(run), row["mode"], row["by_task"][0]["steps"]) == ([1, 0, 0, 0], mode, 3)
    assert row["issues_per_night"] == pytest.approx(8 * 3600 / row["by_task"][0]["work_s"])
    assert "<output>\nlo\nCapEff:\t00000000a80425fb" in model.bodies[1]["messages"][-1]["content"]  # Docker's default
    assert issue["patch"] not in prompt_of(model.bodies[0])
    assert ["pallets__flask-5014", "solved", "3"] in [
        line.split()[:3] for line in bench.run("show").stdout.splitlines()
    ]


def test_a_wrong_patch_fails_and_a_failing_gold_patch_is_no_zero(bench, serve, docker):
    issue = flask_issue(docker)
    wrong = issue["patch"].replace("if not name:", "if name is None:")
    broken = flask_issue(docker, instance_id="broken", patch=wrong)
    model = serve(swe_agent(apply(wrong), SUBMIT))
    run = evaluate(
        bench, model, "--benchmark", "swebench", "--data", write_lines(bench, "issues.jsonl", [issue, broken])
    )
    row = run["results"][0]
    assert (counts(run), row["excluded"], row["tasks"], len(model.bodies)) == ([0, 1, 0, 0], 1, 1, 2)
    assert check(run, "environment")["result"] == "warn"


def terminal_task(bench, docker, name="greet", solution="echo hello > /root/note"):
    """Its verifier also needs a network, as the official ones do."""
    test = "grep -qx hello /root/note && ls /sys/class/net/eth*; echo $((! $?)) > /logs/verifier/reward.txt"
    settings = (
        f'[task]\nname = "tokdyno/{name}"\n[agent]\ntimeout_sec = 5.0\n[environment]\ndocker_image = "{docker.image}"\n'
    )
    bench.write(f"tasks/{name}/task.toml", 'schema_version = "1.1"\n' + settings)
    bench.write(f"tasks/{name}/instruction.md", f"<{name}> Put the word hello in /root/note.")
    bench.write(f"tasks/{name}/environment/Dockerfile", f"FROM {docker.image}")
    bench.write(f"tasks/{name}/solution/solve.sh", f"#!/bin/bash\n{solution}\n", executable=True)
    bench.write(f"tasks/{name}/tests/test.sh", f"#!/bin/bash\n{test}\n", executable=True)
    return ("--benchmark", "terminal-bench", "--data", bench.folder / "tasks")


def typing(keys, done=True, tokens=50, wait=0.2):
    commands = [{"keystrokes": keys + "\n", "duration": wait}]
    return Reply(json.dumps({"analysis": "", "plan": "", "commands": commands, "task_complete": done}), tokens)


def test_a_terminal_task_passes_and_fails_with_no_network_for_the_agent(bench, serve, docker):
    terminal_task(bench, docker, "right")
    terminal_task(bench, docker, "wrong")
    args = terminal_task(bench, docker, "online", "ls /sys/class/net/eth* && echo hello > /root/note")
    model = serve(
        lambda body: typing(
            f"echo {'hello' if '<right>' in prompt_of(body) else 'bye'} > /root/note; echo [$(ls /sys/class/net)]"
        )
    )
    row = evaluate(bench, model, *args)["results"][0]
    assert {task["id"]: task["outcome"] for task in row["by_task"]} == {
        "right": "solved",
        "wrong": "wrong",
        "online": "excluded",
    }
    assert (row["score"], row["agent_network"]) == (50, False)
    assert "[lo]" in prompt_of(model.bodies[-1])


def test_the_agent_gets_the_network_by_a_flag(bench, serve, docker):
    fetch = "ls /sys/class/net/eth* && echo hello > /root/note"
    run = evaluate(
        bench, serve(lambda body: typing(fetch)), *terminal_task(bench, docker, solution=fetch), "--agent-network"
    )
    assert (counts(run), run["results"][0]["agent_network"]) == ([1, 0, 0, 0], True)


def test_an_agent_that_spends_its_allowance_stops_at_once_and_fails(bench, serve, docker):
    issue = flask_issue(docker)
    swe = swe_agent(apply(issue["patch"]), SUBMIT, tokens=30_000)
    model = serve(
        lambda body: swe(body) if "tools" in body else typing("echo hello > /root/note", False, 30_000), context=65536
    )
    data = f"swebench={write_lines(bench, 'issue.jsonl', [issue])}"
    terminal_task(bench, docker)
    run = evaluate(bench, model, "--tier", "deep", "--data", data, "--data", "terminal-bench=tasks")
    assert (counts(run, 0), counts(run, 1), len(model.bodies)) == ([0, 0, 1, 0], [0, 0, 1, 0], 4)
    assert all(row["by_task"][0]["work_s"] < 10 for row in run["results"])


def test_the_watchdog_ends_a_hung_command(bench, serve, docker):
    model = serve(lambda body: typing("sleep 999", False, 1, wait=60))
    run = evaluate(bench, model, *terminal_task(bench, docker), "--task-time", 5)
    assert (counts(run), run["results"][0]["by_task"][0]["note"]) == ([0, 1, 0, 0], "its commands took too long")


def test_a_lost_container_is_a_fault_and_the_task_starts_again(bench, serve, docker):
    issue = flask_issue(docker)
    solver = swe_agent(apply(issue["patch"]), SUBMIT)
    model = serve(lambda body: (len(model.bodies) == 1 and docker("rm", "-f", *docker.ours()), solver(body))[1])
    run = evaluate(bench, model, "--benchmark", "swebench", "--data", write_lines(bench, "issue.jsonl", [issue]))
    assert (counts(run), check(run, "retries")["result"]) == ([1, 0, 0, 0], "warn")


def test_kill_then_resume_leaves_no_container_and_loses_no_task(bench, serve, docker):
    terminal_task(bench, docker, "one")
    args = terminal_task(bench, docker, "two")
    release = threading.Event()
    model = serve(lambda body: (len(model.bodies) == 3 and release.wait(60), typing("echo hello > /root/note"))[1])
    child = bench.start("eval", model.url, "--speed-run", speed_run(bench), *args)
    wait_until(lambda: len(model.bodies) == 3, 200)
    assert docker.ours()
    child.send_signal(signal.SIGKILL)
    release.set()
    wait_until(lambda: not docker.ours())

    # As a power cut would leave it.
    stray = "tokdyno-0123456789abcdef"
    docker("run", "-d", "--network=none", f"--name={stray}", docker.image, "sleep", "infinity")
    os.makedirs(f"{bench.env['XDG_CACHE_HOME']}/tokdyno/evals/containers/{stray}", exist_ok=True)
    assert (counts(evaluate(bench, model, *args)), len(model.bodies)) == ([2, 0, 0, 0], 5)


def test_the_deep_tier_on_llama_server(bench, model, docker):
    config = bench.config(
        engine="llama.cpp",
        model=os.environ.get("TOKDYNO_REAL_MODEL", model),
        settings={"context": 8192, "gpu_layers": 0},
    )
    terminal_task(bench, docker)
    data = f"swebench={write_lines(bench, 'issue.jsonl', [flask_issue(docker)])}"
    run = bench.json(
        "eval",
        config,
        "--tier",
        "deep",
        "--data",
        data,
        "--data",
        "terminal-bench=tasks",
        "--task-time",
        15,
        *QUICK_LADDER,
    )
    assert [(row["tasks"], row["by_task"][0]["steps"] > 0) for row in run["results"]] == [(1, True)] * 2
