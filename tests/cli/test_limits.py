"""The limits of docs/formats.md, under a memory cap. test_bad_input.py has a stream's, and test_board.py a board's."""

import json
import os
import struct

import pytest
from harness import MIB, free_port, memory_cap
from models import speed_run

URL = f"localhost:{free_port()}"
GGUF = b"GGUF" + struct.pack("<I", 3)
KEY = struct.pack("<Q", 1) + b"k"


@pytest.mark.parametrize(
    ("args", "name", "mib"),
    [
        (["import"], "bench.json", 64),
        (["chat", "--prompts"], "prompts.txt", 16),
        (["latency", "--prompt-file"], "prompt.txt", 16),
        (["depth", "--text"], "text.txt", 16),
        (["quality", "model.gguf", "--text"], "text.txt", 16),
        (["latency", "--power-log"], "meter.csv", 256),
        (["eval", URL, "--benchmark"], "tasks.jsonl", 512),
        (["run"], "config.toml", 1),
        (["board", "serve", "--db", "b.db", "--tests"], "tests.json", 1),
        (["chat", "--api-key-file"], "key", 1 / 16),
        (["verify"], "runs.bundle", 2048),
    ],
)
def test_a_file_past_its_size_is_refused_unread(bench, args, name, mib):
    os.truncate(bench.write(name, ""), int(mib * MIB) + 1)
    assert "larger than the limit" in bench.refusal(*args, name, **memory_cap(32))


def test_a_run_past_its_size_is_named_and_skipped(bench):
    os.truncate(bench.lab / "runs" / speed_run(bench) / "run.json", 2048 * MIB + 1)
    assert "larger than the limit" in bench.run("list", **memory_cap(32)).stderr


@pytest.mark.parametrize(
    ("args", "name", "text", "words"),
    [
        (["chat", "--prompts"], "p.json", "[" * 10**6, "too deep"),
        (["chat", "--prompts"], "p.txt", "a\n" * 10**6, "limit of 10000 prompts"),
        (["chat", "--prompts"], "p.jsonl", '"a"\n' * 10**6, "limit of 10000 prompts"),
        (["chat", "--prompts"], "p.txt", "\n" * 15 * MIB, "holds no prompt"),
        (["eval", URL, "--benchmark"], "t.jsonl", "\n" * 15 * MIB, "holds no task"),
        (["eval", URL, "--benchmark", "own", "--data"], "t.csv", "\n" * 15 * MIB, "holds no task"),
        (["latency", "--power-log"], "m.csv", "\n" * 15 * MIB + "1\n2\n", "holds no reading"),
        (["run"], "c.toml", "a = " + "[" * 10**5, "depth"),
        (["run"], "c.toml", "a." * 10**5 + "b = 1", "nested too deeply"),
        (["run"], "c.toml", 'extends = "c.toml"', "in a circle"),
        (["import"], "i.json", '{"a":\n' * 10**5, "holds no results"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_nesting_and_counts(bench, args, name, text, words):
    bench.write(name, text)
    assert words in bench.refusal(*args, name, **memory_cap(96))


def test_too_many_tasks(bench):
    bench.write("t.jsonl", '{"prompt": "a", "answer": "b"}\n' * 100_001)
    assert "limit of 100000 rows" in bench.refusal("eval", URL, "--benchmark", "t.jsonl", **memory_cap(128))


def test_a_table_whose_header_is_far_larger_than_its_rows(bench):
    table = f"| model | test | t/s | {'x' * 16000} |\n" + "| m | tg8 | 5 | 1 |\n" * 10**6
    assert "Split it" in bench.refusal("import", bench.write("wide.md", table), **memory_cap(512))


def test_an_import_that_outgrows_its_file_can_be_read_again(bench):
    table = f"| model | test | t/s | {'x' * 16000} |\n" + "".join(f"| m | tg8 | 5 | {n} |\n" for n in range(4500))
    assert "4500 tests, which `tokdyno show` lists" in bench.run("import", bench.write("wide.md", table)).stdout
    assert next(bench.lab.glob("runs/*/run.json")).stat().st_size > 64 * MIB
    assert "4500 tests" in bench.run("list").stdout


def test_every_record_of_one_long_line_is_imported(bench):
    records = [{"model_type": "m", "n_prompt": 0, "n_gen": 8, "n_depth": n + 1, "avg_ts": n + 1} for n in range(3000)]
    run = bench.json("import", stdin=json.dumps(records), **memory_cap(96))
    assert [row["tok_s"] for row in run["results"]] == list(range(1, 3001))


@pytest.mark.parametrize(
    "header",
    [
        struct.pack("<QQ", 2**60, 0),
        struct.pack("<QQ", 0, 2**60),
        struct.pack("<QQQ", 0, 1, 2**60),
        struct.pack("<QQ", 0, 1) + KEY + struct.pack("<IIQ", 9, 10, 2**60),
    ],
    ids=["tensors", "entries", "key", "array"],
)
def test_a_model_whose_header_never_ends(bench, header):
    file = bench.folder / "model.gguf"
    file.write_bytes(GGUF + header)
    os.truncate(file, 40 * 10**9)
    assert "damaged" in bench.refusal("estimate", file, "--gpu", "H100", **memory_cap(32))
