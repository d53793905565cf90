"""Real llama.cpp and real Ollama, on the random model."""

import contextlib
import json
import os
import shutil
import subprocess
import threading
from pathlib import Path

import pytest
from harness import call, check, failed_checks, free_port, names, wait_until

# Left greedy, the random model sometimes repeats one token until Ollama cuts it off.
VARIED = ["--extra-body", '{"options": {"temperature": 1.5}}']


@contextlib.contextmanager
def intruder(url, body):
    stop = threading.Event()

    def intrude():
        while not stop.is_set():
            call(url, body | {"messages": [{"role": "user", "content": "hello"}]})

    thread = threading.Thread(target=intrude)
    thread.start()
    yield
    stop.set()
    thread.join()


def test_llama_server_by_url(bench, model):
    run = bench.chat(bench.llama_server("-m", model, "--api-key", "k-123456"), env={"TOKDYNO_API_KEY": "k-123456"})
    assert run["engine_build"].startswith("llama.cpp b") and run["server"]["model"] == "tiny.gguf"
    assert run["server"]["sampling"]["min_p"] == 0.05
    for name in ("cold_cache", "sole_client", "thinking_off"):
        assert check(run, name)["result"] == "pass"
    assert "matches the server's tokenizer" in check(run, "prompt_intact")["detail"]
    assert run["telemetry"]["peak_heap_bytes"] > 1e6


def test_llama_server_wants_its_key(bench, model):
    assert "needs an API key" in bench.refusal("chat", bench.llama_server("-m", model, "--api-key", "k-123456"))


@pytest.mark.parametrize("flags", [["--metrics"], [], ["-np", 1]])
def test_another_client_of_llama_server_is_noticed(bench, model, flags):
    url = bench.llama_server("-m", model, *flags)
    with intruder(f"{url}/v1/chat/completions", {"max_tokens": 100}):
        assert "sole_client" in failed_checks(bench.chat(url, status=1))


def test_own_text_of_uneven_density_still_reaches_the_depth(bench, model):
    text = bench.write("book.txt", "1.2.3 " * 170 + "the time of day " * 2000)
    run = bench.json(
        "depth", bench.llama_server("-m", model), "--text", text, "--depths", "2k", "--repeat", 1, "--pause", 0
    )
    assert run["results"][1]["context_tokens"] == pytest.approx(2048, rel=0.03)


def test_a_prompt_longer_than_the_context(bench, model):
    prompts = bench.write("long.txt", "the " * 6000)
    for url in (bench.llama_server("-m", model), bench.ollama(model, "tiny")[0]):
        run = bench.chat(url, "--prompts", prompts, status=1)
        assert "longer context" in check(run, "requests_ok")["detail"]


def test_a_model_file_is_launched_with_pinned_settings(bench, model):
    run = bench.chat(model, env={"LLAMA_ARG_TOP_K": "3", "LLAMA_API_KEY": "unknown-to-us", "GGML_SOMETHING": "1"})
    command = " ".join(run["launch"]["command"])
    for pinned in ("-m tiny.gguf", "--fit off", "-np 1", "--cache-ram 0", "-fa on", "-ctk f16", "-ub 512", "-ncmoe 0"):
        assert pinned in command
    assert run["launch"]["cleared_env"] == ["LLAMA_API_KEY", "LLAMA_ARG_TOP_K"]
    assert (run["launch"]["env"], run["server"]["sampling"]["top_k"]) == ({"GGML_SOMETHING": "1"}, 40)
    assert run["config_hash"] and run["launch"]["load_s"] > 0


def test_speculation(bench, model):
    settings = {"context": 2048, "threads": 1, "draft_model": model, "draft_max": 4, "draft_p_min": 0}
    run = bench.chat(bench.config(model=model, settings=settings))
    assert 3 < run["results"][1]["accepted_per_step"] <= 5
    assert "speculation" in run["launch"]["read_back"]


def test_a_router_loads_no_other_model(bench, model):
    for name in ("one", "two"):
        (bench.folder / f"{name}.gguf").symlink_to(model)
    url = bench.llama_server("--models-dir", bench.folder)

    def loaded():
        return [m["id"] for m in json.loads(call(f"{url}/v1/models"))["data"] if m["status"]["value"] != "unloaded"]

    assert "several models" in bench.refusal("chat", url) and loaded() == []
    assert bench.chat(url, "--model", "two")["server"]["behind"] == "router"
    run = bench.chat(url)
    assert run["server"]["model"] == "two" and loaded() == ["two"]
    assert check(run, "sole_client")["result"] == "pass"
    cold, _, same = bench.json("latency", url, "--runs", 1)["results"]
    assert cold["ttfc_s"]["median"] > same["ttfc_s"]["median"] and loaded() == ["two"]


def test_ollama_by_url(bench, model):
    url, _ = bench.ollama(model, "one", "two")
    assert "several models" in bench.refusal("chat", url)
    bench.chat(url + "/v1", "--model", "two", *VARIED)
    run = bench.chat(url, *VARIED)
    info = run["server"]
    assert (info["engine"], info["model"], info["quantisation"], len(info["digest"])) == (
        "ollama",
        "two:latest",
        "F16",
        64,
    )
    assert check(run, "cold_cache")["result"] != "fail" and run["results"][0]["completion_tokens"] == 120
    with intruder(f"{url}/api/chat", {"model": "two", "options": {"num_predict": 1500}}):
        assert "sole_client" in failed_checks(bench.json("chat", url, "--quick", status=1))


def test_first_response_on_ollama(bench, model):
    url, _ = bench.ollama(model, "one", "two")
    prompt = bench.write("prompt.txt", "the time of day " * 300)
    done = bench.run("latency", url, "--model", "one", "--prompt-file", prompt, "--runs", 3, "--jsonl", *VARIED)
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert [line["condition"] for line in lines] == ["cold", "same-prompt", "new-prompt"] * 3
    assert [line["order"] for line in lines] == list(range(1, 10))
    for line in lines:
        assert (line["status"], line["done_reason"], line["eval_count"]) == ("ok", "length", 128)
        assert line["generation_tokens_s"] == pytest.approx(128e9 / line["eval_duration"])

    (run,) = bench.runs()
    cold, new, same = (
        {key: value["median"] for key, value in row.items() if key.endswith("_s") and value} for row in run["results"]
    )
    assert cold["ttfc_s"] > new["ttfc_s"] > 2 * same["ttfc_s"]
    assert cold["load_s"] > 10 * new["load_s"] and new["prompt_s"] > 5 * same["prompt_s"]
    unloaded, resident = run["results"][:2]
    assert unloaded["idle_memory"]["heap_bytes"] < resident["idle_memory"]["heap_bytes"]
    assert resident["resident_bytes"] > 0 and resident["idle_memory"]["page_cache_bytes"] > 0

    table = bench.run("latency", url, "--model", "one,two", "--runs", 1, *VARIED).stdout.split("Condition")[1]
    assert "one:latest F16" in table and "two:latest F16" in table and "p95" not in table


def test_load_and_an_agent_session_on_llama_server(bench, model):
    url = bench.llama_server("-m", model, "--metrics", "-np", 2, "-c", 8192)
    run = bench.json("load", url, "--concurrency", "1,2", "--requests", 4, "--max-tokens", 40, "--prompt-tokens", 200)
    assert [(row["peak_concurrency"], row["completion_tokens"]) for row in run["results"]] == [(1, 160), (2, 160)]
    assert run["results"][0]["prompt_tokens"] == pytest.approx(800, rel=0.15)
    assert check(run, "sole_client")["result"] == "pass"
    run = bench.json("load", url, "--agent", "--max-tokens", 40)
    assert run["results"][1]["reused_percent"] > 50 and "context is full" in str(run["unknown"])


def test_run_takes_llama_cpp_and_ollama_from_cold_to_records(bench, model):
    settings = {"context": 2048, "threads": 1}
    _, server = bench.ollama(model, "tag", "other")
    server.terminate()
    configs = [
        bench.config("llama", model=model, settings=settings | {"kv_type_k": "q8_0", "micro_batch": 256}),
        bench.config("file", engine="ollama", model=model, settings=settings),
        bench.config("tag", engine="ollama", model="tag", settings=settings, benchmarks=["chat"]),
    ]
    runs = bench.json("run", *configs, "--quick", *VARIED, "--depths", "0,1k,4k", "--repeat", 2, "--pause", 0)
    kinds = [(run["launch"]["config"], run["protocol"].split("/")[0]) for run in runs]
    assert kinds == [
        *[("llama", kind) for kind in ("chat", "depth-llama-bench", "depth-server")],
        *[("file", kind) for kind in ("chat", "depth-server")],
        ("tag", "chat"),
    ]
    assert all(check(run, "settings")["result"] == "pass" for run in runs)
    assert len({run["config_hash"] for run in runs}) == 3
    # `ollama serve` alone would not say what to run.
    fields = runs[5]["launch"]["request_fields"]
    assert (fields["model"], fields["options"]["num_ctx"]) == ("tag", settings["context"])
    assert runs[0]["engine_build"] == runs[1]["engine_build"] == runs[2]["engine_build"]
    for ladder in (runs[1], runs[2], runs[4]):
        assert names(ladder) == ["pp512", "tg128", "pp512 @ d1024", "tg128 @ d1024"]
        assert ladder["settings"]["skipped_depths"] == [4096]
    for served in (runs[2], runs[4]):
        assert served["results"][3]["context_tokens"] == pytest.approx(1024, rel=0.03)
    for request in bench.requests(runs[2]):
        if request["row"].startswith("pp512"):
            assert 480 <= request["server"]["prompt_tokens"] - request["server"]["cached_tokens"] <= 516

    assert all(result["ok"] for result in bench.json("verify"))
    assert "Write a config for each model" in bench.refusal("chat", configs[2], "--model", "other")

    log = (bench.lab / "runs" / runs[1]["id"] / "private/llama-bench.json").read_text()
    theirs = [json.loads(line) for line in log.splitlines() if line.startswith("{")]
    assert (theirs[0]["type_k"], theirs[0]["n_ubatch"], int(theirs[0]["flash_attn"])) == ("q8_0", 256, 1)
    for ours, row in zip(runs[1]["results"], theirs, strict=True):
        assert ours["tok_s"] == pytest.approx(row["avg_ts"], rel=1e-7)
        assert ours["tok_s_sd"] == pytest.approx(row["stddev_ts"], rel=1e-3, abs=1e-3)


@pytest.mark.parametrize(
    ("engine", "command"),
    [
        ("llama.cpp", ["chat", "--quick"]),
        ("ollama", ["chat", "--quick"]),
        ("llama.cpp", ["depth", "--via", "llama-bench", "--depths", 0, "--pause", 0]),
    ],
)
def test_a_config_that_asks_for_the_gpu_fails_on_a_cpu_build(bench, model, engine, command):
    config = bench.config(engine=engine, model=model, settings={"gpu_layers": 99, "context": 1024, "threads": 1})
    done = bench.start(*command, config, *VARIED, "--json")
    run = json.loads(done.communicate()[0])
    if run["launch"]["backend"] not in (None, "CPU") or run["server"]["model_gpu_bytes"]:
        pytest.skip("this build uses a GPU")
    assert (done.returncode, failed_checks(run)) == (1, ["placement"])


def test_a_setting_that_the_engine_overrides_fails_the_run(bench, model):
    run = bench.chat(bench.config(model=model, settings={"context": 40000, "threads": 1}), status=1)
    assert "context is 32768, not 40000" in check(run, "settings")["detail"]


def test_a_crash_shows_the_engines_own_words(bench, model):
    # So little is missing that only the engine notices.
    (bench.folder / "cut.gguf").write_bytes(model.read_bytes()[:-64])
    assert "corrupted or incomplete" in bench.run("chat", "cut.gguf", status=1).stderr


def test_a_real_chat_model(bench):
    if "TOKDYNO_REAL_MODEL" not in os.environ:
        pytest.skip("scripts/test --full fetches the real model")
    for engine in ("llama.cpp", "ollama"):
        run = bench.chat(os.environ["TOKDYNO_REAL_MODEL"], "--engine", engine)
        assert "heat" in (bench.lab / "runs" / run["id"] / "private/transcript.jsonl").read_text().split('"answer"')[-1]


def test_apples_engine(bench):
    if "TOKDYNO_TEST_MLX" not in os.environ:
        pytest.skip("scripts/test --full installs mlx-lm")
    folder = Path(os.environ["TOKDYNO_TEST_MLX"])
    port = free_port()
    (bench.home / ".cache/huggingface/hub").mkdir(parents=True)
    bench.spawn(folder / "bin/mlx_lm.server", "--model", folder / "SmolLM2-135M-Instruct", "--port", port)
    url = f"http://127.0.0.1:{port}"
    wait_until(lambda: call(url + "/health"), 120)
    prompts = bench.write("prompts.txt", "Write a long story about a river.\n")
    run = bench.chat(url, "--max-tokens", 32, "--prompts", prompts)
    assert run["engine_build"].startswith("mlx-lm 0.") and run["server"]["model"] == "SmolLM2-135M-Instruct"
    assert check(run, "cold_cache")["result"] == "pass"
    ladder = bench.json("depth", url, "--depths", 0, "--repeat", 1, "--pause", 0, "--max-tokens", 32)
    assert all(row["tok_s"] > 0 for row in ladder["results"]) and len(ladder["results"]) == 2


def test_a_split_model_is_read_whole(bench, model):
    split = Path(shutil.which("llama-server")).resolve().with_name("llama-gguf-split")
    subprocess.run(
        [split, "--no-tensor-first-split", "--split-max-tensors", "20", model, bench.folder / "m"], check=True
    )
    first = min(bench.folder.glob("m-*.gguf"))
    whole, parts = (bench.json("estimate", file, "--gpu", "3090")["model"]["params_b"] for file in (model, first))
    assert whole == parts
