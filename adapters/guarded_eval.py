"""BFCL hands the model's text to eval(), in the process that gives the verdict. This stands in for that eval()."""

import ast
import os
import sys
from typing import Any

SAFE_FUNCTIONS = (abs, bool, dict, float, int, len, list, max, min, range, round, set, sorted, str, sum, tuple)


def guarded_eval(text: str) -> Any:
    """Evaluates arithmetic, literals and calls of BFCL's own tools. Nothing else is within the text's reach."""
    caller = sys._getframe(1)
    tools = {name: value for name, value in caller.f_globals.items() if name.endswith("_instance")}
    tree = ast.parse(text.strip(), mode="eval")
    called = [node.func for node in ast.walk(tree) if isinstance(node, ast.Call)]
    # No tool call needs Python's own names, so such a text ends the job, and its task is wrong.
    if any(getattr(node, "id", getattr(node, "attr", "")).startswith("__") for node in ast.walk(tree)):
        os._exit(1)
    for node in ast.walk(tree):
        # str.format() reads any attribute that its text names.
        if isinstance(node, ast.Attribute) and (node not in called or node.attr.startswith(("_", "format"))):
            raise NameError(f"name '{node.attr}' is not defined")
    functions = {function.__name__: function for function in SAFE_FUNCTIONS}
    return eval(compile(tree, "<string>", "eval"), {"__builtins__": functions, **tools})
