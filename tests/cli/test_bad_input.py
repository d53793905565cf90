"""Each gives one clear message, in bounded time and memory."""

import resource

import pytest
from harness import capture, captured_body, check, free_port, memory_cap


def test_nothing_listening(bench):
    assert "nothing is listening" in bench.refusal("chat", f"localhost:{free_port()}")
    assert "found no engine" in bench.refusal("chat")
    assert bench.runs() == []


def test_keys(bench, sim):
    server = sim(key="right-key")
    assert "needs an API key" in bench.refusal("chat", server.url, env={"OPENAI_API_KEY": "right-key"})
    assert "rejected the API key" in bench.refusal("chat", server.url, env={"TOKDYNO_API_KEY": "wrong"})
    assert "one line" in bench.refusal("chat", server.url, env={"TOKDYNO_API_KEY": "a\r\nX-Other: b"})
    assert bench.chat(server.url, "--api-key-file", bench.write("key", "right-key\r\n"))["status"] == "valid"


def test_models(bench, sim):
    server = sim(models=["alpha", "beta"])
    assert "--model all:\n  alpha\n  beta" in bench.refusal("chat", server.url)
    assert "Did you mean 'beta'?" in bench.refusal("chat", server.url, "--model", "betta")
    assert server.bodies() == []


def test_a_wrong_engine_is_named(bench, sim):
    server = sim(routes={"/v1/models": captured_body("llama-server/models.http")})
    assert "looks like llama.cpp, not ollama" in bench.refusal("chat", server.url, "--engine", "ollama")


def test_a_model_whose_download_did_not_finish(bench, model):
    (bench.folder / "half.gguf").write_bytes(model.read_bytes()[: model.stat().st_size // 2])
    assert "cut short" in bench.refusal("init", "half.gguf")


def test_html_from_a_proxy(bench, sim):
    page = "<!doctype html><title>Sign in</title>" + "x" * 9000
    assert 'an HTML page, "Sign in"' in bench.refusal("chat", sim(routes={"/v1/models": page}).url)
    for status in (200, 502):
        run = bench.chat(sim(body=page, status=status).url, status=1)
        assert 'an HTML page, "Sign in"' in check(run, "requests_ok")["detail"]


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ({"fault": "stall"}, "sent nothing for 0.3 s"),
        ({"fault": "pings"}, "without a token"),
        ({"fault": "cut"}, "cut in mid-reply"),
        ({"fault": "no_finish"}, "without a finish reason"),
        ({"fault": "endless"}, "did not end"),
        ({"fault": "flood"}, "did not end"),
        ({"fault": "huge_line"}, "longer than the limit"),
        ({"fault": "die"}, "cannot connect"),
        ({"raw": "SSH-2.0-OpenSSH_9.2\r\n\r\n"}, "not valid HTTP"),
        ({"body": '{"choices": [{"message": {"content": "all at once"}}]}'}, "other than a stream"),
        ({"raw": capture("llama-server/chat-stream-error-midway.raw")}, "Context size has been exceeded"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_stream_is_stored_as_invalid_with_no_speed(bench, sim, script, words):
    timeout = 0.3 if script.get("fault") in ("stall", "pings") else 30
    done = bench.run("chat", sim(**script).url, "--quick", "--timeout", timeout, status=1, **memory_cap(64))
    assert done.stderr.count(words) == 1
    (run,) = bench.runs()
    assert run["status"] == "invalid"
    assert all(row["decode_tok_s"] is None and row["ttft_ms"] is None for row in run["results"])


def test_a_full_disk_loses_no_figure_and_leaves_no_half_run(bench, sim):
    def room(size):
        # Given a temporary folder, TSan writes a file there as it starts.
        return {
            "preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)),
            "env": {"TMPDIR": "/none"},
        }

    server = sim()
    assert "cannot write" in bench.refusal("chat", server.url, **room(0))
    assert server.bodies() == []
    done = bench.run("chat", server.url, "--quick", status=1, **room(4096))
    assert "could not be saved" in done.stderr and "Decode, tok/s" in done.stdout
    assert list(bench.lab.glob("runs/*")) == list(bench.lab.glob(".work/drafts/*")) == []


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["chta"], "Did you mean 'chat'?"),
        (["chat", "--max-token", "3"], "Did you mean '--max-tokens'?"),
        (["chat", "--max-tokens", "0"], "not a number from 1"),
        (["chat", "--timeout", "nan"], "not a number"),
        (["chat", "--engine", "vlm"], "Did you mean 'vllm'?"),
        (["chat", "--extra-body", "[1]"], "JSON object"),
        (["chat", "--extra-body", '{"stream": false}'], "must not set 'stream'"),
        (["chat", "missing.gguf"], "No such file"),
        (["chat", "missing.toml"], "no config file"),
        (["chat", "qwen3:4b"], "--model qwen3:4b"),
        (["chat", "--prompts", "missing.txt"], "No such file"),
        (["depth", "--depths", "4 thousand"], "'thousand' is not a depth"),
        (["help", "chta"], "Did you mean 'chat'?"),
        (["--json", "list"], "flags go after the command"),
        (["estimate", "home", "--gpu", "H100"], "not a GGUF model"),
        (["estimate", "--gpu", "RTX 4090 Laptop GPU", "--size-gib", "4", "--params-b", "7"], "no laptop chip"),
        (["init", "llama-server", "-m", "x.gguf"], "goes after --"),
        (["chat", "home"], "no chat model in home"),
        (["chat", "model.safetensors"], "writes a vLLM config"),
        (["chat", "--max-tokens"], "--max-tokens needs a value"),
        (["chat", "--max-tokens", "1.5"], "'1.5' is not a whole number"),
        (["estimate", "--size-gib", "4GB"], "'4GB' is not a plain number"),
        (["ab", "one"], "b is required (A second target"),
        (["pick", "--for", "cod"], "Did you mean 'coding'?"),
        (["list", "--kind", "chats"], "Did you mean 'chat'?"),
        (["rank", "--lab", "missing"], "no lab at missing"),
        (["show"], "has no run yet"),
        (["verify", "home"], "write --lab home"),
        (["site", "www"], "unexpected argument 'www'"),
        (["rig", "--submit", "nonsense"], "whole one-time link"),
        (["board", "serve", "--db", "b.db", "--prot", "80"], "Did you mean '--port'? See `tokdyno board serve --help`"),
        (["board", "serve", "--db", "home"], "is a folder"),
        (["board", "serve", "--db", "missing/b.db"], "there is no folder"),
        (["board", "serve", "--db", "b.db", "--host", "everyone"], "not an address to listen on"),
        (["init", "home"], "has no config.json"),
        (["init", "llama-server -m x.gguf"], "no quotes round it"),
        (["simulate", '{"ttft": 1}'], "Did you mean 'ttft_ms'?"),
    ],
)
def test_bad_usage(bench, args, words):
    assert words in bench.refusal(*args)
