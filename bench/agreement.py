#!/usr/bin/env python3
"""Our time per token against real engines' own. Usage: bench/agreement.py MODEL.gguf. Fails beyond 2%."""

import sys
import tempfile

from common import print_table, tokdyno


def main() -> int:
    rows = []
    with tempfile.TemporaryDirectory() as lab:
        for engine in ("llama.cpp", "ollama"):
            run = tokdyno("chat", sys.argv[1], "--engine", engine, "--max-tokens", "128", "--warmup", "0", "--lab", lab)
            rows += [
                (f"{run['engine_build']}, {r['name']}", r["tpot_ms"]["mean"], r["server_tpot_ms"])
                for r in run["results"]
            ]
    print_table(
        ["Engine and pass", "Our TPOT, ms", "The server's, ms", "Difference"],
        [[name, f"{ours:.3f}", f"{theirs:.3f}", f"{ours / theirs - 1:+.2%}"] for name, ours, theirs in rows],
    )
    return 0 if all(abs(ours / theirs - 1) <= 0.02 for _, ours, theirs in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
