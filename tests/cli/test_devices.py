"""Which GPUs an engine gets, on scripted machines with the cards that people own."""

import json
import struct
import threading
import time
import tomllib
from pathlib import Path

import pytest
from harness import BINARY, MIB, ROOT, capture, check, wait_until

GIB = 1024 * MIB
RTX = "NVIDIA GeForce RTX 3090"
RADEON = "AMD Radeon RX 7900 XTX (RADV NAVI31)"
HELP = "usage:\n-ngl N\n-c N\n-t N\n-tb N\n-dev LIST\n--list-devices\n--progress\n"


def engine(bench, *devices, name="llama-server", help_text=HELP, log=""):
    """An engine that lists `devices`, each a name, a model and MiB. It notes how it was called."""
    bench.write("help.txt", help_text)
    lines = [f"  {device}: {model} ({mib} MiB, {mib} MiB free)\n" for device, model, mib in devices]
    bench.write("devices.txt", "Available devices:\n" + "".join(lines))
    bench.write("log.txt", log)
    script = f"""#!/bin/sh
    cd {bench.folder}
    case "$*" in *--help*) exec cat help.txt;; *--list-devices*) exec cat devices.txt;; esac
    echo "$*" > called; env > variables; cat log.txt
    port=$(echo "$*" | sed -n 's/.*--port \\([0-9]*\\).*/\\1/p')
    [ -z "$port" ] || exec {BINARY} simulate '{{"gap_ms": 5, "ttft_ms": 5}}' --port $port
    """
    return bench.write(f"bin/{name}", script, executable=True)


def lists_given(bench):
    variables = dict(
        line.split("=", 1) for line in (bench.folder / "variables").read_text().splitlines() if "=" in line
    )
    return {name.split("_")[0]: value for name, value in variables.items() if name.endswith("VISIBLE_DEVICES")}


def called(bench):
    return (bench.folder / "called").read_text().strip()


def card(bench, number, vendor, **files):
    for name, value in ({"vendor": vendor} | files).items():
        bench.write(f"sys/class/drm/card{number}/device/{name.replace('__', '/')}", value)
    return bench.sysfs / f"class/drm/card{number}/device"


def radeon(bench, number=1, **files):
    return card(bench, number, "0x1002", **({"device": "0xfff0", "mem_info_vram_total": 24 * GIB} | files))


def test_a_radeon_takes_its_name_from_the_engine_and_is_not_hidden_from_rocm(bench, model):
    radeon(bench)
    binary = engine(bench, ("ROCm0", "AMD Radeon RX 7900 XTX", 24560))
    run = bench.chat(bench.config(model=model, binary=binary, gpus=[0]))
    assert lists_given(bench) == {"ROCR": "0"}
    assert [gpu["model"] for gpu in run["hardware"]["gpus"]] == ["AMD Radeon RX 7900 XTX"]
    assert run["machine"] == bench.json("doctor")["machine"]


def test_a_radeon_beside_an_nvidia_card(bench, gpus):
    gpus.add(busy=0)
    radeon(bench)
    bench.chat(bench.scripted_config(before="env > variables", gpus=[1]))
    assert lists_given(bench) == {"CUDA": "-1", "ROCR": "0", "HIP": "0"}


def test_vulkan_is_tied_to_the_chosen_card(bench, model, gpus):
    gpus.add(name=RTX, busy=0)
    radeon(bench)
    binary = engine(bench, ("Vulkan0", RADEON, 24560), ("Vulkan1", RTX, 24576))
    for number, device in enumerate(["Vulkan1", "Vulkan0"]):
        run = bench.chat(bench.config(model=model, binary=binary, gpus=[number]))
        assert called(bench).endswith(f"-dev {device}") and [d["name"] for d in run["launch"]["devices"]] == [device]


def test_a_card_that_the_build_cannot_use_is_refused(bench, model, gpus):
    gpus.add(name=RTX, busy=0)
    radeon(bench)
    config = bench.config(model=model, binary=engine(bench, ("CUDA0", RTX, 24576)), gpus=[1])
    assert "cannot use GPU 1" in bench.refusal("chat", config)


def test_a_schedulers_list_is_respected(bench, model, gpus):
    # Another job fills the first card.
    gpus.add(0, name="NVIDIA L4", used=20 * GIB, compute=f"1 {20 * GIB}")
    gpus.add(1, name=RTX, busy=0)
    bench.settings("[clean_start]\ntimeout_s = 1\n")
    job = {"CUDA_VISIBLE_DEVICES": "1"}
    binary = engine(bench, ("Vulkan0", "NVIDIA L4", 23034), ("Vulkan1", RTX, 24576))
    run = bench.chat(bench.config(model=model, binary=binary), env=job)
    assert called(bench).endswith("-dev Vulkan1") and lists_given(bench) == {"CUDA": "1"}
    assert run["telemetry"]["gpus_used"] == [RTX]
    assert "not this job's" in bench.refusal("chat", bench.config(model=model, binary=binary, gpus=[0]), env=job)


def rig_plan(bench, *devices):
    return bench.refusal("rig", "--llama-bench", engine(bench, *devices, name="llama-bench"), stdin="n\n")


def test_rig_does_not_add_an_integrated_gpu_to_a_card(bench, gpus):
    gpus.add(name="NVIDIA GeForce RTX 3060", total=12 * GIB)
    radeon(bench, mem_info_vram_total=512 * MIB, mem_info_gtt_total=30 * GIB)
    devices = [("Vulkan0", "AMD Radeon 780M (RADV PHOENIX)", 21000), ("Vulkan1", "NVIDIA GeForce RTX 3060", 12288)]
    assert "Test S: " in rig_plan(bench, *devices) and "on 1 GPU" in rig_plan(bench, *devices)


def test_rig_takes_a_dgx_sparks_memory_from_the_engine(bench, gpus):
    gpus.add(name="NVIDIA GB10", total=None)
    assert "Test M: " in rig_plan(bench, ("CUDA0", "NVIDIA GB10", 122502))


def chat_while(bench, server, change):
    child = bench.start("chat", server.url, "--quick", "--json")
    wait_until(server.bodies)
    change()
    return json.loads(child.communicate()[0])


def test_a_sleeping_radeon_keeps_its_identity_and_is_not_throttled(bench, sim):
    device = radeon(bench, power__runtime_status="suspended", hwmon__hwmon3__name="amdgpu")
    asleep = bench.json("doctor")["machine"]

    def wake():
        # Some cards always set the bit for the hot spot's temperature.
        (device / "gpu_metrics").write_bytes(struct.pack("<HBB108xQ", 120, 1, 3, 1 << 36))
        limits = {"hwmon__hwmon3__power1_cap": 339_000_000, "hwmon__hwmon3__power1_cap_default": 339_000_000}
        radeon(bench, power__runtime_status="active", gpu_busy_percent=99, hwmon__hwmon3__temp1_input=45000, **limits)

    run = chat_while(bench, sim(gap_ms=6), wake)
    assert (run["throttled"], run["machine"], run["hardware"]["gpus"][0]["power_limit_w"]) == (None, asleep, 339)
    radeon(bench, hwmon__hwmon3__power1_cap=250_000_000)
    assert bench.json("doctor")["machine"] != asleep


@pytest.mark.parametrize(
    ("driver", "reason"), [("xe", "device/tile0/gt0/freq0/throttle/reason_"), ("i915", "gt/gt0/throttle_reason_")]
)
def test_an_intel_card(bench, model, driver, reason):
    files = {"hwmon__hwmon2__name": driver, "hwmon__hwmon2__power1_max": 190_000_000, "hwmon__hwmon2__energy1_input": 0}
    card(bench, 0, "0x8086", device="0xa7a0")
    card(bench, 1, "0x8086", device="0xfff0", **files)
    bench.write(f"sys/class/drm/card1/{reason}thermal", 0)
    bench.write(f"sys/class/drm/card1/{reason}pl1", 1)
    done = threading.Event()

    def draw_150_watts():
        began = time.monotonic()
        while not done.wait(0.004):
            card(bench, 1, "0x8086", hwmon__hwmon2__energy1_input=round(150e6 * (time.monotonic() - began)))

    counter = threading.Thread(target=draw_150_watts)
    counter.start()
    try:
        binary = engine(bench, ("Vulkan0", "Intel(R) Arc(tm) B580 Graphics (BMG G21)", 12216))
        run = bench.chat(bench.config(model=model, binary=binary))
    finally:
        done.set()
        counter.join()
    (gpu,) = run["hardware"]["gpus"]
    assert ("B580" in gpu["model"], gpu["memory_bytes"], gpu["power_limit_w"]) == (True, 12216 * MIB, 190)
    assert run["results"][0]["power_w"] == pytest.approx(150, rel=0.2) and run["throttled"] is False


def test_a_gpu_that_was_busy_already_is_not_charged_to_the_model(bench, sim, gpus):
    # As in WSL2, the card lists no processes.
    gpus.add(used=9 * GIB)
    run = bench.chat(sim(gap_ms=6).url)
    assert run["results"][0]["power_w"] is None and "busy before" in run["unknown"]["power_w"]
    gpus.add(1, busy=0, counter_w=100, power_mw=100_000)
    run = chat_while(bench, sim(gap_ms=6), lambda: gpus.set(1, busy=95))
    assert run["results"][0]["power_w"] == pytest.approx(100, rel=0.05)


def init(bench, *args):
    return tomllib.loads(Path(bench.json("init", "--force", *args)["config"]).read_text())


def test_init_pins_the_experts_that_the_engine_moved_and_its_split(bench, model):
    log = "".join(f"using device CUDA{n} (x) (y) - 1 MiB free\n" for n in (0, 1))
    log += "".join(f"load_tensors: layer   {n} assigned to device CUDA{n // 3}, is_swa = 0\n" for n in range(5))
    log += "".join(
        f"tensor blk.{n}.ffn_up_exps.weight (9 MiB q4_K) buffer type overridden to CUDA_Host\n" for n in (2, 3)
    )
    log += "load_tensors: offloaded 5/5 layers to GPU\nload_tensors:   CUDA0 model buffer size =  900.00 MiB\n"
    help_text = HELP + "--fit [on|off]\n-ts LIST\n-ot RULES\n"
    engine(bench, ("CUDA0", RTX, 700), ("CUDA1", RTX, 700), help_text=help_text, log=log)
    bench.env["PATH"] = f"{bench.folder}/bin:{bench.env['PATH']}"
    settings = init(bench, model)["settings"]
    assert "-ngl" not in called(bench) and "--fit off" not in called(bench)
    assert (settings["gpu_layers"], settings["tensor_split"]) == ("all", "3,2")
    assert settings["override_tensor"] == r"^blk\.(2|3)\.ffn_up_exps\.weight$=CPU"


def test_a_build_that_cannot_fit_gets_an_estimate(bench, model):
    # Beside 1.5 GiB of buffers, this holds half of the model's 7 MB and its cache of 40 MiB.
    engine(bench, ("CUDA0", RTX, 1536 + 24))
    bench.env["PATH"] = f"{bench.folder}/bin:{bench.env['PATH']}"
    assert init(bench, model)["settings"]["gpu_layers"] == 2
    run = bench.chat(model, "--max-tokens", 32)
    assert check(run, "placement")["result"] == "pass"


def test_new_configs_take_the_builds_defaults_for_speculation_and_stored_ones_keep_theirs(bench, model):
    drafting = "--spec-type none,draft-simple,draft-mtp\n--spec-draft-n-max N   tokens to draft\n" + " " * 40
    drafting += "(default: 3)\n--spec-draft-p-min P   (default: 0.00)\n-md FILE\n-ngld N\n"
    binary = engine(bench, ("CUDA0", RTX, 24576), help_text=HELP + drafting)
    assert init(bench, "--", binary, "-m", model, "--spec-type", "draft-mtp")["settings"]["draft_max"] == 3

    # A tensor of this name, which is as long as the one that it replaces, marks a draft for multi-token prediction.
    head = bench.folder / "head.gguf"
    head.write_bytes(model.read_bytes().replace(b"blk.3.attn_output.weight", b"blk.nextn.eh_proj.weight"))
    for draft, kind in ((model, "draft-simple"), (head, "draft-mtp")):
        settings = init(bench, "--", binary, "-m", model, "-md", draft)["settings"]
        assert (settings["speculation"], settings["draft_max"], settings["draft_p_min"]) == (kind, 3, 0)
    bench.chat(bench.config(model=model, binary=binary, settings={"speculation": "draft-mtp"}))
    assert "--spec-draft-n-max 16" in called(bench)


def test_vllm_is_left_its_own_batch(bench):
    bench.write("weights/config.json", "{}")
    assert init(bench, bench.folder / "weights")["settings"]["batch"] == "auto"
    settings = init(bench, "--", "vllm", "serve", bench.folder / "weights", "--max_num_seqs", 4)["settings"]
    assert (settings["slots"], settings["context"]) == (4, "auto")


IK_SERVER_HELP = """usage:
  -c,    --ctx-size N             size
  -t,    --threads N              threads
  -tb,   --threads-batch N        threads
  -rtr,  --run-time-repack        repack
         --fit                    fit
         --jinja                  templates
"""


def test_ik_llama_cpps_server(bench, model):
    binary = engine(bench, help_text=IK_SERVER_HELP, log=capture("ik_llama.cpp/server-log.txt"))
    config = init(bench, "--", binary, "-m", model, "--fit", "-rtr")
    assert "--fit --jinja" in called(bench)
    assert (config["args"], config["settings"]["context"], config["settings"]["gpu_layers"]) == (["-rtr"], 32768, 0)
    bench.chat("tiny")
    assert "--jinja" in called(bench) and "--fit" not in called(bench)


def test_ik_llama_cpps_ladder(bench, model):
    folder = ROOT / "tests/data/captures/ik_llama.cpp"
    usage = "usage:\n  -gp <pp,tg>\n  -t <n>\n  -o <csv|json|md|sql>\n  -rtr, --run-time-repack <0|1>\n"
    script = f"""#!/bin/sh
    [ $1 != --help ] || exec printf '{usage}'
    echo "$*" > {bench.folder}/called; cat {folder}/bench.csv >&2; cat {folder}/bench.json
    """
    bench.write("bin/llama-bench", script, executable=True)
    config = bench.config(model=model, binary=engine(bench), args=["-rtr"], settings={"threads": 2})
    run = bench.json("depth", config, "--via", "llama-bench", "--depths", "0,1k", "--repeat", 2)
    assert called(bench).endswith("-rtr 1 -t 2 -mmp 1 -p 512 -n 128 -gp 1024,128 -r 2 -o json -oe csv")
    theirs = [test["avg_ts"] for test in json.loads((folder / "bench.json").read_text())]
    assert {row["name"]: row["tok_s"] for row in run["results"]} == pytest.approx(
        dict(zip(["pp512", "tg128", "tg128 @ d1024"], theirs, strict=True)), rel=1e-4
    )
    assert run["server"]["engine"] == "ik_llama.cpp"
