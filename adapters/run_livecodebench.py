"""LiveCodeBench's own prompts and grader. Runs in the sandbox, in the folder that holds its code."""

import dataclasses
import importlib
import os
import sys
from typing import Any

from channel import Json, do_without, model_text_runs, serve
from confine import confine
from program_runner import ProgramRunner

TEST_SECONDS = 6
TIME_LIMIT = -3  # the grader's code

do_without("datasets", "anthropic", "attrs", "pandas", "pebble", "transformers")
sys.path.insert(0, os.getcwd())


def part(name: str) -> Any:
    return importlib.import_module(f"{sys.argv[1]}.{name}")


Problem = part("benchmarks.code_generation").CodeGenerationProblem
STYLE = part("lm_styles").LMStyle.OpenAIChat
GRADER = part("evaluation.testing_util")


def problem_of(row: Json) -> Any:
    return Problem(**{field.name: row[field.name] for field in dataclasses.fields(Problem)})


def prompts(job: Json) -> list[Any]:
    write = part("prompts.code_generation").format_prompt_generation
    return [write(problem_of(row), STYLE) for row in job["rows"]]


def grade(job: Json) -> Json:
    problem = problem_of(job["row"])
    sample = problem.get_evaluation_sample()
    code = part("utils.extraction_utils").extract_code(job["answer"], STYLE)
    model_text_runs()
    tests, _ = GRADER.run_test(sample, test=code, timeout=TEST_SECONDS)
    # A failed test is False or negative.
    return {"passed": bool(tests) and all(test > 0 for test in tests), "timed_out": TIME_LIMIT in tests, "code": code}


sys.set_int_max_str_digits(50000)  # as the authors' own entry point does
confine()
ProgramRunner(GRADER)
serve(prompts, grade)
