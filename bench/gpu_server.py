#!/usr/bin/env python3
"""A steady GPU load behind the OpenAI API: each token is a fixed amount of matrix work in PyTorch.

Usage: bench/gpu_server.py PORT
"""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

import torch

WEIGHTS = torch.randn(16384, 16384, device="cuda", dtype=torch.float16)
BATCH = torch.randn(64, 16384, device="cuda", dtype=torch.float16)
LAYERS = 64


def decode_step() -> None:
    for _ in range(LAYERS):
        torch.mm(BATCH, WEIGHTS)
    torch.cuda.synchronize()


class Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def begin(self, status: int, content_type: str) -> None:
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.end_headers()

    def event(self, message: object) -> None:
        self.wfile.write(f"data: {json.dumps(message)}\n\n".encode())

    def do_GET(self) -> None:
        self.begin(200 if self.path == "/v1/models" else 404, "application/json")
        self.wfile.write(b'{"data": [{"id": "matrix-load"}]}')

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.begin(200, "text/event-stream")
        for token in range(request["max_tokens"]):
            decode_step()
            self.event({"choices": [{"delta": {"content": f" {token}"}}]})
        words = sum(len(message["content"].split()) for message in request["messages"])
        usage = {"prompt_tokens": words, "completion_tokens": request["max_tokens"]}
        self.event({"choices": [{"delta": {}, "finish_reason": "length"}], "usage": usage})


if __name__ == "__main__":
    HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
