"""Runs a model's program in a process apart from LiveCodeBench's grader.

The grader's own way is to run it in the process that holds the expected outputs, the alarm and the verdict. Here the
program gets each input over a socket and can only send back an output. The grader's code still does both halves.
"""

import json
import numbers
import os
import socket
from typing import Any

from channel import Json, hang_up

MOST_OUTPUT = 64 * 2**20
# Far off, so that only the alarm in the grader's process counts.
PROGRAMS_OWN_ALARM_S = 3600


def as_json(value: Any) -> Any:
    """Raises for a result that Python would not find equal to any JSON value, such as a tuple inside a list."""
    if hasattr(value, "item") and getattr(value, "size", None) == 1:
        value = value.item()  # NumPy's numbers
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, list):
        return [as_json(item) for item in value]
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {key: as_json(item) for key, item in value.items()}
    if isinstance(value, numbers.Number):
        number: Any = value
        return next(plain for plain in (int(number), float(number)) if plain == number)
    raise TypeError(type(value))


class ProgramRunner:
    """Make it before the problem is received, so that the program's process never holds the expected outputs."""

    def __init__(self, grader: Any) -> None:
        self.grader = grader
        ours, theirs = socket.socketpair()
        in_program = os.fork() == 0
        (ours if in_program else theirs).close()
        self.link = (theirs if in_program else ours).makefile("rwb")
        if in_program:
            try:
                hang_up()
                self.serve()
            finally:
                os._exit(1)
        grader.compile_code = self.compile_code
        grader.get_function = self.get_function
        grader.call_method = self.call_method

    def send(self, message: Json) -> None:
        self.link.write(json.dumps(message).encode() + b"\n")
        self.link.flush()

    # In the program's process. Any exception ends it, which the grader takes for a runtime error.

    def serve(self) -> None:
        grader = self.grader
        grader.reliability_guard()
        program: Any = None
        method: Any = None
        for line in self.link:
            request = json.loads(line)
            result = None
            if "code" in request:
                program = grader.compile_code(request["code"], PROGRAMS_OWN_ALARM_S)
            elif "function" in request:
                method = grader.get_function(program, request["function"])
            elif "input" in request:
                with grader.Capturing() as printed:
                    grader.call_method(method, request["input"])
                result = printed[0]
            else:
                returned = method(*request["arguments"])
                result = as_json(list(returned) if isinstance(returned, tuple) else returned)
            self.send({"result": result})

    # In the grader's process, in place of its functions of the same names.

    def ask(self, request: Json) -> Any:
        self.send(request)
        return json.loads(self.link.readline(MOST_OUTPUT))["result"]

    def compile_code(self, code: str, _timeout: int) -> "ProgramRunner":
        self.ask({"code": code})
        return self

    def get_function(self, _program: Any, name: str) -> Any:
        self.ask({"function": name})
        return lambda *arguments: self.ask({"arguments": arguments})

    def call_method(self, _method: Any, text: Any) -> None:
        print(self.ask({"input": text}), end="")
