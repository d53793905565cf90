"""init, launch commands, depth ladders and run."""

import hashlib
import http.server
import json
import subprocess
import threading
import tomllib
from pathlib import Path

import pytest
from harness import BINARY, captured_body, failed_checks, names, shared

BRIEF = ["--repeat", 2, "--pause", 0]


def init(bench, *args, **how):
    made = bench.json("init", *args, **how)
    return tomllib.loads(Path(made["config"]).read_text()), made["config_hash"]


def test_init_from_a_file_pins_everything_and_keeps_the_path_out(bench, model):
    config, config_hash = init(bench, model)
    assert config["model"] == "${MODELS}/tiny.gguf"
    assert {"context", "slots", "threads", "flash_attention", "kv_type_k", "batch", "load_mode"} <= set(
        config["settings"]
    )
    assert "exists already" in bench.refusal("init", model)
    assert "Did you mean 'tiny'?" in bench.refusal("chat", "tinny")
    assert bench.chat("tiny")["config_hash"] == config_hash


def test_init_from_a_llama_server_command(bench, model):
    flags = "-c 2048 -ngl -1 -fa --no-mmap --cache-type-k=q8_0 --temp 0.6 --port 9000 --api-key secret-key --swa-full"
    config, _ = init(bench, "--", "GGML_X=1", "llama-server", "-m", model, *flags.split())
    expected = {"context": 2048, "gpu_layers": "all", "flash_attention": True, "load_mode": "none", "kv_type_k": "q8_0"}
    assert config["settings"].items() >= (expected | {"temperature": 0.6}).items()
    assert (config["args"], config["env"]) == (["--swa-full"], {"GGML_X": "1"})


@pytest.fixture
def hub(model):
    data = model.read_bytes()

    class Hub(http.server.BaseHTTPRequestHandler):
        digest = hashlib.sha256(data).hexdigest()
        cut_next = False
        seen = []

        def do_GET(self):
            Hub.seen.append((self.path, self.headers["Range"], self.headers["Authorization"]))
            files = [
                {"type": "file", "path": f"m-{q}.gguf", "size": len(data), "lfs": {"oid": Hub.digest}}
                for q in ("Q4_K_M", "Q8_0")
            ]
            body = json.dumps(files).encode() if "/api/" in self.path else data
            start = int((self.headers["Range"] or "bytes=0-")[6:-1])
            self.send_response(206 if start else 200)
            self.send_header("Content-Length", str(len(body) - start))
            self.send_header("Content-Range", f"bytes {start}-{len(body) - 1}/{len(body)}")
            self.end_headers()
            self.wfile.write(body[start : 1000 if Hub.cut_next and body is data else None])

        def log_message(self, *args):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        Hub.env = {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_TOKEN": "tok"}
        yield Hub
        server.shutdown()


def test_a_download_resumes_and_is_checked(bench, hub):
    hub.cut_next = True
    assert "goes on from there" in bench.run("init", "org/m-GGUF:q8_0", env=hub.env, status=1).stderr
    hub.cut_next = False
    config, _ = init(bench, "org/m-GGUF:q8_0", env=hub.env)
    assert config["model"] == "${MODELS}/m-Q8_0.gguf"
    assert hub.seen[-1] == ("/org/m-GGUF/resolve/main/m-Q8_0.gguf", "bytes=1000-", "Bearer tok")
    assert "m-Q4_K_M.gguf\n  m-Q8_0.gguf" in bench.refusal("init", "org/m-GGUF:Q2", env=hub.env)
    hub.digest = "0" * 64
    assert "checksum" in bench.run("init", "org/m-GGUF", env=hub.env, status=1).stderr
    assert [path.name for path in bench.home.rglob("m-Q*")] == ["m-Q8_0.gguf"]


def fake_engine(bench, name, help_file, script=None):
    text = json.dumps({"gap_ms": 1, "ttft_ms": 5} | (script or {}))
    bench.write("script.json", text)
    body = f"""#!/bin/sh
case "$*" in *--help*) exec cat {help_file} ;; *--list-devices*) exit ;; esac
for last; do :; done
exec {BINARY} simulate "$(cat script.json)" --port $last
"""
    return bench.write(name, body, executable=True)


def test_an_old_llama_server_gets_its_own_spellings(bench, model):
    binary = fake_engine(bench, "llama-server", shared("data/captures/llama-b6191/server-help.txt"))
    config = bench.config(model=model, binary=binary, settings={"draft_model": model, "load_mode": "none"})
    command = " ".join(bench.chat(config)["launch"]["command"])
    assert "-fa -ctk" in command and "--draft-max 16" in command and "--no-mmap" in command
    assert "--fit" not in command and "--cache-ram" not in command
    config = bench.config(model=model, binary=binary, settings={"cache_ram": 100})
    assert "has no --cache-ram" in bench.refusal("chat", config)


def test_a_vllm_config(bench):
    flags = "max-model-len max-num-seqs gpu-memory-utilization enable-prefix-caching enable-prompt-tokens-details"
    usage = bench.write("help", "".join(f"  --{flag} X\n" for flag in [*flags.split(), "override-generation-config"]))
    routes = {"/v1/models": captured_body("vllm/models.http"), "/version": captured_body("vllm/version.http")}
    bench.write("weights/config.json", "{}")
    bench.write("weights/generation_config.json", '{"temperature": 0.6, "top_k": 20}')
    script = bench.write("scripts/serve.sh", "one")
    git = "git init -q && git add . && git -c user.name=t -c user.email=t@t commit -qm first"
    subprocess.run(git, shell=True, cwd=script.parent, check=True)
    settings = {"context": 4096, "prefix_caching": False, "generation_overrides": '{"temperature": 0.7}'}
    binary = fake_engine(bench, "vllm", usage, {"routes": routes})
    config = bench.config(engine="vllm", model="weights", binary=binary, scripts="scripts", settings=settings)
    run = bench.chat(config)
    assert "--max-model-len 4096 --max-num-seqs 16 --gpu-memory-utilization 0.9 --no-enable-prefix-caching" in " ".join(
        run["launch"]["command"]
    )
    assert run["server"]["sampling"] == {"temperature": 0.7, "top_k": 20}
    script.write_text("two")
    assert bench.chat(config)["engine_build"].startswith(run["engine_build"] + " patched ")


@pytest.mark.parametrize(
    ("cache", "method"), [("counted", "uncached tokens"), ("silent", "extra"), ("none", "uncached|extra")]
)
def test_the_served_ladder_times_only_new_tokens(bench, sim, cache, method):
    server = sim(ttft_ms=1, prompt_ms_per_token=0.25, cache=cache)
    run = bench.json("depth", server.url, "--depths", "0,1k", *BRIEF)
    assert names(run) == ["pp512", "tg128", "pp512 @ d1024", "tg128 @ d1024"]
    deep = run["results"][2]
    # Counting the cached depth would give three times this.
    assert deep["tok_s"] == pytest.approx(4000, rel=0.3) and any(word in deep["method"] for word in method.split("|"))
    assert run["results"][3]["context_tokens"] == pytest.approx(1024, rel=0.03)


def test_a_truncated_depth_is_no_point_on_the_ladder(bench, sim):
    # Only a deep prompt reaches the essay's last paragraph.
    server = sim(
        rules=[
            {
                "if": "Floods are remembered by lines cut into the corner of the market hall. The highest",
                "prompt_tokens": 2050,
            }
        ]
    )
    run = bench.json("depth", server.url, "--depths", "0,8k", *BRIEF, status=1)
    assert "prompt_intact" in failed_checks(run)
    assert [row["tok_s"] is None for row in run["results"]] == [False, False, True, True]


def test_a_prompt_test_that_alone_is_truncated(bench, sim):
    server = sim(cache="none", rules=[{"from": 9, "if": '"max_tokens":4,', "prompt_tokens": 4300}])
    assert failed_checks(bench.json("depth", server.url, "--depths", "4k", *BRIEF, status=1)) == ["prompt_intact"]


def test_depths_up_to_the_context(bench, sim):
    server = sim(routes={"/v1/models": {"data": [{"id": "m", "max_model_len": 8192}]}})
    assert bench.json("depth", server.url, "--depths", "max", *BRIEF)["settings"]["depths"] == [0, 4096, 7424]
    assert "no depth fits" in bench.refusal("depth", server.url, "--depths", "16k")
    assert "--via server" in bench.refusal("depth", server.url, "--via", "llama-bench")


def test_run_goes_on_after_a_failure_and_ends_with_one_table(bench):
    configs = [
        bench.scripted_config("crash", before="exit 7"),
        bench.config("typo", modle="x"),
        bench.scripted_config("good"),
    ]
    done = bench.run("run", *configs, "--only", "chat", "--quick", status=1)
    table = [line.split()[:2] for line in done.stdout.strip().splitlines()[:4]]
    assert table == [["Config", "Status"], ["crash", "failed"], ["typo", "failed"], ["good", "valid,"]]
    assert "status 7" in done.stdout and "Did you mean 'model'?" in done.stdout
    assert "of speed runs left" in bench.run("run", configs[2], "--only", "chat", "--quick").stderr
    assert len(bench.runs()) == 2
    assert "Did you mean 'chat'?" in bench.refusal("run", configs[2], "--only", "caht")
