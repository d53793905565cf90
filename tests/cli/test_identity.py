"""A run says what was measured: the files, the build, the power limit and the server's model."""

import json
import os
import shutil
import signal
import time

import pytest
from harness import BINARY, MIB, call, check, failed_checks, wait_until
from models import SPEED_RUN, asked_number, counts, doubler, evaluate, speed_run, sums

VERSIONED = {"routes": {"/props": {"build_info": "b1-abc1234", "default_generation_settings": {}}}, "cache": "none"}


def finish(child):
    return json.loads(child.communicate()[0])


def test_a_file_that_changes_before_its_launch_is_refused(bench):
    weights = bench.write("weights.bin", "old")
    first = bench.scripted_config("a", before="echo new > weights.bin")
    second = bench.scripted_config("b", files=[weights])
    done = bench.run("run", first, second, "--only", "chat", "--quick", status=1)
    assert "weights.bin changed after the config b was read" in done.stderr
    assert [run["launch"]["config"] for run in bench.runs()] == ["a"]


@pytest.mark.parametrize(("change", "status"), [("echo new > weights.bin", 1), ("touch weights.bin", 0)])
def test_a_file_that_changes_during_the_run_voids_it(bench, change, status):
    run = bench.chat(bench.scripted_config(before=change, files=[bench.write("weights.bin", "old")]), status=status)
    assert failed_checks(run) == ["unchanged"] * status
    bench.run("verify")


def test_two_files_of_one_name_are_both_listed(bench):
    files = [bench.write(f"{folder}/weights.bin", folder) for folder in ("main", "draft")]
    listed = bench.chat(bench.scripted_config(files=files))["launch"]["files"]
    assert listed["weights.bin"] != listed["2-weights.bin"]


def test_the_power_limit_is_read_at_each_launch_and_at_the_end(bench, gpus):
    gpus.add()
    lowers = bench.scripted_config("a", before="echo 200000 > nvml/0/limit_mw; echo $$ 1000 > nvml/0/compute")
    after = bench.scripted_config("b", before="echo $$ 1000 > nvml/0/compute", stop="rm nvml/0/compute")
    lowers.write_text(lowers.read_text() + 'stop = "rm nvml/0/compute"\n')
    bench.run("run", lowers, after, "--only", "chat", "--quick", status=1)
    first, second = bench.runs()
    assert "went from 250 W to 200 W" in check(first, "unchanged")["detail"]
    assert (second["status"], second["hardware"]["gpus"][0]["power_limit_w"]) == ("valid", 200)


def test_two_builds_that_print_one_version_do_not_pool(bench):
    program = bench.folder / "engine"
    shutil.copy(BINARY, program)
    config = bench.config(command=[program, "simulate", json.dumps(VERSIONED | {"gap_ms": 1}), "--port", "${PORT}"])
    config.write_text(config.read_text().replace(str(program), "./launch.sh"))
    bench.write("launch.sh", '#!/bin/sh\nexec ./engine "$@"', executable=True)
    first, again = bench.chat(config), bench.chat(config)
    with program.open("ab") as file:
        file.write(b"rebuilt")
    rebuilt = bench.chat(config)
    assert first["config_hash"] == rebuilt["config_hash"]
    assert first["engine_build"] == again["engine_build"] != rebuilt["engine_build"]


def test_a_library_of_llama_cpp_is_a_part_of_its_build(bench, model):
    run = bench.chat(bench.config(model=model, settings={"threads": 1, "gpu_layers": 0}))
    files = run["launch"]["build_files"]
    assert "llama-server" in files
    assert not any(name.startswith(("libc.", "libstdc++")) for name in files)
    libraries = os.popen(f"ldd {shutil.which('llama-server')}").read()
    assert ("libggml-base" in libraries) == any(name.startswith("libggml-base") for name in files)


def container(bench, *words, **keys):
    """A `docker` that runs the scripted server, whatever it is asked for."""
    script = f"""#!/bin/sh
[ "$1" = run ] || {{ echo sha256:{"ab" * 32}; exit; }}
for port; do :; done
exec {BINARY} simulate '{json.dumps(VERSIONED | {"gap_ms": 1})}' --port $port"""
    docker = bench.write("bin/docker", script, executable=True)
    return bench.chat(bench.config(command=[docker, "run", *words, "--port", "${PORT}"], **keys))


@pytest.mark.parametrize(
    "words",
    [
        ["-v", "{}:/models:ro", "image", "-m", "/models/m.gguf"],
        ["--mount", "type=bind,src={},dst=/models", "-e", "LLAMA_ARG_MODEL=/models/m.gguf", "image"],
        ["--volume={}:/w", "-w", "/w", "image", "--model=m.gguf"],
    ],
)
def test_a_containers_model_is_hashed_through_its_mount(bench, words):
    def hash_with(folder, weights):
        bench.write(f"{folder}/m.gguf", weights)
        return container(bench, *(word.format(bench.folder / folder) for word in words))["config_hash"]

    assert hash_with("one", "a") == hash_with("moved", "a") != hash_with("two", "b")


def test_a_container_whose_model_is_out_of_reach_never_pools(bench):
    volume = ["-v", "weights:/models", "image", "-m", "/models/m.gguf"]
    assert container(bench, *volume)["config_hash"] is None
    assert container(bench, "image", "-hf", "owner/name")["config_hash"] is None
    assert container(bench, *volume, files=[bench.write("m.gguf", "a")])["config_hash"]
    assert container(bench, "image", "-m", "/baked/in.gguf")["config_hash"]


def test_a_server_that_changes_its_model_voids_the_run(bench, serve):
    def swap(body):
        model.routes["/v1/models"]["data"][0]["id"] = "another"
        return doubler(body)

    model = serve(swap)
    run = evaluate(bench, model, "--benchmark", sums(bench), status=1)
    assert "the server changed its model" in check(run, "unchanged")["detail"]
    # None of those answers is taken up when the first model is back.
    model.routes["/v1/models"]["data"][0]["id"] = "scripted"
    model.answer = lambda _: "Answer: -1"
    assert counts(evaluate(bench, model, "--benchmark", sums(bench))) == [0, 3, 0, 0]


def test_a_stream_that_names_another_model_voids_the_run(bench, sim):
    def stream(name):
        end = {"model": name, "choices": [{"delta": {"content": "x"}, "finish_reason": "stop"}]}
        return f"data: {json.dumps(end)}\n\n"

    server = sim(
        body=stream("first"), rules=[{"from": 6, "body": stream("second")}, {"from": 7, "body": stream("first")}]
    )
    assert "unchanged" in failed_checks(bench.chat(server.url, status=1))


def test_an_eval_resumes_only_for_the_same_model(bench, serve):
    def slowly(body):
        time.sleep(0.1)
        return doubler(body)

    model = serve(slowly)
    listed = model.routes["/v1/models"]["data"][0]
    listed["id"] = "/large/model/"
    speed_run(bench)
    child = bench.start("eval", model.url, "--speed-run", SPEED_RUN, "--benchmark", sums(bench, 50))
    wait_until(lambda: len(model.bodies) > 3)
    child.send_signal(signal.SIGINT)
    child.communicate()
    listed["id"] = "/small/model/"  # published under the same name
    model.answer = lambda body: f"Answer: {asked_number(body) - 100}"
    run = evaluate(bench, model, "--benchmark", sums(bench, 50))
    assert (run["server"]["model"], counts(run)) == ("model", [0, 50, 0, 0])


def test_ollamas_memory_is_that_of_the_measured_model(bench, model):
    url, _ = bench.ollama(model, "measured")
    other = bench.folder / "other.gguf"
    other.write_bytes(model.read_bytes().replace(b"tiny-random", b"tiny-others"))
    recipe = bench.write("Otherfile", f"FROM {other}\nPARAMETER num_thread 1\nPARAMETER num_ctx 32768\n")
    assert bench.spawn("ollama", "create", "other", "-f", recipe, env={"OLLAMA_HOST": url}).wait() == 0
    alone = bench.chat(url, "--model", "measured", "--max-tokens", 200)["telemetry"]["peak_heap_bytes"]
    assert call(
        url + "/api/generate", {"model": "other", "prompt": "a", "stream": False, "options": {"num_predict": 1}}
    )
    beside = bench.chat(url, "--model", "measured", "--max-tokens", 200)["telemetry"]["peak_heap_bytes"]
    assert len(json.loads(call(url + "/api/ps"))["models"]) == 2
    assert beside == pytest.approx(alone, abs=30 * MIB)
