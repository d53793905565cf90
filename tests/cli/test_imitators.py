"""Servers that copy another engine's routes, and the many forms of an OpenAI-style stream."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from harness import captured_body, check

WORDS = "river stone cloud green small large quick warm cold first next good open read write make take".split()  # noqa: SIM905
PROPS = {"total_slots": 4, "default_generation_settings": {"n_ctx": 32768}}


def listing(*models, owner=None):
    return {"object": "list", "data": [{"id": model, "owned_by": owner} for model in models]}


def words(count):
    return [f" {WORDS[(i * i + i // 3) % len(WORDS)]}{i % 7 or ''}" for i in range(count)]


def shared_length(one, other):
    return next((i for i, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))


class Imitator(BaseHTTPRequestHandler):
    """It has a prompt cache that no field of a request turns off. A new prompt takes half a millisecond a token."""

    disable_nagle_algorithm = True
    pages = {"/v1/models": listing("m")}
    chat_path = "/v1/chat/completions"
    counts_cached = False

    def log_message(self, *_):
        pass

    def reply(self, status, value=None):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(b"" if value is None else json.dumps(value).encode())

    def do_GET(self):
        self.reply(200 if self.path in self.pages else 404, self.pages.get(self.path, {}))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.chat(body) if self.path == self.chat_path else self.other(body)

    def other(self, body):
        self.reply(404, {})

    def message(self, word):
        return {"choices": [{"delta": {"content": word}}]}

    def ending(self, usage, text):
        return {"choices": [{"delta": {}, "finish_reason": "length"}], "usage": usage}

    def chat(self, body):
        prompt = "".join(message["content"] for message in body["messages"])
        cached = max(shared_length(prompt, old) for old in self.prompts) // 4 // 16 * 16
        self.prompts.append(prompt)
        self.reply(200)
        time.sleep((len(prompt) // 4 - cached) / 2000)
        answer = words(body["max_tokens"])
        for word in answer:
            self.wfile.write(f"data: {json.dumps(self.message(word))}\n\n".encode())
            time.sleep(0.002)
        usage = {"prompt_tokens": len(prompt) // 4 + 8, "completion_tokens": len(answer)}
        if self.counts_cached:
            usage["prompt_tokens_details"] = {"cached_tokens": cached}
        self.wfile.write(f"data: {json.dumps(self.ending(usage, ''.join(answer)))}\n\ndata: [DONE]\n\n".encode())


@pytest.fixture
def imitate():
    servers = []

    def start(**members):
        servers.append(ThreadingHTTPServer(("127.0.0.1", 0), type("Server", (Imitator,), {"prompts": [""]} | members)))
        servers[-1].handle_error = lambda *_: None
        threading.Thread(target=servers[-1].serve_forever, args=(0.01,), daemon=True).start()
        return f"http://127.0.0.1:{servers[-1].server_port}"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


KOBOLD = {"/api/extra/version": {"version": "1.9"}, "/api/version": {"version": "0.7"}, "/api/tags": {"models": []}}


@pytest.mark.parametrize("counts_cached", [False, True])
@pytest.mark.parametrize(
    ("owner", "pages", "engine"),
    [
        ("tabbyAPI", {}, "tabbyapi"),
        ("koboldcpp", KOBOLD, "koboldcpp"),
        ("someone", {}, "openai"),
        ("llamacpp", {}, "llama.cpp"),
        ("vllm", {}, "vllm"),
    ],
)
def test_a_cache_switch_is_never_trusted_unproven(bench, imitate, owner, pages, engine, counts_cached):
    url = imitate(pages={"/v1/models": listing("m", owner=owner), "/props": PROPS} | pages, counts_cached=counts_cached)
    prompts = bench.write("prompts.txt", "".join(words(200)).strip() + "\n")
    run = bench.chat(url, "--prompts", prompts, "--max-tokens", 40)
    assert (run["server"]["engine"], run["server"]["cache_switch"]) == (engine, False)
    # The prompt has over 300 tokens.
    assert all(row["ttft_ms"]["min"] > 150 for row in run["results"])


def test_a_switch_that_works_is_kept(bench, sim):
    run = bench.chat(sim(routes={"/props": captured_body("llama-server/props.http")}).url)
    assert run["server"]["cache_switch"] and check(run, "cold_cache")["result"] == "pass"


def test_tabby_is_measured_only_under_the_name_of_its_loaded_model(bench, imitate):
    url = imitate(pages={"/v1/models": listing("on-disk", "loaded", owner="tabbyAPI"), "/v1/model": {"id": "loaded"}})
    assert bench.chat(url)["server"]["model"] == "loaded"
    assert "has no model 'on-disk'" in bench.refusal("chat", url, "--model", "on-disk")


@pytest.mark.parametrize(
    "ending",
    [None, {}, {"prompt_eval_count": 9, "eval_count": 16, "eval_duration": 1}],
    ids=["404", "no counts", "1 ns"],
)
def test_an_imitator_of_ollama_is_measured_on_its_openai_route(bench, imitate, ending):
    def native(self, body):
        self.reply(404 if ending is None else 200)
        lines = [{"message": {"content": "Mercury"}}, {"done": True} | (ending or {})]
        self.wfile.write("".join(json.dumps(line) + "\n" for line in lines).encode())

    pages = {"/v1/models": listing("m"), "/api/version": {"version": "0.9"}, "/api/tags": {"models": [{"name": "m"}]}}
    run = bench.chat(imitate(pages=pages, other=native))
    assert (run["server"]["engine"], run["server"]["version"]) == ("openai", None)


@pytest.mark.parametrize("root", ["/v3", "/v1beta/openai", "/inference"])
@pytest.mark.parametrize("ending", ["", "/chat/completions"])
def test_an_api_that_is_not_under_v1(bench, imitate, root, ending):
    url = imitate(pages={f"{root}/models": listing("m")}, chat_path=f"{root}/chat/completions")
    assert bench.chat(url + root + ending, "--max-tokens", 32)["server"]["model"] == "m"


def test_such_an_api_that_lists_no_models(bench, imitate):
    url = imitate(pages={}, chat_path="/v3/chat/completions")
    assert bench.chat(url + "/v3", "--model", "m")["status"] == "valid"


def delta(**fields):
    return {"choices": [{"delta": fields}]}


FORMS = {
    "parts": (lambda word: delta(content=[{"type": "text", "text": word}]), False),
    "completion": (lambda word: {"choices": [{"text": word}]}, False),
    "messages": (lambda word: {"choices": [{"message": {"content": word}}]}, False),
    "thinking parts": (lambda word: delta(content=[{"type": "thinking", "thinking": [{"text": word}]}]), True),
    "details": (lambda word: delta(content="", reasoning_details=[{"type": "reasoning.text", "text": word}]), True),
    "twice": (lambda word: delta(reasoning=word, reasoning_content=word), True),
    "object": (lambda word: delta(content=None, reasoning={"text": word}), True),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_a_delta(bench, imitate, form):
    message, is_thinking = FORMS[form]
    run = bench.chat(imitate(message=lambda _, word: message(word)), "--max-tokens", 32)
    last = bench.requests(run)[-1]
    assert last["chunk_characters"] == [len(word) for word in words(32)]
    assert (last["first_thinking_ns"] is not None) == is_thinking


def test_a_last_message_that_repeats_the_answer_and_holds_the_counts(bench, imitate):
    def ending(_, usage, text):
        return {"choices": [{"message": {"content": text}, "finish_reason": "length", "usage": usage}]}

    last = bench.requests(bench.chat(imitate(ending=ending), "--max-tokens", 32))[-1]
    assert (len(last["chunk_ns"]), last["server"]["completion_tokens"]) == (32, 32)


@pytest.mark.parametrize("listed", [True, False])
def test_a_llama_swap_alias_is_its_model(bench, sim, listed):
    models = [{"id": "real", "owned_by": "llama-swap", "meta": {"llamaswap": {"aliases": ["nick"]}}}]
    if listed:
        models.append({"id": "nick", "meta": {"llamaswap": {"type": "alias", "modelID": "real"}}})
    routes = {
        "/v1/models": {"data": models},
        "/running": {"running": [{"model": "real", "state": "ready"}]},
        "/upstream/real/props": captured_body("llama-server/props.http"),
    }
    info = bench.chat(sim(routes=routes).url, "--model", "nick")["server"]
    assert (info["engine"], info["model"]) == ("llama.cpp", "real")
