"""A scripted NVML and scripted sysfs trees, read by the production code."""

import json
import os
import struct
import threading
import time

import pytest
from harness import BINARY, BUILD, MIB, check, wait_until

GIB = 1024 * MIB


@pytest.fixture
def server(sim):
    return sim(gap_ms=6)


def chat_while(bench, server, change):
    child = bench.start("chat", server.url, "--quick", "--json")
    wait_until(lambda: len(server.bodies()) >= 4)
    change()
    return json.loads(child.communicate()[0])


def test_only_the_cards_that_hold_the_engine_count(bench, server, gpus):
    for index in (0, 1):
        gpus.add(index, compute=f"{server.process.pid} {5 * GIB}", used=6 * GIB)
    gpus.add(2, compute=f"{os.getpid()} {GIB}", used=GIB)
    run = bench.chat(server.url)
    row = run["results"][0]
    assert row["power_w"] == pytest.approx(438, rel=0.03)
    assert row["tokens_per_joule"] == pytest.approx(row["e2e_tok_s"] / 438, rel=0.05)
    assert (row["gpu_energy"]["method"], row["gpu_energy"]["scope"]) == ("counter", "board")
    assert row["gpu_energy"]["busy_mean_w"] == 438
    assert (run["throttled"], run["telemetry"]["peak_vram_bytes"]) == (False, 12 * GIB)
    assert "less than 5 s" in check(run, "energy")["detail"]


@pytest.mark.parametrize("readings", [{"compute": ""}, {"busy": 0}], ids=["not listed", "idle and unlisted"])
def test_a_gpu_that_the_engine_does_not_use_gives_no_figures_but_a_warning(bench, server, gpus, readings):
    gpus.add(**readings)
    run = bench.chat(server.url)
    assert run["results"][0]["power_w"] is None and run["throttled"] is None
    assert check(run, "placement")["result"] == ("warn" if "compute" in readings else "unknown")


def test_a_model_partly_on_the_cpu(bench, sim, gpus):
    server = sim(routes={"/v1/models": {"data": [{"id": "m", "meta": {"size": 20 * GIB}}]}})
    gpus.add(compute=f"{server.process.pid} {8 * GIB}")
    assert "partly on CPU" in bench.chat(server.url)["tags"]


def test_a_frozen_counter(bench, server, gpus):
    gpus.add(counter_w=0, power_mw=250_000)
    row = bench.chat(server.url)["results"][0]
    assert (row["power_w"], row["gpu_energy"]["method"]) == (250, "integrated")


def test_an_old_driver_with_missing_functions(bench, server, gpus):
    gpus.add(reasons=None)
    run = bench.chat(server.url, env={"LD_LIBRARY_PATH": str(BUILD / "fake_nvml/old")})
    assert (run["results"][0]["power_w"], run["throttled"]) == (219, None)
    assert "throttle reasons" in run["unknown"]["throttled"]


def test_a_gpu_lost_in_mid_run(bench, server, gpus):
    gpus.add(compute=f"{server.process.pid} {GIB}")
    run = chat_while(bench, server, lambda: gpus.set(lost=1))
    assert run["results"][1]["decode_tok_s"] and run["results"][1]["power_w"] is None and run["throttled"] is None


@pytest.mark.parametrize(
    ("change", "throttled"), [({"reasons": 0x20}, True), ({"field270": 9000}, True), ({"reasons": 0x5}, False)]
)
def test_throttling(bench, server, gpus, change, throttled):
    gpus.add(field270=1000)
    run = chat_while(bench, server, lambda: gpus.set(**change))
    assert (run["status"], run["throttled"]) == ("valid", throttled)
    assert ("throttled" in bench.run("list").stdout) == throttled
    assert ("tok/s" in bench.run("list").stdout) != throttled


def test_a_bit_that_is_set_on_a_cool_idle_card_is_unknown(bench, server, gpus):
    gpus.add(reasons=0x20, busy=0, compute=f"{server.process.pid} {GIB}")
    assert bench.chat(server.url)["throttled"] is None


def test_a_tunnel_gets_no_hardware(bench, gpus):
    gpus.add()
    (bench.folder / "ssh").symlink_to(BINARY)
    tunnel = bench.spawn(bench.folder / "ssh", "simulate", '{"gap_ms": 1}', stdout=-1)
    run = bench.chat(tunnel.stdout.readline().strip())
    assert (run["hardware"], run["machine"], run["results"][0]["power_w"]) == (None, None, None)


def amd_card(bench, metrics, **files):
    usual = {"vendor": "0x1002", "device": "0x1586", "gpu_busy_percent": 99, "hwmon/hwmon3/temp1_input": 61000}
    for name, value in (usual | files).items():
        bench.write(f"sys/class/drm/card1/device/{name}", value)
    (bench.sysfs / "class/drm/card1/device/gpu_metrics").write_bytes(metrics)


def test_strix_halo_has_unified_memory(bench, server):
    memory = {"mem_info_vram_total": 512 * MIB, "mem_info_vram_used": 300 * MIB}
    memory |= {"mem_info_gtt_total": 120 * GIB, "mem_info_gtt_used": 60 * GIB}
    amd_card(bench, struct.pack("<HBB260x", 264, 3, 0), **memory, **{"hwmon/hwmon3/power1_average": 110_000_000})
    run = bench.chat(server.url)
    (gpu,) = run["hardware"]["gpus"]
    assert (gpu["unified_memory"], gpu["memory_bytes"]) == (True, 120.5 * GIB)
    assert (run["telemetry"]["peak_gtt_bytes"], run["throttled"]) == (60 * GIB, None)
    assert run["results"][0]["power_w"] == 110 and "CPU included" in run["results"][0]["gpu_energy"]["scope"]


@pytest.mark.parametrize(("bit", "throttled"), [(0, False), (36, True)])
def test_amd_throttle_bits(bench, server, bit, throttled):
    amd_card(bench, struct.pack("<HBB108xQ", 120, 1, 3, 1 << bit), mem_info_vram_total=24 * GIB)
    assert bench.chat(server.url)["throttled"] == throttled


@pytest.mark.parametrize("has_range", [True, False])
def test_rapl_counts_packages_only_and_wraps(bench, has_range):
    zones = {
        "intel-rapl:0": "package-0",
        "intel-rapl:0:0": "core",
        "intel-rapl:1": "psys",
        "intel-rapl-mmio:0": "package-0",
    }
    for zone, name in zones.items():
        bench.write(f"sys/class/powercap/{zone}/name", name)
        bench.write(f"sys/class/powercap/{zone}/energy_uj", 4_000_000_000)
        if has_range:
            bench.write(f"sys/class/powercap/{zone}/max_energy_range_uj", 2**32)

    def wrap():
        time.sleep(1.5)
        bench.write("sys/class/powercap/intel-rapl:0/energy_uj", 10_000)

    threading.Thread(target=wrap).start()
    (sensor,) = bench.json("doctor", "--seconds", 1.9)["sensors"]
    assert (sensor["energy"] and round(sensor["energy"]["joules"], 2)) == (294.98 if has_range else None)


def test_doctor(bench, server, gpus):
    gpus.add()
    bench.write("sys/class/power_supply/BAT0/type", "Battery")
    bench.write("sys/class/power_supply/BAT0/status", "Discharging")
    shown = bench.run("doctor", env={"TOKDYNO_PORTS": str(server.port)}).stdout
    for words in ("Scripted GPU, 24.0 GiB, 250 W limit", "counter, board", "on battery", server.url, "no RAPL counter"):
        assert words in shown
    gpus.set(init_error=18)
    assert "reboot" in bench.run("doctor").stdout
