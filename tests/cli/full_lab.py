"""A lab with every kind of run, made by tokdyno on scripted engines and a scripted GPU."""

from harness import MIB, Gpus
from models import Model, Reply, asked_number, doubler, evaluate, sums, write_run
from test_benchmarks import scored_run

HOSTILE = """</script><img src=x onerror=alert(1)>"'../../{{root}}"""
# Name: model, gap in ms, VRAM in GiB, watts, and the scores that it gets.
CONFIGS = {
    "large-q8": ("large-Q8_0", 4, 21, 240, "A"),
    "large-q4": ("large-Q4_K_M", 2.5, 13, 230, "B"),
    "medium": ("medium-Q4_K_M", 2, 9, 215, "C"),
    "small": ("small-Q4_K_M", 1, 5, 190, "D"),
}
LADDER = ("--depths", "0,1k,4k", "--repeat", 2, "--pause", 0, "--max-tokens", 32)


def rewrite(bench, run, **fields):
    write_run(bench, run | fields)


def fill(bench):
    gpus = Gpus(bench)
    gpus.add()
    bench.settings("[clean_start]\nsettle_s = 0.1\n")
    for name, (model, gap, vram, watts, scores) in CONFIGS.items():
        gpus.set(used=5 * MIB, power_mw=watts * 1000, counter_w=watts)
        script = {"models": [model], "gap_ms": gap, "ttft_ms": 10 * gap, "prompt_ms_per_token": gap / 40}
        config = bench.scripted_config(
            name, script, before=f"echo {vram * 1024 * MIB} > nvml/0/used", env={"KV": model[-4:], "SAME": "1"}
        )
        chat = bench.json("chat", config, "--max-tokens", 72, "--warmup", 0)
        chat |= {"departures": [], "tags": [], "protocol": "chat/1"}  # the standard one would take minutes
        known = {key: chat[key] for key in ("config_hash", "machine", "launch", "server", "hardware", "started")}
        rewrite(bench, chat, engine_build="scripted 2")
        rewrite(bench, chat, id="20260101-" + chat["id"][9:], engine_build="scripted 1")
        scored_run(
            bench,
            name,
            scores,
            only=["lcb", "bfcl", "gpqa", "aime"] if name == "small" else None,
            engine_build="scripted 2",
            **known,
        )
        if name.startswith("large"):
            gpus.set(used=5 * MIB)
            bench.json("depth", config, *LADDER)
    for command in (
        ["latency", "--runs", 1],
        ["load", "--concurrency", "2,4", "--requests", 40],
        ["load", "--agent", "--turns", 3],
    ):
        gpus.set(used=5 * MIB)
        bench.json(*command, config, "--max-tokens", 32)
    gpus.set(used=5 * MIB, reasons=0x40, celsius=70)
    bench.chat(bench.scripted_config("hot", {"gap_ms": 0.5, "ttft_ms": 60}))
    gpus.set(reasons=4, celsius=40)
    bench.chat(bench.scripted_config("broken", {"status": 500, "body": HOSTILE}), status=1)
    bench.json(
        "import",
        stdin="| model | test | t/s |\n|-|-|-|\n| far 7B | pp512 | 9000 ± 1 |\n| far 7B | tg128 | 5000 ± 1 |\n",
    )

    model = Model(lambda body: Reply(doubler(body), 400 * asked_number(body) ** 2))
    evaluate(bench, model, "--benchmark", sums(bench, 8))
    model.close()
    bench.settings('label = "Attic"\n')
    hostile = bench.chat(bench.scripted_config("hostile", {"models": [HOSTILE], "word": HOSTILE}))
    rewrite(
        bench,
        hostile,
        launch=hostile["launch"] | {"config": HOSTILE, "command": [HOSTILE], "settings": {HOSTILE: HOSTILE}},
    )
