"""Runs tokdyno as a user would, in a home and a lab of its own, against servers that the tests start."""

import json
import os
import resource
import shlex
import socket
import subprocess
import time
import urllib.request
from pathlib import Path

import pytest
from schemas import validate_run

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TOKDYNO_BUILD", ROOT / "build"))
BINARY = str(BUILD / "tokdyno")
SANITISED = BUILD.name != "build"
MIB = 2**20
HTTP = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def shared(path):
    found = ROOT.parent / "shared" / path
    if not found.exists():
        pytest.skip(f"third-party data is absent: ../shared/{path}")
    return found


def memory_cap(mib):
    """For Bench.run. A sanitiser maps terabytes, so it gets no cap."""
    return {} if SANITISED else {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_DATA, (mib * MIB,) * 2)}


def capture(name):
    return (ROOT / "tests/data/captures" / name).read_bytes().decode()


def captured_body(name):
    return capture(name).split("\r\n\r\n", 1)[1]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)
    return value


def call(url, body=None):
    request = urllib.request.Request(url, body and json.dumps(body).encode(), {"Content-Type": "application/json"})
    try:
        with HTTP.open(request, timeout=60) as reply:
            return reply.read().decode() or True
    except OSError:
        return None


def alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0] != "Z"
    except OSError:
        return False


def check(run, name):
    return next(item for item in run["checks"] if item["name"] == name)


def failed_checks(run):
    return [item["name"] for item in run["checks"] if item["result"] == "fail"]


def names(run):
    return [row["name"] for row in run["results"]]


class Bench:
    def __init__(self, folder):
        self.folder = folder
        self.home = folder / "home"
        self.lab = folder / "lab"
        self.sysfs = folder / "sys"
        self.home.mkdir()
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.home),
            "TOKDYNO_LAB": str(self.lab),
            "TOKDYNO_PORTS": str(free_port()),
            "TOKDYNO_LOCK_DIR": str(folder),
            "TOKDYNO_SYSFS": str(self.sysfs),
            # Nothing shows other processes, however busy this machine is. test_witnesses.py looks at the real one.
            "TOKDYNO_PROCFS": str(folder / "proc"),
            # No GPU, whatever this machine has.
            "LD_LIBRARY_PATH": str(BUILD / "fake_nvml/new"),
            "FAKE_NVML": str(folder / "nvml"),
        }
        # A report would otherwise be lost with a server's output, or pass for an expected failure.
        self.env |= {f"{tool}_OPTIONS": f"log_path={folder}/sanitiser" for tool in ("ASAN", "UBSAN", "TSAN")}
        self.children = []

    def write(self, name, text, executable=False):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        # In one step, since tokdyno may be reading it.
        draft = path.with_name(path.name + ".new")
        draft.write_text(str(text))
        draft.chmod(0o755 if executable else 0o644)
        draft.replace(path)
        return path

    def settings(self, text):
        self.write("home/.config/tokdyno/settings.toml", text)

    def config(self, name="config", **keys):
        def line(key, value):
            if isinstance(value, dict):
                return "".join(line(f"{key}.{inner}", item) for inner, item in value.items())
            return f"{key} = {json.dumps(value, default=str)}\n"

        return self.write(f"{name}.toml", "".join(line(key, value) for key, value in keys.items()))

    def scripted_config(self, name="config", script=None, before="", **keys):
        """Launches the scripted server, which first runs `before` and notes its process id."""
        text = json.dumps({"ttft_ms": 5, "gap_ms": 1} | (script or {}))
        launch = f"#!/bin/sh\n{before}\necho $$ >> engine.pid\nexec {BINARY} simulate {shlex.quote(text)} --port $1\n"
        return self.config(name, command=[self.write(f"{name}.sh", launch, executable=True), "${PORT}"], **keys)

    def engine_pids(self):
        path = self.folder / "engine.pid"
        return [int(pid) for pid in path.read_text().split()] if path.exists() else []

    def spawn(self, *command, env=None, **how):
        how = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "stdin": subprocess.DEVNULL} | how
        child = subprocess.Popen(list(map(str, command)), env=self.env | (env or {}), cwd=self.folder, text=True, **how)
        self.children.append(child)
        return child

    def start(self, *args, **how):
        return self.spawn(BINARY, *args, **({"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | how))

    def run(self, *args, status=0, stdin=None, **how):
        child = self.start(*args, stdin=subprocess.PIPE, **how)
        out, err = child.communicate(stdin, timeout=280)
        assert status is None or child.returncode == status, f"{out}\n{err}"
        return subprocess.CompletedProcess(args, status, out, err)

    def json(self, command, *args, **how):
        printed = json.loads(self.run(command, "--json", *args, **how).stdout)
        # So every kind of run that any test makes is checked against the published schemas.
        for run in [] if command in ("list", "show", "export") else printed if isinstance(printed, list) else [printed]:
            if "tool_version" in run:
                validate_run(run, self.lab / "runs" / run["id"])
        return printed

    def refusal(self, *args, **how):
        done = self.run(*args, status=2, **how)
        assert done.stdout == ""
        return done.stderr

    def chat(self, *args, **how):
        return self.json("chat", *args, "--quick", **how)

    def runs(self):
        return [json.loads(path.read_text()) for path in sorted(self.lab.glob("runs/*/run.json"))]

    def requests(self, run):
        return [
            json.loads(line) for line in (self.lab / "runs" / run["id"] / "requests.jsonl").read_text().splitlines()
        ]

    def llama_server(self, *args):
        port = free_port()
        self.spawn("llama-server", "--port", port, "-t", 1, "-c", 4096, *args)
        wait_until(lambda: call(f"http://127.0.0.1:{port}/health"))
        return f"http://127.0.0.1:{port}"

    def ollama(self, model, *tags):
        env = {"OLLAMA_HOST": f"127.0.0.1:{free_port()}", "OLLAMA_NO_CLOUD": "1"}
        url = "http://" + env["OLLAMA_HOST"]
        server = self.spawn("ollama", "serve", env=env)
        wait_until(lambda: call(url))
        recipe = self.write("Modelfile", f"FROM {model}\nPARAMETER num_thread 1\n")
        for tag in tags:
            assert self.spawn("ollama", "create", tag, "-f", recipe, env=env).wait() == 0
        return url, server

    def close(self):
        for child in reversed(self.children):
            child.terminate()
            try:
                child.wait(15)
            except subprocess.TimeoutExpired:
                child.kill()
        assert "".join(report.read_text() for report in self.folder.glob("sanitiser.*")) == ""


class Scripted:
    def __init__(self, bench, *args, **script):
        self.path = bench.folder / f"sim-{len(bench.children)}.log"
        with self.path.open("w") as log:
            text = json.dumps({"ttft_ms": 5, "gap_ms": 1} | script)
            self.process = bench.spawn(BINARY, "simulate", text, *args, stdout=log)
        self.url = wait_until(self.path.read_text).split()[0]
        self.port = int(self.url.rsplit(":", 1)[1])

    def log(self):
        return [json.loads(line) for line in self.path.read_text().split("\n")[1:-1]]

    def bodies(self):
        return [entry["body"] for entry in self.log() if entry["body"] and entry["body"].get("stream")]


class Gpus:
    """The readings of tests/fakes/nvml.cpp."""

    def __init__(self, bench):
        self.bench = bench

    def add(self, index=0, **readings):
        usual = {"name": "Scripted GPU", "uuid": f"GPU-8f3c2a10-1b2c-4d5e-9f00-0123456789a{index}", "driver": "1.2"}
        usual |= {"limit_mw": 250_000, "power_mw": 219_000, "counter_w": 219, "celsius": 40, "mhz": 1600}
        usual |= {"busy": 95, "reasons": 4, "total": 24576 * MIB, "used": 5 * MIB}
        self.set(index, **(usual | readings))

    def set(self, index=0, **readings):
        for name, value in readings.items():
            if value is not None:
                self.bench.write(f"nvml/{index}/{name}", value)
