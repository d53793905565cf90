"""Real GPU builds of llama.cpp, on Mesa's software Vulkan device, which has no sensors."""

import json
import os
import re
import subprocess
import tomllib
from pathlib import Path

import pytest
from harness import check, names

SHORT = ["--max-tokens", 32]
ONE_PROMPT = [*SHORT, "--prompts", "prompts.txt"]


@pytest.fixture(params=["packaged", "current"])
def vulkan(request, bench, model):
    """Gives the engine one GPU. Returns a function that says how many MiB are free on it."""
    if request.param == "current":
        if "TOKDYNO_TEST_CURRENT" not in os.environ:
            pytest.skip("scripts/test --full builds the current llama.cpp")
        bench.env["PATH"] = f"{os.environ['TOKDYNO_TEST_CURRENT']}:{bench.env['PATH']}"
    bench.env |= {"VK_DRIVER_FILES": os.environ["TOKDYNO_TEST_VULKAN"], "GGML_VK_VISIBLE_DEVICES": "0"}
    # Compiling the shaders would take most of each test's time.
    bench.env["MESA_SHADER_CACHE_DIR"] = os.environ["TOKDYNO_TEST_CACHE"] + "/shaders"
    bench.write("prompts.txt", "Hello\n")

    def free_mib():
        listed = subprocess.check_output(["llama-server", "--list-devices"], env=bench.env, text=True)
        return int(re.search(r"(\d+) MiB free", listed)[1])

    return free_mib


def init(bench, *args):
    return tomllib.loads(Path(bench.json("init", "--name", "made", *args)["config"]).read_text())


def gpu_layers(run):
    return run["launch"]["placement"]["gpu_layers"]


def test_init_chat_and_both_ladders_use_the_gpu(bench, model, vulkan):
    assert init(bench, model)["settings"]["gpu_layers"] == "all"
    runs = [
        bench.chat("made", *ONE_PROMPT),
        *bench.json("depth", "made", "--depths", 0, "--repeat", 1, "--pause", 0, *SHORT),
    ]
    for run in runs:
        assert check(run, "placement")["result"] == "pass" and "Vulkan0, llvmpipe" in check(run, "placement")["detail"]
        shares = {share["device"]: share["weights_bytes"] for share in run["launch"]["placement"]["shares"]}
        assert gpu_layers(run) == 5 and shares["Vulkan0"] == pytest.approx(model.stat().st_size, rel=0.1)
        assert run["results"][0]["power_w"] is None and "no sensor" in run["unknown"]["power_w"]
    assert runs[0]["machine"] == bench.json("doctor", env={"GGML_VK_VISIBLE_DEVICES": ""})["machine"]
    assert "GPU 0" in bench.run("doctor").stdout
    assert all(result["ok"] for result in bench.json("verify"))


@pytest.mark.parametrize(
    ("keys", "layers", "tag"), [({"settings": {"gpu_layers": 3}}, 3, "partly on CPU"), ({"gpus": []}, 0, "on CPU")]
)
def test_a_model_that_is_not_wholly_on_the_gpu(bench, model, vulkan, keys, layers, tag):
    run = bench.chat(bench.config(model=model, **keys), *ONE_PROMPT)
    assert (gpu_layers(run), tag in run["tags"], len(run["launch"]["devices"])) == (layers, True, min(layers, 1))


def test_a_command_that_fits_itself_is_pinned_as_it_ran(bench, model, vulkan):
    # No layer fits beside this margin, even at the shortest context that the engine will choose.
    config = init(bench, "--", "llama-server", "-m", model, "-ngl", "auto", "--fit", "on", "-fitt", vulkan() + 4000)
    settings = config["settings"]
    assert (settings["gpu_layers"], settings["context"], "args" in config) == (0, 4096, False)
    assert (settings["slots"], settings["kv_unified"], settings["cache_ram"]) == (4, True, 8192)


def test_rig_needs_no_sensor(bench, model, vulkan):
    test = {"id": "T", "model": "Tiny", "quant": "F16", "repository": "owner/tiny", "file": "tiny.gguf", "memory_gb": 1}
    test |= {"bytes": model.stat().st_size, "prompts": [64], "generate": 16, "repeat": 2, "idle_s": 0}
    run = bench.json("rig", "--tests", bench.write("tests.json", json.dumps([test])), "--model-file", model)
    result = run["findings"]["result"]
    assert names(run) == ["pp64", "tg16"] and result["gpus"][0]["model"].startswith("llvmpipe")
    assert (result["engine"]["backend"], result["test"]["gpus_used"], result["telemetry"]["power_w"]["avg"]) == (
        "Vulkan",
        1,
        None,
    )


def test_tune_searches_the_gpu_layers(bench, model, vulkan):
    config = bench.config(model=model, settings={"context": 1024})
    searched = bench.json("tune", config, "--no-confirm", "--max-time", 1, *SHORT, status=None)["settings"]["space"]
    assert list(searched[0][0]) == ["gpu_layers"]
    run = bench.json("tune", config, "--set", "gpu_layers=1", "--no-confirm", "--force", "--prompt-tokens", 16, *SHORT)
    assert [row["outcome"] for row in run["results"] if row["settings"] == {"gpu_layers": 1}] == ["measured"]
