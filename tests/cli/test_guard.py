"""The lock, the hosted model, the clean GPU, and what is left however a run ends."""

import getpass
import json
import os
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest
from harness import BINARY, BUILD, MIB, alive, check, failed_checks, wait_until

RUNNING = 'grep -qs ") [^Z]" /proc/$p/stat'
LADDER = ["--quick", "--depths", 0, "--repeat", 1, "--pause", 0]


def host_a_model(bench, stop="", extra=""):
    events = bench.write("events", "")
    start = f"for p in $(cat {bench.folder}/engine.pid); do {RUNNING} && echo too-early; done >> {events}; echo start"
    bench.settings(f"[hosted]\nstop = 'echo stop >> {events}; {stop}'\nstart = '{start} >> {events}'\n{extra}")
    return lambda: events.read_text().split()


def test_the_hosted_model_stops_once_for_configs_and_never_for_a_url(bench, sim):
    events = host_a_model(bench)
    bench.chat(sim().url)
    assert events() == []
    bench.run("run", bench.scripted_config(), *LADDER)
    assert events() == ["stop", "start"]


def test_a_failed_stop_or_a_crash_still_restarts_it(bench):
    events = host_a_model(bench, stop="echo a password is required; false")
    assert "a password is required" in bench.refusal("chat", bench.scripted_config())
    assert events() == ["stop", "start"] and bench.engine_pids() == []
    events = host_a_model(bench)
    done = bench.run("chat", bench.scripted_config(before="echo CUDA error: out of memory; exit 3"), status=1)
    assert (
        "status 3" in done.stderr and "CUDA error: out of memory" in done.stderr and "lower the context" in done.stderr
    )
    assert events() == ["stop", "start"]


def test_a_start_command_that_wants_a_password_is_refused_first(bench):
    bench.write("bin/sudo", "#!/bin/sh\nexit 1\n", executable=True)
    bench.settings("[hosted]\nstop = 'touch stopped'\nstart = 'sudo systemctl start chat'")
    path = f"{bench.folder}/bin:{bench.env['PATH']}"
    assert "NOPASSWD" in bench.refusal("chat", bench.scripted_config(), env={"PATH": path})
    assert not (bench.folder / "stopped").exists()


STEPS = [
    "Stopping the hosted",
    "Waiting for Scripted",
    "Starting the server",
    "Provisional",
    "Greedy",
    "Run 2",
    "tg128",
]


@pytest.mark.parametrize(
    ("step", "number"), [(s, signal.SIGKILL) for s in STEPS] + [(s, signal.SIGTERM) for s in STEPS[::2]]
)
def test_a_kill_at_any_step_leaves_nothing_behind(bench, gpus, step, number):
    events = host_a_model(bench, stop="sleep 0.2", extra="[clean_start]\nsettle_s = 0.2")
    gpus.add(celsius=50)
    # The engine has a child of its own, as Ollama and vLLM do.
    config = bench.scripted_config(before="sleep 600 & echo $! >> engine.pid; sleep 0.1", script={"gap_ms": 2})
    child = bench.start("run", config, *LADDER)
    next(line for line in child.stderr if line.startswith(step))
    time.sleep(0.05)
    child.send_signal(number)
    child.wait()
    wait_until(lambda: events()[-1:] == ["start"])
    assert events() == ["stop", "start"] and not any(map(alive, bench.engine_pids()))
    assert len(bench.runs()) == len(list(bench.lab.glob("runs/*")))

    # The lock is free, and the work is taken up where it stopped.
    gpus.set(celsius=40)
    assert [run["status"] for run in bench.json("run", config, *LADDER)] == ["valid", "valid"]
    assert sorted(run["kind"] for run in bench.runs() if run["status"] == "valid") == ["chat", "depth"]
    assert list(bench.lab.glob(".work/drafts/*")) == []


def test_the_engine_ends_though_its_watchdog_was_killed(bench):
    child = bench.start("chat", bench.scripted_config(script={"gap_ms": 3}), "--quick")
    wait_until(bench.engine_pids)
    started = Path(f"/proc/{child.pid}/task/{child.pid}/children").read_text().split()
    (watchdog,) = {int(pid) for pid in started} - set(bench.engine_pids())
    os.kill(watchdog, signal.SIGKILL)
    assert child.wait(timeout=60) == 0 and not any(map(alive, bench.engine_pids()))


def test_two_runs_take_turns_across_labs(bench):
    before = f"for p in $(cat engine.pid); do {RUNNING} && touch overlap; done"
    config = bench.scripted_config(before=before, script={"gap_ms": 3})
    children = [bench.start("chat", config, "--quick", "--lab", lab) for lab in ("a", "b")]
    messages = [child.communicate()[1] for child in children]
    assert [child.returncode for child in children] == [0, 0] and not (bench.folder / "overlap").exists()
    assert sum("Waiting for another tokdyno" in text for text in messages) == 1


def test_runs_on_different_gpus_do_not_wait(bench, gpus):
    configs = []
    for index in (0, 1):
        gpus.add(index)
        before = f"echo $CUDA_VISIBLE_DEVICES > seen{index}"
        configs.append(bench.scripted_config(f"c{index}", before=before, script={"gap_ms": 3}, gpus=[index]))
    assert not any(
        "Waiting" in child.communicate()[1] for child in [bench.start("chat", c, "--quick") for c in configs]
    )
    assert (bench.folder / "seen1").read_text().strip().endswith("89a1")


def test_another_compute_process_fails_the_run_by_name(bench, gpus):
    other = bench.spawn("sleep", 60)
    gpus.add(compute=f"{other.pid} {4096 * MIB}", used=4096 * MIB)
    bench.settings("[clean_start]\ntimeout_s = 0.3")
    assert (
        f"in use by sleep (process {other.pid}, 4.0 GiB)" in bench.run("chat", bench.scripted_config(), status=1).stderr
    )
    assert bench.engine_pids() == []


def test_a_run_waits_for_the_gpu_to_empty_and_cool(bench, gpus):
    gpus.add(used=9000 * MIB, celsius=70)
    child = bench.start("chat", bench.scripted_config(), "--quick", "--json")
    assert "to leave" in child.stderr.readline()
    gpus.set(used=299 * MIB)
    assert "to cool" in child.stderr.readline() and bench.engine_pids() == []
    gpus.set(celsius=45)
    assert check(json.loads(child.communicate()[0]), "clean_start")["result"] == "pass"


def test_a_desktop_and_a_settled_temperature_are_warnings(bench, gpus):
    gpus.add(compute="", graphics=f"{os.getpid()} {500 * MIB}", used=600 * MIB, celsius=52)
    bench.settings("[clean_start]\nsettle_s = 0.3")
    detail = check(bench.chat(bench.scripted_config()), "clean_start")["detail"]
    assert "held 600 MiB" in detail and "settled at 52 °C" in detail


def test_memory_that_an_old_driver_reserves_does_not_shut_the_gate(bench, gpus):
    gpus.add()
    run = bench.chat(bench.scripted_config(), env={"LD_LIBRARY_PATH": str(BUILD / "fake_nvml/old")})
    assert check(run, "clean_start")["result"] == "warn"


def test_a_server_already_on_the_port_is_not_measured_in_the_configs_place(bench, sim):
    assert "already listens" in bench.refusal("chat", bench.scripted_config(url=sim().url))


def test_an_engine_that_dies_in_mid_run(bench):
    run = bench.chat(bench.scripted_config(script={"rules": [{"if": "heat pump", "fault": "die"}]}), status=1)
    assert "completed" in failed_checks(run) and run["results"][0]["ok"] == 2


def test_a_container_is_removed_by_its_id(bench):
    docker = f"""#!/bin/sh
case $1 in
run) echo abc123 > "${{2#--cidfile=}}"
  setsid {BINARY} simulate '{{"gap_ms": 1}}' --port $4 & echo $! > engine.pid; wait ;;
inspect) [ $4 = abc123 ] && echo sha256:0123456789abcdef ;;
rm) [ $3 = abc123 ] && kill $(cat {bench.folder}/engine.pid) ;;
esac
"""
    config = bench.config(command=[bench.write("docker", docker, executable=True), "run", "-p", "${PORT}", "image"])
    run = bench.chat(config)
    assert run["launch"]["image_digest"] == "sha256:0123456789abcdef" and "image 0123456789ab" in run["engine_build"]
    wait_until(lambda: not alive(bench.engine_pids()[0]))


def test_git_add_stages_nothing_private(bench, gpus):
    key, uuid = "k3y-of-mine-123", "8f3c2a10-1b2c-4d5e-9f00-0123456789a0"
    user, host = getpass.getuser(), socket.gethostname()
    leak = f"{bench.home}/models/m.gguf of {user} on {host} at 192.168.7.7 with {key} and GPU-{uuid}"
    gpus.add()
    failure = {"if": "heat pump", "status": 500, "body": json.dumps({"error": leak})}
    script = json.dumps({"gap_ms": 1, "key": key, "models": [leak], "word": f" {bench.home}/x", "rules": [failure]})
    launch = bench.write("home/bin/serve", f"#!/bin/sh\nexec {BINARY} simulate '{script}' --port $2\n", executable=True)
    command = [
        f"CUDA_VISIBLE_DEVICES=GPU-{uuid}",
        launch,
        "--port",
        "${PORT}",
        "--api-key",
        key,
        f"--dir={bench.home}",
        "--peer",
        host,
    ]
    config = bench.json("init", "--", *command)["config"]
    bench.run("run", config, *LADDER, env={"TOKDYNO_API_KEY": key}, status=1)

    subprocess.run("git init -q && git add .", shell=True, cwd=bench.lab, check=True)
    staged = subprocess.run(
        ["git", "diff", "--cached"], cwd=bench.lab, check=True, capture_output=True, text=True
    ).stdout
    assert "m.gguf" in staged and "private/" not in staged
    for secret in (str(bench.folder), key, uuid, "192.168", f"of {user}", f"on {host}", f'"{host}"'):
        assert secret not in staged


def test_the_stop_command_runs_in_the_configs_folder_and_its_failure_is_shown(bench):
    config = bench.scripted_config("inner/config", stop="touch stopped; exit 4")
    assert "stop command exited with status 4" in bench.run("chat", config, "--quick").stderr
    assert (bench.folder / "inner/stopped").exists()


def test_a_run_made_in_between_is_not_taken_for_a_step_of_the_batch(bench):
    config = bench.scripted_config(script={"gap_ms": 5})
    bench.run("run", config, *LADDER, "--max-time", 0.3, status=130)
    stranger = bench.chat(config, "--max-tokens", 33)
    assert stranger["id"] not in [run["id"] for run in bench.json("run", config, *LADDER)]


def test_a_prompt_that_the_server_quotes_or_logs_stays_private(bench):
    rules = [
        {"if": "my pin", "status": 400, "body": '{"error": "bad input: my pin is 7"}'},
        {"if": "next", "fault": "die"},
    ]
    config = bench.scripted_config(script={"rules": rules})
    done = bench.run("chat", config, "--quick", "--prompts", bench.write("p.txt", "my pin is 7\nnext\n"), status=1)
    assert "Its last lines" in done.stderr
    assert not any("my pin" in path.read_text() for path in bench.lab.glob("runs/*/*.*"))
