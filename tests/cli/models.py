"""For the evals: a model whose answers a test decides, and speeds that are exactly known."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SPEED_RUN = "20270101-000000000-5beed5"


@dataclass
class Reply:
    text: str = ""
    tokens: int = 10
    thinking: str = ""
    calls: list = field(default_factory=list)  # of (name, arguments)
    cached: int | None = 0
    prompt: int | None = None  # the words of the messages by default
    status: int = 200
    cut: bool = False


def prompt_of(body):
    return "\n".join(message["content"] for message in body["messages"])


def events(reply, body):
    tokens = min(reply.tokens, body["max_tokens"])
    deltas = [{"reasoning_content": reply.thinking}, {"content": reply.text}]
    for index, (name, arguments) in enumerate(reply.calls):
        deltas.append({"tool_calls": [{"index": index, "id": f"call{index}", "function": {"name": name}}]})
        deltas.append({"tool_calls": [{"index": index, "function": {"arguments": json.dumps(arguments)}}]})
    yield from ({"choices": [{"delta": delta}]} for delta in deltas)
    if not reply.cut:
        usage = {"prompt_tokens": reply.prompt or len(prompt_of(body).split()), "completion_tokens": tokens}
        usage["prompt_tokens_details"] = {"cached_tokens": reply.cached}
        yield {"choices": [{"finish_reason": "length" if tokens < reply.tokens else "stop"}], "usage": usage}


class Model:
    """`answer` takes a request's body, and gives a text or a Reply."""

    def __init__(self, answer, context=32768, slots=None):
        self.answer = answer
        self.bodies = []
        self.routes = {"/v1/models": {"data": [{"id": "scripted", "context_length": context}]}}
        if slots:  # as llama-server says it
            self.routes["/props"] = {"default_generation_settings": {"n_ctx": context}, "total_slots": slots}
        model = self

        class Handler(BaseHTTPRequestHandler):
            def send(self, status, text):
                self.send_response(status)
                self.send_header("Content-Length", len(text.encode()))
                self.end_headers()
                self.wfile.write(text.encode())

            def do_GET(self):
                self.send(200 if self.path in model.routes else 404, json.dumps(model.routes.get(self.path)))

            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                self.send(*(model.reply(body) if self.path == "/v1/chat/completions" else (404, "")))

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.handle_error = lambda *_: None  # clients are killed on purpose
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()

    def reply(self, body):
        if "Name the planets" in prompt_of(body):
            reply = "Mercury"
        elif "weather in Oslo" in prompt_of(body):
            reply = Reply(calls=[("get_weather", {"city": "Oslo"})], prompt=100) if self.has_tools else "Cold."
        else:
            self.bodies.append(body)
            reply = self.answer(body)
        reply = Reply(reply) if isinstance(reply, str) else reply
        if reply.status != 200:
            return reply.status, json.dumps({"error": {"message": reply.text}})
        return 200, "".join(f"data: {json.dumps(event)}\n\n" for event in events(reply, body))

    has_tools = True

    def close(self):
        self.server.shutdown()
        self.server.server_close()


def write_run(bench, run):
    bench.write(f"lab/runs/{run['id']}/run.json", json.dumps({"format": 1, "status": "valid"} | run))
    return run["id"]


def speed_run(bench, prompt=(1200, 1100, 900), generation=(40, 38, 32), **fields):
    rows = [
        {"name": name, "depth": depth, "tok_s": speed}
        for name, speeds in (("pp512", prompt), ("tg128", generation))
        for depth, speed in zip((0, 4096, 16384), speeds, strict=False)
    ]
    return write_run(
        bench,
        {
            "id": SPEED_RUN,
            "kind": "depth",
            "protocol": "depth-server/1",
            "results": rows,
            "server": {"model": "scripted", "engine": "openai"},
        }
        | fields,
    )


def evaluate(bench, model, *args, **how):
    if not (bench.lab / "runs" / SPEED_RUN).exists():
        speed_run(bench)
    return bench.json("eval", getattr(model, "url", model), "--speed-run", SPEED_RUN, *args, **how)


def write_lines(bench, name, rows):
    return bench.write(name, "".join(json.dumps(row) + "\n" for row in rows))


def read_lines(path):
    return [json.loads(line) for line in path.read_text().split("\n") if line]


def tasks_of(bench, run):
    return read_lines(bench.lab / "runs" / run["id"] / "tasks.jsonl")


def counts(run, index=0):
    return [run["results"][index][name] for name in ("solved", "wrong", "out_of_budget", "faults")]


def sums(bench, count=3):
    """A benchmark of our own, whose task N asks for 2 N."""
    return write_lines(bench, "sums.jsonl", [{"prompt": f"Double {n}", "answer": 2 * n} for n in range(count)])


def asked_number(body):
    return int(body["messages"][0]["content"].split()[1])


def doubler(body):
    return f"Answer: {2 * asked_number(body)}"
