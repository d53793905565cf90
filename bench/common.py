"""What the benchmarks share."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

Json = Any
ROOT = Path(__file__).resolve().parent.parent
BINARY = Path(os.environ.get("TOKDYNO", ROOT / "build" / "tokdyno"))


def tokdyno(*args: str) -> Json:
    """Runs a command that must succeed, and returns its JSON."""
    done = subprocess.run([BINARY, *args, "--json"], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise SystemExit(f"tokdyno {' '.join(args)} exited with {done.returncode}:\n{done.stderr}")
    return json.loads(done.stdout)


@contextmanager
def serving(*args: str) -> Iterator[str]:
    """Runs a command whose first line is its URL."""
    with tempfile.NamedTemporaryFile("r") as log, open(log.name, "w") as out:
        child = subprocess.Popen([BINARY, *args], stdout=out, stderr=subprocess.DEVNULL)
        try:
            while not (line := log.readline()) and child.poll() is None:
                time.sleep(0.01)
            yield line.strip()
        finally:
            child.terminate()
            child.wait()


def print_table(header: list[str], rows: list[list[str]]) -> None:
    """In Markdown, as docs/performance.md has it."""
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(row) + " |")
    print(flush=True)
