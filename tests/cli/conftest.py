import os
import shutil
from pathlib import Path

import pytest
from harness import Bench, Gpus, Scripted
from models import Model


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


@pytest.fixture
def serve():
    models = []
    yield lambda *args, **how: models.append(Model(*args, **how)) or models[-1]
    for model in models:
        model.close()


@pytest.fixture
def python(bench):
    """Lets tokdyno build its Python environments, in a cache that the tests share."""
    network = ("SSL_", "PIP_", "UV_", "REQUESTS_", "CURL_", "HTTP", "NO_PROXY")
    bench.env |= {name: value for name, value in os.environ.items() if name.upper().startswith(network)}
    bench.env["XDG_CACHE_HOME"] = os.environ["TOKDYNO_TEST_CACHE"]


@pytest.fixture
def lcb_code(python):
    return os.environ["TOKDYNO_TEST_LCB"]
