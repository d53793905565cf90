import os
import shutil
from pathlib import Path

import pytest
from harness import Bench, Gpus, Scripted


@pytest.fixture
def bench(tmp_path):
    bench = Bench(tmp_path)
    yield bench
    bench.close()


@pytest.fixture
def sim(bench):
    return lambda *args, **script: Scripted(bench, *args, **script)


@pytest.fixture
def gpus(bench):
    return Gpus(bench)


@pytest.fixture
def model():
    path = os.environ.get("TOKDYNO_TEST_MODEL")
    assert path and shutil.which("llama-server") and shutil.which("ollama"), "scripts/test sets up the real engines"
    return Path(path)
