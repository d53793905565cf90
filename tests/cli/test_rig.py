"""`rig` on real llama-bench and real Ollama, with a scripted GPU; and the calculator."""

import json
import shutil
import subprocess

import pytest
from boards import Board
from browser import chromium, watched_page
from harness import BUILD, MIB, ROOT, SANITISED, failed_checks, names, shared


@pytest.fixture
def tests_file(bench, model):
    test = {
        "id": "T",
        "model": "Tiny",
        "quant": "F16",
        "repository": "owner/tiny",
        "file": "tiny.gguf",
        "bytes": model.stat().st_size,
    }
    test |= {
        "memory_gb": 30,
        "architecture": "llama",
        "prompts": [16, 512],
        "generate": 400,
        "repeat": 2,
        "idle_s": 0.7,
    }
    return bench.write("tests.json", json.dumps([test]))


@pytest.fixture
def llama_bench(bench, gpus):
    """The real one is built for the CPU. This has it say that it saw the scripted cards, and load them as it runs."""
    for index, (gib, name) in enumerate(
        [(8, "Small GPU"), (24, "NVIDIA GeForce RTX 3090"), (12, "NVIDIA GeForce RTX 3090")]
    ):
        gpus.add(index, name=name, total=gib * 1024 * MIB, busy=0, power_mw=100_000, counter_w=100)
    script = f"""#!/bin/sh
    case $1 in --list-devices) echo 'Available devices:'; echo '  CUDA0: Scripted (24576 MiB)'; exit;; --help) ;; *)
      echo "$CUDA_VISIBLE_DEVICES $*" > called; for card in 1 2; do echo 95 > nvml/$card/busy; done;; esac
    {shutil.which("llama-bench")} "$@" | sed 's/"gpu_info": ""/"gpu_info": "Scripted"/'
    """
    return bench.write("bin/llama-bench", script, executable=True)


def test_the_waiting_page_shows_where_a_rig_lands(bench, model, tests_file, llama_bench):
    board = Board(bench, "--tests", tests_file)
    with chromium() as browser, watched_page(browser, board.url) as page:
        page.goto(board.url + "/join")
        page.get_by_label("Test").first.select_option("T")
        page.get_by_label("Handle").fill("attic")
        page.get_by_role("button", name="Get my prompt").click()
        page.get_by_text("Waiting for your result").wait_for()
        _, *command = page.inner_text("#command").split()
        done = bench.run(*command, "--llama-bench", llama_bench, "--model-file", model, "--no-mmap", stdin="yes\n")
        page.get_by_text("You are number 1 in test T.").wait_for()
    assert "withdraw" in done.stderr

    (run,), (rig,) = bench.runs(), board.rigs()
    cards, *words = (bench.folder / "called").read_text().split()
    assert [uuid[-1] for uuid in cards.split(",")] == ["1", "2"]
    assert " ".join(words) == f"-m {model} -ngl 99 -fa 1 -p 16,512 -n 400 -r 2 -o json -mmp 0 --progress"
    reported = json.loads((bench.lab / "runs" / run["id"] / "private/llama-bench.json").read_text())
    assert names(run) == ["pp16", "pp512", "tg400"]
    assert [rig["test"]["prefill_tps"]["512"], rig["test"]["decode_tps"]] == pytest.approx(
        [row["avg_ts"] for row in reported[1:]], abs=0.01
    )
    assert (rig["test"]["gpus_used"], [gpu["vram_gb"] for gpu in rig["gpus"]], rig["engine"]["backend"]) == (
        2,
        [24, 12, 8],
        "CUDA",
    )
    assert [rig["telemetry"]["idle_w"], rig["telemetry"]["power_w"]["avg"]] == pytest.approx([200, 200], rel=0.05)
    assert (
        {key: rig[key] for key in run["findings"]["result"]}
        == run["findings"]["result"]
        == json.loads(done.stdout[done.stdout.index("\n{") :])
    )
    assert bench.json("verify", run["id"])[0]["ok"]


def test_nothing_is_sent_without_a_yes_and_a_dead_link_costs_no_rerun(bench, model, tests_file, llama_bench):
    board = Board(bench, "--tests", tests_file)
    link = board.link("T")
    args = ("rig", "--llama-bench", llama_bench, "--model-file", model, "--submit")
    assert "has expired" in bench.refusal(*args, link + "0")
    assert "Nothing was sent" in bench.run(*args, link).stderr
    assert board.rigs() == []
    assert "--run 20" in bench.run("rig", "--run", "last", "--submit", link + "0", stdin="y\n", status=1).stderr
    bench.run("rig", "--run", "last", "--submit", link, stdin="y\n")
    assert (len(board.rigs()), len(bench.runs())) == (1, 1)


def test_the_largest_test_is_chosen_and_a_download_is_asked_for(bench, model, tests_file, llama_bench, sim):
    hub = sim()
    args = ("rig", "--llama-bench", llama_bench)
    message = bench.refusal(*args, stdin="n\n", env={"HF_ENDPOINT": hub.url})
    assert "Test M: Qwen3.6-35B-A3B UD-Q4_K_M, on 1 GPU" in message and "(20.6 GiB)" in message
    assert hub.log() == []
    assert "Test S" in bench.refusal(*args, "--gpu", 0)
    assert "its architecture is llama, not qwen3" in bench.refusal(*args, "--gpu", 0, "--model-file", model)
    assert "needs 24 GB" in bench.refusal(*args, "--gpu", 0, "--test", "M")

    shutil.copy(model, bench.write("hub/owner/tiny/resolve/main/tiny.gguf", ""))
    run = bench.json(*args, "--tests", tests_file, stdin="y\n", env={"HF_ENDPOINT": (bench.folder / "hub").as_uri()})
    assert run["findings"]["result"]["test"]["tier"] == "T"


def test_ollama_stands_in_and_a_run_on_the_cpu_gives_no_result(bench, model, tests_file, llama_bench):
    (bench.folder / "only").mkdir()
    (bench.folder / "only/ollama").symlink_to(shutil.which("ollama"))
    run = bench.json(
        "rig", "--tests", tests_file, "--model-file", model, env={"PATH": f"{bench.folder}/only:/bin"}, status=1
    )
    requests = [
        request["server"] for request in bench.requests(run) if request["row"] == "rig" and request["fault"] == "none"
    ]
    assert ("placement" in failed_checks(run), run["findings"]["result"], run["protocol"]) == (
        True,
        None,
        "rig-ollama/1",
    )
    assert run["results"][0]["samples_tok_s"] == pytest.approx(
        [1e9 * counts["prompt_tokens"] / counts["prompt_ns"] for counts in requests]
    )
    assert min(counts["prompt_tokens"] for counts in requests) > 500


def test_no_gpu(bench, model):
    assert "can read none here" in bench.refusal("rig")


SEVEN_B = ("--size-gib", 3.56, "--params-b", 6.74)


@pytest.mark.parametrize(
    ("printed", "name"),
    [
        ("NVIDIA GeForce RTX 4070 Ti SUPER", "RTX 4070 Ti Super"),
        ("rtx4070ti", "RTX 4070 Ti"),
        ("NVIDIA GeForce RTX 3060", "RTX 3060 12GB"),
        ("RTX 3080 10 GB", "RTX 3080 10GB"),
        ("NVIDIA RTX 6000 Ada Generation", "RTX 6000 Ada"),
        ("NVIDIA RTX PRO 6000 Blackwell Workstation Edition", "RTX PRO 6000"),
        ("NVIDIA A100-SXM4-80GB", "A100 80GB SXM"),
        ("NVIDIA H100 80GB HBM3", "H100 SXM"),
        ("Tesla P100-PCIE-16GB", "Tesla P100"),
        ("AMD Radeon RX 7900 XTX (RADV NAVI31)", "RX 7900 XTX"),
        ("Radeon 8060S Graphics", "Radeon 8060S (Strix Halo)"),
        ("Intel(R) Arc(TM) A770 Graphics", "Arc A770 16GB"),
        ("Apple M3 Max (30-core GPU)", "Apple M3 Max 30c"),
        ("NVIDIA GeForce RTX 4090 Laptop GPU", None),
        ("RTX 3060 8GB", None),
    ],
)
def test_gpu_names(bench, printed, name):
    if name:
        assert bench.json("estimate", "--gpu", printed, *SEVEN_B)["gpu"]["name"] == name
    else:
        reason = "knows no laptop chip" if "Laptop" in printed else "does not know the GPU"
        assert reason in bench.refusal("estimate", "--gpu", printed, *SEVEN_B)


@pytest.mark.skipif(SANITISED, reason="minutes of arithmetic")
def test_fitting_again_gives_the_stored_constants_and_the_manuals_errors(tmp_path):
    command = [BUILD / "fit_speeds", shared("data/speeds/speeds.csv"), tmp_path / "fitted.json"]
    assert "RTX 4070," not in command[1].read_text(), "the next test needs a card that is not in the fit"
    tables = subprocess.check_output(command, text=True)
    assert "MoE" in tables and tables in (ROOT / "docs/estimate.md").read_text()
    stored = json.loads((ROOT / "data/known/calibration.json").read_text())
    assert json.loads((tmp_path / "fitted.json").read_text()) == pytest.approx(stored, rel=0.01)


def test_a_published_speed_on_a_card_that_the_fit_never_saw(bench):
    """Ternary Bonsai 2 27B on an RTX 4070. Neither the card nor the model is among the calculator's measurements."""
    estimate = bench.json("estimate", "--gpu", "RTX 4070", "--size-gib", 5.53, "--params-b", 26.9)
    assert estimate["low"] < 57.05 < estimate["high"] < 1.5 * estimate["low"]


def test_estimates(bench, model):
    moe = ("--gpu", "NVIDIA RTX A4500", "--size-gib", 20.6, "--params-b", 35, "--active-params-b", 3)
    two = bench.json("estimate", *moe, "--gpus", 2)
    assert (two["kind"], two["fits"], bench.json("estimate", *moe)["fits"]) == ("estimate", True, False)
    assert "not measured" in bench.run("estimate", *moe).stdout
    assert "Check the units" in bench.refusal("estimate", "--gpu", "3090", "--size-gib", 4700, "--params-b", 8)

    # Four layers, each with keys and values for two heads of 64.
    tiny = bench.json("estimate", model, "--gpu", "3090", "--context", 2**20)
    assert (tiny["model"]["kv_bytes_per_token"], tiny["kv_cache_gib"]) == (4 * 2 * 2 * 64 * 2, 2)
    assert tiny["model"]["params_b"] * 2e9 == pytest.approx(model.stat().st_size, rel=0.02)


@pytest.mark.parametrize(("gpu", "gib"), [("RTX 4060 Ti 8GB", 8), ("RTX 4060 Ti 16GB", 16), ("RTX 2080 Ti 22GB", 22)])
def test_the_memory_in_a_name_decides_the_fit(bench, gpu, gib):
    estimate = bench.json("estimate", "--gpu", gpu, "--size-gib", 12, "--params-b", 20, "--context", "4k")
    assert (estimate["memory_gib"], estimate["fits"], estimate["context"]) == (gib, gib > 8, 4096)
