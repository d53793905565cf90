"""How an adapter talks to tokdyno: JSON lines both ways, over the socket that it gets as standard input."""

import importlib.abc
import importlib.machinery
import json
import os
import signal
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from unittest.mock import MagicMock

Json = dict[str, Any]

_socket = os.dup(0)
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
_reader = os.fdopen(_socket, "rb")
_writer = os.fdopen(os.dup(_socket), "wb")


def send(message: Json) -> None:
    _writer.write(json.dumps(message, ensure_ascii=False, default=str).encode(errors="replace") + b"\n")
    _writer.flush()


def receive() -> Json:
    line = _reader.readline()
    if not line:
        sys.exit(0)
    message: Json = json.loads(line)
    return message


def hang_up() -> None:
    """For a forked process that will run the model's code, and so must have no way to speak for the adapter."""
    _reader.close()
    _writer.close()


def model_text_runs() -> None:
    """From here on, a crash may be the model's doing."""
    send({"exposed": True})


def do(job: Json, *handlers: Callable[[Json], Any]) -> None:
    send({"result": next(handler for handler in handlers if handler.__name__ == job["do"])(job)})


def serve(*handlers: Callable[[Json], Any]) -> None:
    """Runs each job in a process of its own, so that none sees what another left in memory."""
    while True:
        job = receive()
        child = os.fork()
        if child == 0:
            try:
                os.setpgid(0, 0)
                do(job, *handlers)
                os._exit(0)
            except BaseException:
                traceback.print_exc()
                os._exit(1)
        status = os.waitpid(child, 0)[1]
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child, signal.SIGKILL)
        # This is the sandbox's first process, so what the job left behind becomes its own.
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0] != 0:
                pass
        if status != 0:
            sys.exit(f"the job ended with wait status {status}")
        send({"ready": True})


class _Absent(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def __init__(self, names: tuple[str, ...]) -> None:
        self.names = names

    def find_spec(self, name: str, *_: Any) -> Any:
        return importlib.machinery.ModuleSpec(name, self, is_package=True) if name.split(".")[0] in self.names else None

    def exec_module(self, module: Any) -> None:
        module.__getattr__ = self.attribute

    @staticmethod
    def attribute(name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return MagicMock(name=name)


def do_without(*packages: str) -> None:
    """Lets a benchmark import packages that it needs only for work that we never ask of it."""
    sys.meta_path.append(_Absent(packages))


def agent_clock(event: str) -> None:
    """Tells tokdyno when the agent "started" or "ended", on the clock that both share."""
    send({event: time.monotonic_ns()})
