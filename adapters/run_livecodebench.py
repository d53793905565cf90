"""LiveCodeBench's own prompts and grader. Runs in the sandbox, in the folder that holds its code."""

import dataclasses
import importlib
import os
import signal
import sys
from typing import Any

from channel import Json, do_without, model_text_runs, serve

TEST_SECONDS = 6
TIME_LIMIT = -3  # the grader's code

do_without("datasets", "anthropic", "attrs", "pandas", "pebble", "transformers")
sys.path.insert(0, os.getcwd())


def part(name: str) -> Any:
    return importlib.import_module(f"{sys.argv[1]}.{name}")


Problem = part("benchmarks.code_generation").CodeGenerationProblem
STYLE = part("lm_styles").LMStyle.OpenAIChat


def problem_of(row: Json) -> Any:
    return Problem(**{field.name: row[field.name] for field in dataclasses.fields(Problem)})


def prompts(job: Json) -> list[Any]:
    write = part("prompts.code_generation").format_prompt_generation
    return [write(problem_of(row), STYLE) for row in job["rows"]]


def grade(job: Json) -> Json:
    problem = problem_of(job["row"])
    sample = problem.get_evaluation_sample()
    evaluate = part("evaluation.compute_code_generation_metrics").evaluate_generations_by_problem
    code = part("utils.extraction_utils").extract_code(job["answer"], STYLE)
    model_text_runs()
    # Just past the grader's own deadline, since a program that takes every process can hang the grader itself.
    signal.alarm((TEST_SECONDS + 1) * len(problem.public_test_cases + problem.private_test_cases) + 8)
    (tests,), _ = evaluate(([code], sample, False, TEST_SECONDS))
    # A failed test is False or negative.
    return {"passed": bool(tests) and all(test > 0 for test in tests), "timed_out": TIME_LIMIT in tests, "code": code}


serve(prompts, grade)
