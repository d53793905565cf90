import datetime
import json
import time

import pytest
from harness import capture, captured_body, check, names

TOKYO = datetime.timezone(datetime.timedelta(hours=9))
BRIEF = ["--runs", 1, "--max-tokens", 40]


def ollama_like(sim, reply, **script):
    routes = {f"/api/{name}": captured_body(f"ollama/{name}.http") for name in ("version", "tags", "ps")}
    head = "HTTP/1.1 200 OK\r\n\r\n"
    return sim(routes=routes, raw=head + captured_body(f"ollama/{reply}.http"), **script)


def lines_of(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_the_conditions_are_kept_apart(bench, sim):
    server = sim(prompt_ms_per_token=0.3)
    run = bench.json("latency", server.url, "--runs", 2)
    assert (names(run), run["protocol"]) == (["cold", "new-prompt", "same-prompt"], "latency/1")
    cold, new, same = run["results"]
    assert "no way to unload" in cold["skipped"] and cold["ttfc_s"] is None
    assert new["cached_tokens"]["max"] == 0 and same["cached_tokens"]["min"] > 300
    assert new["generation_tokens_s"] is None and new["characters_s"]["median"] == pytest.approx(
        5 * new["stream_tok_s"]["median"]
    )
    last = server.bodies()[-1]
    assert (last["temperature"], last["seed"], last["max_tokens"]) == (
        0,
        42,
        128,
    ) and "chat_template_kwargs" not in last


def test_ollamas_settings_and_an_answer_that_is_all_thinking(bench, sim):
    server = ollama_like(sim, "generate-thinking")
    prompt = bench.write("prompt.txt", "\ufeffhello\r\n")
    first = lines_of(
        bench.run("latency", server.url, "--prompt-file", prompt, "--runs", 1, "--jsonl", "--timeout", 0.3)
    )[0]
    assert (first["status"], first["ttfc_s"], first["eval_count"]) == ("ok", None, 4) and first["first_thinking_s"] > 0
    request = next(entry for entry in server.log() if entry["body"] and entry["body"].get("prompt") == "hello")
    assert (request["target"], request["body"]["keep_alive"]) == ("/api/generate", "5m") and "think" not in request[
        "body"
    ]
    assert request["body"]["options"] == {"temperature": 0, "seed": 42, "num_predict": 128, "num_ctx": 4096}
    # This server goes on listing the model, so no request may be called cold.
    assert "stayed loaded" in bench.runs()[0]["results"][0]["skipped"]


def test_an_interrupted_stream_is_an_error_with_no_figures(bench, sim):
    server = sim(raw=capture("llama-server/chat-stream-error-midway.raw"))
    for line in lines_of(bench.run("latency", server.url, *BRIEF, "--jsonl", status=1)):
        assert line["status"] == "error" and "Context size" in line["error"]
        assert line["ttfc_s"] is line["client_total_s"] is line["generation_tokens_s"] is None


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("time,watts\n", lambda t: f"{t},180\n"),
        ("", lambda t: f"{datetime.datetime.fromtimestamp(t, datetime.UTC):%m/%d/%Y %I:%M:%S %p},180\n"),
        ("", lambda t: f"{t * 1000}\t180 W\r\n"),
        (
            "Zeit: Steckdose\nDate;Time;Voltage;Power (kW)\n",
            lambda t: f"{datetime.datetime.fromtimestamp(t, datetime.UTC):%d.%m.%Y;%H:%M:%S};230;0,18\n",
        ),
        (
            "entity_id,state,last_changed\n",
            lambda t: f"plug,180,{datetime.datetime.fromtimestamp(t, TOKYO).isoformat()}\n",
        ),
    ],
)
def test_a_wall_meters_log(bench, sim, header, row):
    start = int(time.time())
    log = bench.write("meter.csv", header + "".join(row(t) for t in range(start - 5, start + 300)))
    run = bench.json("latency", sim().url, *BRIEF, "--power-log", log, env={"TZ": "UTC"})
    seconds = sum(r["total_ns"] for r in bench.requests(run) if r["row"].endswith("prompt")) / 1e9
    assert run["findings"]["energy_wh"] == {"wall": pytest.approx(180 * seconds / 3600)}
    assert bench.json("verify")[0]["ok"]


def test_a_log_that_is_unreadable_or_of_another_day(bench, sim):
    server = sim()
    log = bench.write("meter.csv", "time,watts\nnoon,180\n")
    assert "meter.csv:2: 'noon'" in bench.refusal("latency", server.url, "--power-log", log)
    log = bench.write("meter.csv", "time,watts\n1700000000,180\n1700000001,180\n")
    run = bench.json("latency", server.url, *BRIEF, "--power-log", log)
    assert run["findings"]["energy_wh"] == {} and "does not cover" in run["unknown"]["Wall energy"]


def test_gpu_energy_and_memory(bench, sim, gpus):
    server = sim(gap_ms=15)
    gpus.add(compute=f"{server.process.pid} 5000000", used=5_000_000)
    run = bench.json("latency", server.url, *BRIEF)
    row = run["results"][1]
    assert row["energy_wh"]["GPU board"] == pytest.approx(219 * row["client_total_s"]["median"] / 3600, rel=0.05)
    assert row["idle_memory"]["gpu_bytes"] == row["generating_memory"]["gpu_bytes"] == 5_000_000
    assert check(run, "placement")["result"] == "pass"


def test_a_binary_or_oversized_prompt_file(bench):
    (bench.folder / "binary").write_bytes(b"GGUF\0\0")
    assert "binary file" in bench.refusal("latency", "--prompt-file", "binary")
    assert "larger than the limit" in bench.refusal("latency", "--prompt-file", "/dev/zero")
