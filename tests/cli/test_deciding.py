"""ab, quality, tune and pick."""

import re
import subprocess
import time
from pathlib import Path

import pytest
from harness import BINARY, alive, check
from models import write_run
from test_benchmarks import scored_run

SHORT = ("--max-tokens", 32, "--warmup", 0)


def published(bench, run):
    assert bench.run("verify", run["id"]).returncode == 0
    bench.run("site", "--out", "www")
    page = next(path for path in (bench.folder / "www").rglob("*.html") if run["id"] in str(path))
    return bench.run("show", run["id"]).stdout, page.read_text()


def test_ab_finds_the_faster_server_in_balanced_blocks_and_gates_on_it(bench, sim):
    fast, slow = sim(gap_ms=2), sim(gap_ms=4)
    run = bench.json("ab", fast.url, slow.url, *SHORT, "--precision", "10%", "--fail-if-slower", 10, status=1)
    decode = run["results"][0]
    assert (run["status"], decode["name"], decode["verdict"]) == ("valid", "decode_tok_s", "a")
    assert decode["ratio"]["low"] < decode["ratio"]["estimate"] < decode["ratio"]["high"] < 1
    assert decode["ratio"]["estimate"] == pytest.approx(0.5, rel=0.15)
    assert re.fullmatch("ab--(abba|baab){4,}", run["settings"]["order"])
    for text in published(bench, run):
        assert "Decode" in text
    bench.run("ab", slow.url, fast.url, *SHORT, "--precision", 10, "--fail-if-slower", 10)


def test_ab_warms_the_card_and_compares_energy(bench, sim, gpus):
    gpus.add(counter_w=200, power_mw=200_000)
    run = bench.json("ab", sim(gap_ms=20).url, sim(gap_ms=10).url, *SHORT, "--precision", 20, "--max-time", 40)
    energy = run["results"][-1]
    assert (energy["name"], energy["verdict"]) == ("tokens_per_joule", "b")
    assert energy["a"] == pytest.approx(32 / (200 * 0.625), rel=0.1)
    assert energy["b"] == pytest.approx(32 / (200 * 0.315), rel=0.1)
    # A quarter of the time is too short to see a steady temperature.
    assert check(run, "steady_heat")["result"] == "warn"
    assert {request["row"] for request in bench.requests(run) if request["round"] < 8}.isdisjoint("ab")


def test_ab_has_one_engine_up_at_a_time(bench):
    alone = "for p in $(cat engine.pid); do kill -0 $p && touch overlap; done"
    a = bench.scripted_config("a", {"gap_ms": 4}, before=alone)
    b = bench.scripted_config("b", {"gap_ms": 2}, before=alone)
    run = bench.json("ab", a, b, *SHORT, "--precision", 20)
    assert run["results"][0]["verdict"] == "b"
    assert len(bench.engine_pids()) >= 16
    assert not (bench.folder / "overlap").exists()
    assert not any(map(alive, bench.engine_pids()))


def test_ab_keeps_its_blocks_and_the_log_when_a_later_launch_fails(bench):
    dies = "echo >> launches; [ $(wc -l < launches) -gt 4 ] && echo 'out of memory at last' && exit 1"
    run = bench.json("ab", bench.scripted_config("a"), bench.scripted_config("b", before=dies), *SHORT, status=1)
    assert check(run, "completed")["detail"].startswith("B failed") and run["results"][0]["blocks"] == 1
    assert "at last" in (bench.lab / "runs" / run["id"] / "private/engine.log").read_text()


def test_ab_out_of_time_before_it_has_an_interval_passes_no_gate(bench, sim):
    urls = sim(gap_ms=10).url, sim(gap_ms=20).url
    run = bench.json("ab", *urls, *SHORT, "--max-time", 2, "--fail-if-slower", 5, status=1)
    assert run["status"] == "invalid"


def test_quality_gives_the_figures_of_llama_perplexity_and_reuses_its_baseline(bench, model):
    full = bench.config("full", model=model)
    small = bench.config("small", model=model, settings={"kv_type_k": "q4_0"})
    first, second = bench.json("quality", small, full, "--chunks", 2)
    assert [run["launch"]["config"] for run in (first, second)] == ["full", "small"]
    text = bench.lab / "runs" / first["id"] / "private/text.txt"
    own = subprocess.run(
        ["llama-perplexity", "-m", model, "-f", text, "-c", "512", "--chunks", "2"],
        capture_output=True,
        text=True,
        check=True,
    )
    perplexity = float(re.search(r"PPL = (\S+)", own.stdout + own.stderr)[1])
    assert first["results"][0]["perplexity"] == pytest.approx(perplexity, rel=1e-3)
    assert second["results"][0]["kl_divergence"] > 0
    assert 0 < second["results"][0]["top_token_percent"] <= 100
    (again,) = bench.json("quality", small, full, "--chunks", 2)
    assert again["results"] == second["results"]
    for shown in published(bench, second):
        assert "KL divergence" in shown


def test_a_silent_llama_perplexity_leaves_an_invalid_run_and_no_draft(bench, model):
    config = scripted_engine(bench, model)
    bench.write(
        "llama-perplexity",
        """#!/bin/sh
case "$*" in *--help* | *--version*) exec llama-perplexity "$@";; esac
while [ "$1" != --kl-divergence-base ]; do shift; done
touch "$2" && echo "$2" > draft && exec sleep 60
""",
        executable=True,
    )
    small = bench.config("small", model=model, settings={"kv_type_k": "q4_0"})
    done = bench.run("quality", small, "--baseline", config, "--timeout", 0.1, status=1)
    assert "llama-perplexity printed nothing" in done.stdout + done.stderr
    assert [run["status"] for run in bench.runs()] == ["invalid"]
    assert not Path((bench.folder / "draft").read_text().strip()).exists()


def test_llama_perplexity_runs_again_when_its_last_lines_are_lost(bench, model):
    config = scripted_engine(bench, model)
    bench.write(
        "llama-perplexity",
        f"""#!/bin/sh
case "$*" in *--help* | *--version*) exec llama-perplexity "$@";; esac
[ -e {bench.folder}/lost ] && exec llama-perplexity "$@"
touch {bench.folder}/lost
llama-perplexity "$@" 2>&1 | sed '/calculating perplexity/q'
""",
        executable=True,
    )
    run = bench.json("quality", config, "--chunks", 1)
    assert (bench.folder / "lost").exists()
    assert (run[0] if isinstance(run, list) else run)["results"][0]["perplexity"] > 1


def test_an_unknown_error_is_not_shown_as_zero(bench):
    row = {"name": "quality", "perplexity": 12.5, "perplexity_se": None}
    write_run(bench, {"id": "20270103-000000000-abcdef", "kind": "quality", "results": [row]})
    assert re.search(r"12\.500$", bench.run("show").stdout, re.MULTILINE)


def test_quality_refuses_what_it_cannot_compare(bench, model, sim):
    assert "takes GGUF files" in bench.refusal("quality", sim().url)
    other = bench.folder / "other.gguf"
    other.write_bytes(model.read_bytes().replace(b"<|im_end|>", b"<|my_end|>"))
    assert "different vocabularies" in bench.refusal("quality", model, other)
    assert "too short" in bench.refusal("quality", model, "--text", bench.write("short.txt", "Hello."))
    assert bench.runs() == []


def scripted_engine(bench, model, threads=1):
    """A llama-server whose thread count decides its speed, and how it fails."""
    program = bench.write(
        "llama-server",
        f"""#!/bin/sh
case "$*" in *--help* | *--version* | *--list-devices*) exec llama-server "$@";; esac
while [ $# -gt 0 ]; do
  case $1 in --port) port=$2;; -t | --threads) threads=$2;; -tb) echo $threads $2 >> pairs;; esac
  shift
done
echo $threads >> tried
case $threads in
  1) script='"gap_ms": 4';;
  2) script='"gap_ms": 2';;
  3) script='"gap_ms": 12';;
  4) echo 'cudaMalloc failed: out of memory'; exit 1;;
  6) script='"gap_ms": 10, "rules": [{{"from": 2, "gap_ms": 2}}]';;
  7) script='"gap_ms": 8, "rules": [{{"from": 2, "gap_ms": 1.6}}]';;
  8) script='"gap_ms": 2'; [ $(grep -c 8 tried) -gt 2 ] && exit 1;;
  10) script='"gap_ms": 2'; [ $(grep -c 10 tried) -gt 1 ] && script='"gap_ms": 2, "tokens": 8';;
  9) script='"gap_ms": 1'; sleep 3;;
  5) script='"gap_ms": 1, "word": "@@@@"';;
esac
exec {BINARY} simulate "{{\\"ttft_ms\\": 5, $script}}" --port $port
""",
        executable=True,
    )
    return bench.config(model=model, binary=program, settings={"threads": threads})


def test_tune_drops_losers_survives_bad_settings_and_writes_a_confirmed_winner(bench, model):
    config = scripted_engine(bench, model)
    run = bench.json("tune", config, "--set", "threads=1,2,3,4,5", *SHORT, "--max-time", 20)
    assert {row["name"]: row["outcome"] for row in run["results"]} == {
        "start": "measured",
        "threads=2": "measured",
        "threads=3": "dropped",
        "threads=4": "out_of_memory",
        "threads=5": "damaged",
    }
    assert run["findings"]["winner"] == {"threads": 2}
    assert check(run, "confirmed")["result"] == "pass"
    assert bench.chat("config-tuned.toml", *SHORT)["launch"]["settings"]["threads"] == 2
    for text in published(bench, run):
        assert "threads=2" in text
    assert "exists already" in bench.refusal("tune", config, "--set", "threads=1,2")


def test_tune_has_a_usual_space_that_starts_with_what_fits(bench, model, gpus):
    gpus.add(busy=0)
    run = bench.json("tune", scripted_engine(bench, model), *SHORT, "--context", 1024, "--no-confirm")
    searched = [list(choices[0]) for choices in run["settings"]["space"]]
    assert searched == [["gpu_layers"], ["flash_attention"], ["kv_type_k", "kv_type_v"]]
    for row in run["results"]:
        # The engine is a CPU build, so a count of GPU layers cannot be what it claims.
        usual = "failed" if "gpu_layers" in row["settings"] else "measured"
        # The search meets this combination only where flash attention happens to lose.
        cannot_work = row["settings"].get("flash_attention") is False and "q" in row["settings"].get("kv_type_v", "")
        assert row["outcome"] == ("skipped" if cannot_work else usual)


def test_tune_skips_a_quantised_v_cache_without_flash_attention(bench, model):
    lists = ("--set", "flash_attention=off", "--set", "kv_type=f16,q8_0")
    run = bench.json("tune", scripted_engine(bench, model), *lists, *SHORT, "--grid", "--no-confirm")
    assert {row["name"]: row["outcome"] == "skipped" for row in run["results"]} == {
        "start": False,
        "flash_attention=false": False,
        "flash_attention=false kv_type_k=q8_0 kv_type_v=q8_0": True,
    }
    assert "needs flash attention" in " ".join(bench.run("show").stdout.split())


def test_tune_for_prompt_speed_on_llama_server(bench, model):
    config = bench.config(model=model, settings={"threads": 1})
    flags = ("--for", "prompt", "--prompt-tokens", 200, "--set", "micro_batch=1,512", "--no-confirm")
    run = bench.json("tune", config, *flags, *SHORT, "--extra-body", '{"ignore_eos": true}')
    assert [(row["name"], row["outcome"]) for row in run["results"]] == [
        ("start", "measured"),
        ("micro_batch=1", "dropped"),
    ]


def test_tune_for_efficiency(bench, model, gpus):
    args = ("tune", scripted_engine(bench, model), "--for", "efficiency", "--set", "threads=1,2", "--no-confirm")
    assert "needs a GPU" in bench.refusal(*args)
    gpus.add(counter_w=200, power_mw=200_000)
    run = bench.json(*args, "--max-tokens", 128)
    assert run["findings"]["winner"] == {"threads": 2}
    assert run["results"][0]["value"] == pytest.approx(500 / 200, rel=0.15)


def test_tune_resumes_without_repeating_a_trial(bench, model):
    args = ("tune", scripted_engine(bench, model), "--set", "threads=1,2,3", *SHORT, "--no-confirm")
    assert check(bench.json(*args, "--max-time", 0.1), "search")["result"] == "warn"
    assert bench.json(*args)["findings"]["winner"] == {"threads": 2}
    assert (bench.folder / "tried").read_text().split() == ["1", "2", "3"]


def test_tune_replaces_the_config_of_an_unfinished_search(bench, model):
    args = ("tune", scripted_engine(bench, model), "--set", "threads=1,9,3", *SHORT, "--no-confirm")
    assert check(bench.json(*args, "--max-time", 3), "search")["result"] == "warn"
    assert "unfinished" in (bench.folder / "config-tuned.toml").read_text()
    bench.json(*args)
    assert "unfinished" not in (bench.folder / "config-tuned.toml").read_text()


def test_tune_judges_a_trial_on_the_same_prompts(bench, model):
    run = bench.json("tune", scripted_engine(bench, model, 6), "--set", "threads=6,7", *SHORT, "--no-confirm")
    assert run["findings"]["winner"] == {"threads": 7}


def test_tune_writes_no_winner_that_fails_its_confirmation(bench, model):
    run = bench.json("tune", scripted_engine(bench, model), "--set", "threads=1,8", *SHORT, status=1)
    assert check(run, "confirmed")["result"] == "fail" and not (bench.folder / "config-tuned.toml").exists()


def test_tune_writes_no_winner_after_an_invalid_ab_run(bench, model):
    run = bench.json("tune", scripted_engine(bench, model), "--set", "threads=1,10", *SHORT, "--max-time", 12, status=1)
    assert "no valid result" in check(run, "confirmed")["detail"]
    assert not (bench.folder / "config-tuned.toml").exists()


def test_tune_cuts_a_trial_that_outlasts_its_time(bench, model):
    began = time.monotonic()
    run = bench.json("tune", scripted_engine(bench, model, 3), "--max-tokens", 3000, "--max-time", 1, status=1)
    assert time.monotonic() - began < 30  # the trial would take 108 s
    assert check(run, "search")["result"] == "warn"


def test_a_grid_holds_a_value_whose_default_would_move(bench, model):
    lists = ("--set", "batch_threads=1,2", "--set", "threads=1,2")
    bench.json("tune", scripted_engine(bench, model), *lists, *SHORT, "--grid", "--no-confirm")
    assert sorted((bench.folder / "pairs").read_text().splitlines()) == sorted(["1 1", "1 2", "2 1", "2 2"] * 3)


def test_tune_refuses_a_space_that_is_empty_or_mistyped(bench, model):
    config = bench.config(model=model, settings={"threads": 1})
    assert "search space is empty" in bench.refusal("tune", config, "--set", "threads=1")
    assert "treads" in bench.refusal("tune", config, "--set", "treads=1,2")
    assert bench.runs() == []


def test_pick_names_a_tie_and_the_run_that_settles_it(bench):
    assert "no run" in bench.refusal("pick")
    for name, speed in (("a", 500), ("b", 495), ("slow", 125)):
        run = bench.json("chat", bench.scripted_config(name, before=f"# {name}"), *SHORT)
        # Exact speeds, so that the tie does not hang on this machine's load.
        run["results"][0]["decode_tok_s"] = speed
        write_run(bench, run | {"departures": []})
    choice = bench.json("pick", "--min-speed", 200)
    assert (choice["config"]["name"], choice["tied_with"], list(choice["ruled_out"])) == ("a", ["b"], ["slow"])
    assert choice["why"].startswith("fastest; quality not measured")
    assert choice["settle_by"] == "tokdyno ab a b"
    assert f"tokdyno serve {bench.folder}/a.toml\n" in bench.run("pick", "--for", "speed").stdout
    assert bench.json("pick", "--min-speed", 900, status=1)["config"] is None
    assert bench.json("pick", "--for", "efficiency", status=1)["config"] is None
    assert "was not measured" in bench.json("pick", "--max-power", 300, status=1)["ruled_out"]["a"]
    # No GPU can be read here, and nothing shows that the engine used none.
    assert "was not measured" in bench.json("pick", "--vram", 24, status=1)["ruled_out"]["a"]


def test_pick_follows_ab_verdicts_in_any_order_and_for_the_right_model(bench):
    def side(model):
        return {"config_hash": "multi", "engine_build": "b", "machine": "m", "settings": {"model_sha256": model}}

    def store(kind, **fields):
        write_run(
            bench, {"id": f"20270103-{len(bench.runs()):09}-abcdef", "kind": kind, "protocol": f"{kind}/1"} | fields
        )

    for model, speed in (("a", 100), ("b", 99), ("c", 98)):
        rows = [{"name": "default", "decode_tok_s": speed}]
        store("chat", results=rows, server={"model": model}, launch={"config": "multi"}, **side(model))
    assert bench.json("pick")["settle_by"] == "tokdyno ab multi multi --model a --model-b b"
    for loser, winner in ("ac", "cb"):
        rows = [{"name": "decode_tok_s", "verdict": "b"}]
        store("ab", results=rows, machine="m", settings={"sides": [side(loser), side(winner)]})
    choice = bench.json("pick")
    assert (choice["config"]["model"], choice["tied_with"]) == ("b", [])


def test_pick_parts_tied_scores_of_one_model_by_kl_divergence(bench):
    def launch(name):
        return {"config": name, "files": {"model": name[:2]}, "args": name.split("+")[1:]}

    for name in ("q4", "q8", "q8+yarn"):
        scored_run(bench, name, "A", launch=launch(name), server={"model": "one"})
    assert bench.json("pick")["settle_by"].count(" q") == len(["quality", "q4", "q8", "q8+yarn"])
    for number, (name, divergence) in enumerate((("q4", 0.2), ("q8", 0.004), ("q8+yarn", 0.3))):
        row = {"name": "quality", "kl_divergence": divergence, "kl_divergence_se": 0.001}
        run = {"id": f"20270103-{number:09}-abcdef", "kind": "quality", "results": [row], "launch": launch(name)}
        write_run(bench, run | {"config_hash": name, "machine": "m", "settings": {"baseline": launch("f16")}})
    choice = bench.json("pick")
    assert (choice["config"]["name"], choice["tied_with"]) == ("q8", [])
    assert "least KL divergence" in choice["why"]
