"""`bench`: its figures, its targets, and its one table."""

import json
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from harness import BINARY, call, failed_checks, names, wait_until

SHORT = ("--depths", 0, "--max-tokens", 32)


def table_of(printed):
    """The rows of the one table, each as its cells."""
    (table,) = [block for block in printed.split("\n\n") if block.startswith("Model ")]
    return [re.split(r"\s{2,}", line.strip()) for line in table.splitlines()]


def test_both_speeds_at_each_depth_are_the_true_ones_and_the_context_is_read_once(bench, sim):
    # The first token's wait hides the time that the scripted server itself needs for a long prompt.
    server = sim(ttft_ms=150, gap_ms=4, prompt_ms_per_token=0.2, slowdown_per_1k_tokens=0.05)
    (run,) = bench.json("bench", server.url)
    assert (run["kind"], run["status"], names(run)) == ("bench", "valid", ["d0", "d4096", "d16384"])
    for row in run["results"]:
        assert row["decode_tok_s"] == pytest.approx(250 / (1 + 0.05 * (row["depth"] + 64) / 1000), rel=0.05)
        assert row["prompt_tok_s"] == pytest.approx(5000 / (1 + 0.05 * (row["depth"] + 256) / 1000), rel=0.1)
        assert row["decode_interval"]["low"] < row["decode_tok_s"] < row["decode_interval"]["high"]
    counts = [request["server"] for request in bench.requests(run)]
    read = [count["prompt_tokens"] - count["cached_tokens"] for count in counts]
    assert sum(tokens for tokens in read if tokens > 700) < 1.1 * 16384
    bench.run("verify", run["id"])


def test_a_slow_machine_goes_less_deep_and_says_so(bench, sim):
    done = bench.run("bench", sim(gap_ms=2, prompt_ms_per_token=1).url, "--budget", "12s")
    (run,) = bench.runs()
    assert run["results"][-1]["depth"] < 16384
    assert "too slow" in run["unknown"]["d16384"]
    assert "--budget" in done.stdout


def test_a_cache_that_answers_in_place_of_reading_fails_the_checks(bench, sim):
    (run,) = bench.json("bench", sim(cached_tokens=400, prompt_ms_per_token=0.1).url, *SHORT, status=1)
    assert run["status"] == "invalid"
    assert any("cache" in name for name in failed_checks(run))


def test_a_folder_gives_one_table_and_names_what_it_could_not_measure(bench, model):
    cache = bench.folder / "models/models--org--m/snapshots/abc"
    cache.mkdir(parents=True)
    (cache / "linked.gguf").symlink_to(model)
    shutil.copy(model, cache / "mmproj-f16.gguf")
    (cache / "damaged.gguf").write_bytes(model.read_bytes()[:100_000])
    splitter = Path(shutil.which("llama-server")).resolve().with_name("llama-gguf-split")
    subprocess.run([splitter, "--split-max-tensors", "12", model, cache / "split"], check=True, capture_output=True)
    assert len(list(cache.glob("split-*"))) > 1
    done = bench.run("bench", "models", *SHORT, "--set", "threads=1", status=1)
    assert re.match(r"(Left out.*\n)?3 models will take about", done.stderr)
    assert "mmproj-f16.gguf, which is a projector" in done.stderr
    assert [row[0] for row in table_of(done.stdout)] == ["Model", "damaged", "linked", "split"]
    assert re.search(r"damaged\S*: .*cut short", done.stdout.replace("\n  ", " "))
    assert [run["status"] for run in bench.runs()] == ["valid", "valid"]


def test_a_sweep_has_a_column_for_each_setting_and_says_why_it_skips(bench, model):
    sweep = ("--set", "t=1", "--set", "fa=0", "--set", "kv_type=f16,q8_0")
    done = bench.run("bench", model, *SHORT, *sweep)
    header, *rows = table_of(done.stdout)
    assert {"threads", "flash_attention", "kv_type"} <= set(header)
    assert [row[header.index("kv_type")] for row in rows] == ["f16", "q8_0"]
    assert "a quantised V cache needs flash attention" in " ".join(done.stdout.split())
    (run,) = bench.runs()
    assert "-t 1" in " ".join(run["launch"]["command"])


def test_a_sweep_that_can_never_work_is_refused_once(bench, model, sim):
    assert bench.refusal("bench", model, "--set", "treads=1,2").count("'treads'") == 1
    assert "server that is running" in bench.refusal("bench", sim().url, "--set", "t=1,2")


def test_a_stopped_job_goes_on_where_it_was(bench):
    configs = [bench.scripted_config(name, {"gap_ms": 4}) for name in ("first", "second")]
    job = bench.start("bench", *configs, *SHORT)
    wait_until(lambda: len(bench.engine_pids()) == 2, 60)
    job.send_signal(signal.SIGINT)
    assert "The same command goes on" in job.communicate()[1]
    done = bench.run("bench", *configs, *SHORT)
    assert "Resuming: 1 of 2" in done.stderr
    assert [row[0] for row in table_of(done.stdout)] == ["Model", "first", "second"]
    assert len(bench.engine_pids()) == 3


def test_each_model_of_a_llama_swap_file_is_launched_by_its_own_command(bench):
    script = json.dumps({"ttft_ms": 5, "gap_ms": 8})
    file = bench.write(
        "swap.yaml",
        f"""
macros:
  scripted: {BINARY} simulate --port ${{PORT}}
models:
  slow:
    cmd: |
      # A comment.
      ${{scripted}}
        '{script}'
  absent:
    cmd: /no/such/program --port ${{PORT}}
  fast:
    cmd: >
      ${{scripted}} '{script.replace("8", "4")}'
""",
    )
    done = bench.run("bench", file, *SHORT, status=1)
    assert [row[0] for row in table_of(done.stdout)] == ["Model", "slow", "absent", "fast"]
    assert [run["results"][0]["decode_tok_s"] for run in bench.runs()] == pytest.approx([125, 250], rel=0.05)
    assert "fast is the fastest" in done.stdout
    assert "swap.yaml:2" in bench.refusal("bench", bench.write("swap.yaml", "models:\n  a: b: c\n"))


def test_every_model_of_an_ollama_is_measured_and_it_is_left_as_it_was(bench, model):
    url, _ = bench.ollama(model, "one", "two")

    def resident():
        return [item["name"] for item in json.loads(call(f"{url}/api/ps"))["models"]]

    call(f"{url}/api/generate", {"model": "one"})
    assert resident() == ["one:latest"]
    done = bench.run("bench", url, "--model", "all", *SHORT)
    assert sorted(row[0] for row in table_of(done.stdout)[1:]) == ["one:latest", "two:latest"]
    assert resident() == ["one:latest"]


def test_chat_takes_a_sweep_and_every_model_of_a_server(bench, sim, model):
    runs = bench.chat(sim(models=["a", "b"]).url, "--model", "all")
    assert [run["server"]["model"] for run in runs] == ["a", "b"]
    runs = bench.chat(model, "--set", "threads=1", "--set", "micro_batch=64,128", "--max-tokens", 32)
    assert [run["launch"]["settings"]["micro_batch"] for run in runs] == [64, 128]
