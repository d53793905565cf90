"""Evals on real llama.cpp and real Ollama: on SmolLM2 where there is one, else on the random model."""

import json
import math
import os

from harness import check, names, shared
from models import counts, evaluate, read_lines, speed_run, sums, tasks_of, write_lines
from test_benchmarks import gpqa_file
from test_meter import QUICK_LADDER, post
from test_sandboxed import problem


def test_the_quick_tier_on_llama_server(bench, model, lcb_code):
    config = bench.config(
        engine="llama.cpp",
        model=os.environ.get("TOKDYNO_REAL_MODEL", model),
        settings={"context": 8192, "gpu_layers": 0},
    )
    data = {
        "aime": shared("data/evals/aime2025.jsonl"),
        "gpqa": gpqa_file(bench),
        "livecodebench": write_lines(bench, "lcb.jsonl", [problem("a"), problem("b")]),
    }
    args = [word for name, file in data.items() for word in ("--data", f"{name}={file}")]
    run = bench.json(
        "eval", config, *args, "--lcb-code", lcb_code, "--limit", 2, "--attempts", 1, "--task-time", 2, *QUICK_LADDER
    )
    assert names(run) == ["aime", "gpqa", "livecodebench", "bfcl"]
    assert [row["tasks"] for row in run["results"]] == [2] * 4
    assert run["findings"]["quick_score"]["se"] > 0

    # llama-server counts a prompt beforehand, so the cap is the allowance itself.
    def speed(curve, depth):
        (_, near), (far_depth, far) = [(point["depth"], point["tok_s"]) for point in run["settings"]["speeds"][curve]]
        return near + (far - near) * min(1, depth / far_depth)

    for task in tasks_of(bench, run)[:6]:
        (step,) = task["steps"]
        prompt = step["prompt_tokens"]
        bought = math.floor((2 - prompt / speed("prompt", prompt)) * speed("generation", prompt))
        assert step["max_tokens"] == max(0, min(bought, run["settings"]["context"] - prompt))
    assert bench.json("verify", run["id"])[0]["ok"]


def test_long_answers_do_not_overfill_llama_servers_shared_cache(bench, model):
    url = bench.llama_server("-m", model, "-c", 1024, "--ignore-eos")
    run = evaluate(bench, url, "--benchmark", sums(bench, 4), "--task-time", 10)
    assert run["server"]["slots"] == 4
    assert counts(run) == [0, 0, 4, 0]
    assert [(task["retries"], task["steps"][0]["output_tokens"] > 390) for task in tasks_of(bench, run)] == [
        (0, True)
    ] * 4


def test_ollama_gets_tool_conversations_in_its_own_dialect(bench, model):
    url, _ = bench.ollama(model, "plain")
    calls = "{{ range .ToolCalls }}{{ .Function.Name }}{{ .Function.Arguments }}{{ end }}"
    template = "{{ .Tools }}{{ range .Messages }}{{ .Content }}" + calls + "{{ end }}"
    recipe = bench.write("Tools", f'FROM plain\nTEMPLATE """{template}"""\nPARAMETER temperature 1.5\n')
    assert bench.spawn("ollama", "create", "tools", "-f", recipe, env={"OLLAMA_HOST": url}).wait() == 0
    meter = bench.start("meter", url, "--model", "tools", "--speed-run", speed_run(bench), "--task-time", 1)
    base = meter.stdout.readline().strip()
    tools = [{"type": "function", "function": {"name": "f", "parameters": {"type": "object", "properties": {}}}}]
    for task, city in enumerate(["Oslo", "Oslo, the capital of Norway, " * 10]):
        call = {"id": "c1", "function": {"name": "f", "arguments": json.dumps({"city": city})}}
        messages = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": None, "tool_calls": [call]}]
        messages.append({"role": "tool", "tool_call_id": "c1", "content": "Cold"})
        assert post(f"{base}/{task}/v1/chat/completions", {"messages": messages, "tools": tools})[0] in (200, 401)
    meter.terminate()
    short, long = (json.loads(line)["steps"][0]["prompt_tokens"] for line in meter.communicate()[0].splitlines())
    assert long > short + 40


def test_ollama_without_tools_gets_bfcl_by_prompting(bench, model, python):
    url, _ = bench.ollama(model, "plain")
    run = evaluate(bench, url, "--benchmark", "bfcl", "--limit", 3, "--task-time", 4)
    assert (run["results"][0]["mode"], check(run, "all_scored")["result"]) == ("prompting", "pass")
    assert read_lines(bench.lab / "runs" / run["id"] / "private/bfcl.transcript.jsonl")
