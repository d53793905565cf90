"""A server that needs the CPU: each token is 4 ms of work, on a thread that ends with its request.

Usage: busy_engine.py PORT
"""

import json
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def send(self, value, form="data: {}\n\n"):
        self.wfile.write(form.format(json.dumps(value)).encode())

    def do_GET(self):
        self.send_response(200 if self.path == "/v1/models" else 404)
        self.end_headers()
        self.send({"data": [{"id": "busy"}]}, "{}")

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(200)
        self.end_headers()
        for token in range(body["max_tokens"]):
            end = time.thread_time() + 0.004
            while time.thread_time() < end:
                pass
            self.send({"choices": [{"delta": {"content": f" {token * 40503 % 65536:04x}"}}]})
        words = sum(len(message["content"].split()) for message in body["messages"])
        usage = {"prompt_tokens": words, "completion_tokens": body["max_tokens"]}
        self.send({"choices": [{"delta": {}, "finish_reason": "length"}], "usage": usage})

    def log_message(self, *_):
        pass


ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
