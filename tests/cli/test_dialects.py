"""Engines that cannot run in the tests, from their captured or documented replies; and ways to reach a server."""

import contextlib
import json
import select
import socket
import ssl
import subprocess
import threading

import pytest
from harness import capture, captured_body, check


def test_vllm(bench, sim):
    routes = {f"/{path}": captured_body(f"vllm/{path.split('/')[-1]}.http") for path in ("v1/models", "version")}
    server = sim(routes=routes)
    run = bench.chat(server.url)
    assert (run["engine_build"], run["server"]["context"]) == ("vllm 0.36.0", 4096)
    assert run["telemetry"]["vram_preallocated"]
    assert len({body["cache_salt"] for body in server.bodies()[-6:]}) == 6
    assert server.bodies()[-1]["messages"][0]["content"].startswith("Explain")


def test_sglang_is_never_asked_for_its_health(bench, sim):
    routes = {
        "/v1/models": {"data": [{"id": "m", "owned_by": "sglang", "max_model_len": 8192}]},
        "/server_info": {"version": "1.0.1", "speculative_algorithm": "EAGLE"},
        "/api/tags": {"models": []},
    }
    server = sim(routes=routes)
    assert bench.chat(server.url)["engine_build"] == "sglang 1.0.1"
    assert server.bodies()[-1]["cache_salt"] and server.bodies()[-1]["return_spec_tokens_details"]
    assert "/health" not in {entry["target"] for entry in server.log()}


def test_lm_studio_takes_the_loaded_model(bench, sim):
    models = [
        {"id": "on-disk", "type": "llm", "state": "not-loaded"},
        {"id": "in-memory", "type": "llm", "state": "loaded", "quantization": "Q4_K_M"},
        {"id": "embedder", "type": "embeddings", "state": "loaded"},
    ]
    unknown_path = {"error": "Unexpected endpoint or method."}
    routes = {"/api/v0/models": {"data": models}, "/props": unknown_path, "/api/version": unknown_path}
    info = bench.chat(sim(models=["on-disk", "in-memory"], routes=routes).url)["server"]
    assert (info["engine"], info["model"], info["quantisation"]) == ("lm-studio", "in-memory", "Q4_K_M")


def test_llama_swap_is_asked_only_about_the_running_model(bench, sim):
    routes = {
        "/v1/models": captured_body("llama-swap/v1-models-one.http"),
        "/running": {"running": [{"model": "tiny-a", "state": "ready"}]},
        "/api/version": {"version": "250"},
        "/upstream/tiny-a/props": captured_body("llama-server/props.http"),
    }
    server = sim(routes=routes)
    info = bench.chat(server.url)["server"]
    assert (info["engine"], info["behind"], info["model"]) == ("llama.cpp", "llama-swap", "tiny-a")
    assert "tiny-b" not in json.dumps(server.log()) and server.bodies()[-1]["cache_prompt"] is False


@pytest.mark.parametrize(
    ("name", "engine", "tokens"),
    [
        ("llama-server/chat-stream-usage.raw", "openai", 6),
        ("ollama/openai-stream.raw", "openai", 3),
        ("ollama/generate-cold.raw", "ollama", 4),
        ("vllm/chat-stream-usage.raw", "vllm", 8),
    ],
)
def test_captured_replies_through_the_socket(bench, sim, name, engine, tokens):
    run = bench.chat(sim(raw=capture(name)).url, "--engine", engine, "--model", "scripted", status=1)
    last = bench.requests(run)[-1]
    assert (last["fault"], last["server"]["completion_tokens"], len(last["chunk_ns"])) == ("none", tokens, tokens)
    assert last["first_thinking_ns"] is None


def test_urls_as_people_type_them(bench, sim):
    server = sim()
    for typed in (f"localhost:{server.port}/v1/", f"{server.url}/llm/v1"):
        assert bench.chat(typed)["status"] == "valid"
    assert [entry["target"] for entry in server.log() if entry["body"]][-1] == "/llm/v1/chat/completions"


def test_ipv6_and_discovery(bench, sim):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6")
    server = sim("--host", "::1")
    ports = f"{bench.env['TOKDYNO_PORTS']},{server.port}"
    assert f"at http://[::1]:{server.port}" in bench.run("chat", "--quick", env={"TOKDYNO_PORTS": ports}).stderr


def forward_tls(listener, context, port):
    while True:
        try:
            plain = listener.accept()[0]
        except OSError:
            return
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with (
            contextlib.suppress(OSError),
            context.wrap_socket(plain, server_side=True) as client,
            socket.create_connection(("127.0.0.1", port)) as server,
        ):
            while data := (source := select.select([client, server], [], [])[0][0]).recv(65536):
                (server if source is client else client).sendall(data)


def test_https(bench, sim):
    key, certificate = bench.folder / "key.pem", bench.folder / "cert.pem"
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=DNS:localhost"
    subprocess.run([*make.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    server = sim(gap_ms=3)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=forward_tls, args=(listener, context, server.port), daemon=True).start()
        port = listener.getsockname()[1]
        trust = {"SSL_CERT_FILE": str(certificate)}
        run = bench.chat(f"https://localhost:{port}", env=trust)
        assert all(request["reads"]["kernel_stamps"] for request in bench.requests(run))
        assert check(run, "requests_ok")["result"] == "pass"
        assert "not trusted" in bench.refusal("chat", f"https://localhost:{port}")
        assert "another name" in bench.refusal("chat", f"https://127.0.0.1:{port}", env=trust)
        assert "https://" in bench.refusal("chat", f"localhost:{port}")
    assert "use http://" in bench.refusal("chat", f"https://localhost:{server.port}")
