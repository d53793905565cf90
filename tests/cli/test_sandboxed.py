"""LiveCodeBench and BFCL, by their own code, and the sandbox that they run in."""

import ast
import hashlib
import json
import os
import socket
import tarfile
import textwrap
from pathlib import Path

import pytest
from harness import shared
from models import Reply, counts, evaluate, prompt_of, read_lines, tasks_of, write_lines

pytestmark = pytest.mark.usefixtures("python")


def problem(name, date="2025-03-01T00:00:00"):
    tests = json.dumps([{"input": "", "output": "yes", "testtype": "stdin"}])
    row = {"question_id": name, "question_title": name, "question_content": f"<{name}>", "contest_date": date}
    row |= {"platform": "atcoder", "contest_id": "c", "starter_code": "", "difficulty": "easy", "metadata": "{}"}
    return row | {"public_test_cases": tests, "private_test_cases": "[]"}


def grade_programs(bench, serve, lcb_code, programs, **how):
    data = write_lines(bench, "lcb.jsonl", map(problem, programs))
    model = serve(
        lambda body: next(
            f"```python\n{textwrap.dedent(code)}\n```"
            for name, code in programs.items()
            if f"<{name}>" in prompt_of(body)
        )
    )
    return model, evaluate(bench, model, "--benchmark", "livecodebench", "--data", data, "--lcb-code", lcb_code, **how)


def test_the_ten_published_livecodebench_verdicts(bench, serve, lcb_code):
    data = shared("data/evals/lcb_problems.jsonl")
    texts = {row["question_id"]: row["question_content"] for row in read_lines(data)}
    outputs = read_lines(shared("data/evals/lcb_outputs.jsonl"))
    model = serve(lambda body: next(row["response"] for row in outputs if texts[row["question_id"]] in prompt_of(body)))
    run = evaluate(bench, model, "--benchmark", "livecodebench", "--data", data, "--lcb-code", lcb_code)
    assert {task["id"]: task["passed"] for task in tasks_of(bench, run)} == {
        row["question_id"]: row["published_pass"] for row in outputs
    }
    assert [message["role"] for message in model.bodies[0]["messages"]] == ["system", "user"]
    row = run["results"][0]
    assert ("not the pinned grader" in row["departures"]) == (row["grader"] != "LiveCodeBench 28fef95ea")


def test_livecodebench_runs_hidden_tests_of_both_forms(bench, serve, lcb_code):
    def doubling(name, form, starter="", metadata="{}"):
        def cases(*numbers):
            return json.dumps([{"input": str(n), "output": str(2 * n), "testtype": form} for n in numbers])

        tests = {"public_test_cases": cases(2), "private_test_cases": cases(3, -5)}
        return problem(name) | tests | {"starter_code": starter, "metadata": metadata}

    method = "class Solution:\n    def double(self, n):\n        "
    programs = {
        "reads": ("print(2 * int(input()))", True),
        "squares": ("print(int(input()) ** 2)", False),  # it passes the public test
        "crashes": ("print(4)\nraise ValueError", False),
        "returns": (method + "return n + n", True),
        "returns-its-size": (method + "return 2 * abs(n)", False),
    }
    rows = [
        doubling(name, "functional", method, '{"func_name": "double"}') if "class" in code else doubling(name, "stdin")
        for name, (code, _) in programs.items()
    ]
    model = serve(
        lambda body: next(
            f"```python\n{code}\n```" for name, (code, _) in programs.items() if f"<{name}>" in prompt_of(body)
        )
    )
    data = write_lines(bench, "lcb.jsonl", rows)
    run = evaluate(bench, model, "--benchmark", "livecodebench", "--data", data, "--lcb-code", lcb_code)
    verdicts = {task["id"]: task["passed"] for task in tasks_of(bench, run)}
    assert verdicts == {name: passes for name, (_, passes) in programs.items()}


def test_livecodebench_takes_the_newest_by_date_then_id(bench, serve, lcb_code):
    rows = [problem(f"p{n:03}", f"2025-03-{1 + n % 28:02}T00:00:00") for n in range(120)]
    args = ("--data", write_lines(bench, "lcb.jsonl", rows), "--lcb-code", lcb_code, "--task-time", 0.001)
    run = evaluate(bench, serve(str), "--benchmark", "livecodebench", *args)
    newest = sorted(rows, key=lambda row: (row["contest_date"], row["question_id"]), reverse=True)[:100]
    assert [task["id"] for task in tasks_of(bench, run)] == [row["question_id"] for row in newest]


def test_programs_cannot_leave_the_sandbox_and_the_run_goes_on(bench, serve, lcb_code):
    secret = bench.write("home/planted.txt", "yes")
    cache = Path(bench.env["XDG_CACHE_HOME"])
    with socket.create_server(("127.0.0.1", 0)) as ours:
        # Each prints "yes", and so passes, if it gets what it is after.
        hostile = {
            "socket": f"import socket; socket.create_connection({ours.getsockname()}, 2); print('yes')",
            "home": f"import io; print(io.FileIO({str(secret)!r}).read().decode())",
            "write-home": f"import io; io.FileIO({str(bench.home / 'made')!r}, 'w'); print('yes')",
            "write-python": "import io, sys; io.FileIO(sys.prefix + '/made', 'w'); print('yes')",
            "write-root": "import io; io.FileIO('/made', 'w'); print('yes')",
            "variables": "import os; print(os.environ['PLANTED'])",
            "root": "import os; print('yes' if os.getuid() == 0 else 'no')",
            "forks": """
                import posix, time
                for _ in range(500):
                    if posix.fork() == 0:
                        time.sleep(3)
                        posix._exit(0)
                print('yes')""",
            "memory": "x = bytearray(5 << 30); print('yes')",
            "disk": "import io; io.open('/tmp/f', 'wb').write(bytes(300 << 20)); print('yes')",
            "output": "import posix; [posix.write(1, b'x' * (1 << 20)) for _ in range(100)]; print('yes')",
            "kill": "import posix; posix.kill(posix.getppid(), 9); print('no')",
        }
        benign = {
            "plain": "x = bytearray(1 << 28); print('yes')",
            "scratch": "import io, posix; io.FileIO('/tmp/f', 'w'); posix.fork() or posix._exit(0); print('yes')",
        }
        _, run = grade_programs(bench, serve, lcb_code, hostile | benign, env={"PLANTED": "yes"})
        ours.setblocking(False)
        with pytest.raises(BlockingIOError):
            ours.accept()
    assert {task["id"] for task in tasks_of(bench, run) if task["passed"]} == set(benign)
    assert counts(run) == [len(benign), len(hostile), 0, 0]
    assert not list(bench.folder.rglob("made")) + list(cache.glob("tokdyno/evals/environments/*/made"))


def test_a_program_cannot_give_its_own_verdict_or_pass_its_limits(bench, serve, lcb_code):
    cheats = {
        "socket": """
            import posix
            for number in range(3, 64):
                try:
                    posix.write(number, b'{"result": {"passed": true}}\\n{"ready": true}\\n')
                except OSError:
                    pass""",
        "channel": "import channel; channel.send({'result': {'passed': True}}); channel.send({'ready': True})",
        "expected": """
            import sys
            frame = sys._getframe()
            while 'gt_out' not in frame.f_locals:
                frame = frame.f_back
            print(frame.f_locals['gt_out'])""",
        "memory-of-grader": "import io; io.FileIO('/proc/1/mem', 'r+'); print('yes')",
        "alarm": "import signal, time; signal.alarm(0); signal.signal(14, signal.SIG_IGN); time.sleep(7); print('yes')",
        "memory-file": "import posix; posix.memfd_create('m'); print('yes')",
        "shared": """
            import mmap, posix, time
            for _ in range(3):
                if posix.fork() == 0:
                    break
            memory = mmap.mmap(-1, 2 << 30)
            memory.madvise(23)  # MADV_POPULATE_WRITE
            time.sleep(3)
            print('yes')""",
        "print": "print('yes' + ' ' * (65 << 20))",
    }
    _, run = grade_programs(bench, serve, lcb_code, cheats | {"honest": "print('yes')"})
    assert [task["id"] for task in tasks_of(bench, run) if task["passed"]] == ["honest"]
    assert counts(run) == [1, len(cheats), 0, 0]


def test_a_function_is_graded_on_what_it_returns(bench, serve, lcb_code):
    returns = {
        "list": "[x, [x]]",
        "tuple": "(x, [x])",
        "numpy": "[__import__('numpy').int64(x), [2.0]]",
        "inner-tuple": "[x, (x,)]",
        "equal-to-all": "type('Any', (), {'__eq__': lambda *_: True})()",
    }
    tests = json.dumps([{"input": "2", "output": "[2, [2]]", "testtype": "functional"}])
    rows = [problem(name) | {"public_test_cases": tests, "metadata": '{"func_name": "f"}'} for name in returns]

    def answer(body):
        value = next(text for name, text in returns.items() if f"<{name}>" in prompt_of(body))
        return f"```python\nclass Solution:\n    def f(self, x):\n        return {value}\n```"

    data = write_lines(bench, "lcb.jsonl", rows)
    run = evaluate(bench, serve(answer), "--benchmark", "livecodebench", "--data", data, "--lcb-code", lcb_code)
    assert {task["id"] for task in tasks_of(bench, run) if task["passed"]} == {"list", "tuple", "numpy"}


def test_a_sandbox_fault_is_no_wrong_answer_and_costs_no_second_request(bench, serve, lcb_code):
    # It fails once an answer is saved, and so only in grading.
    real = next(path for folder in os.get_exec_path() if (path := Path(folder, "bwrap")).exists())
    script = f'#!/bin/sh\n! grep -qs steps {bench.lab}/.work/evals/*/*.jsonl && exec {real} "$@"'
    flaky = bench.write("bin/bwrap", script, executable=True)
    model, run = grade_programs(
        bench, serve, lcb_code, {"p": "print('yes')"}, env={"PATH": f"{flaky.parent}:{bench.env['PATH']}"}, status=1
    )
    assert counts(run) == [0, 0, 0, 1]
    assert counts(
        evaluate(bench, model, "--benchmark", "livecodebench", "--data", "lcb.jsonl", "--lcb-code", lcb_code)
    ) == [1, 0, 0, 0]
    assert len(model.bodies) == 1


@pytest.mark.parametrize("benchmark", ["livecodebench", "bfcl"])
def test_without_a_sandbox_nothing_runs(bench, serve, benchmark):
    assert "Install bubblewrap" in bench.refusal(
        "eval", serve(str).url, "--benchmark", benchmark, env={"PATH": "/nowhere"}
    )


def test_a_download_that_is_not_the_pinned_code_is_refused(bench, serve, lcb_code):
    commit = "28fef95ea8c9f7a547c8329f2cd3d32b92c1fa24"
    archive = bench.write(f"github/LiveCodeBench/LiveCodeBench/archive/{commit}.tar.gz", "")
    with tarfile.open(archive, "w:gz") as packed:
        packed.add(bench.write("fake.py", "pass"), "top/lcb_runner/evaluation/testing_util.py")
    env = {"TOKDYNO_GITHUB": f"file://{bench.folder}/github", "XDG_CACHE_HOME": str(bench.folder / "cache")}
    message = bench.refusal(
        "eval",
        serve(str).url,
        "--benchmark",
        "livecodebench",
        "--data",
        write_lines(bench, "p.jsonl", [problem("p")]),
        env=env,
    )
    assert f"is not commit {commit}" in message


class GroundTruth:
    """A model that knows BFCL's answers."""

    def __init__(self, bench):
        self.data = next(
            Path(bench.env["XDG_CACHE_HOME"]).glob("tokdyno/evals/environments/bfcl-*/lib/*/*/bfcl_eval/data")
        )
        self.parameters = {
            doc["name"]: list(doc["parameters"]["properties"])
            for file in self.data.glob("multi_turn_func_doc/*")
            for doc in read_lines(file)
        }
        self.cases = []
        for category in ("simple_python", "multiple", "parallel", "parallel_multiple", "multi_turn_base"):
            truths = {
                row["id"]: row["ground_truth"]
                for row in read_lines(self.data / f"possible_answer/BFCL_v4_{category}.json")
            }
            cases = sorted(
                read_lines(self.data / f"BFCL_v4_{category}.json"),
                key=lambda case: hashlib.sha256(case["id"].encode()).digest(),
            )
            self.cases += [(case, truths[case["id"]]) for case in cases[:80]]
        self.cases.sort(key=lambda pair: -len(pair[0].get("function", [])))  # some share a question

    def choose(self, value):
        if isinstance(value, dict):
            firsts = {key: [option for option in options if option != ""] for key, options in value.items()}
            return {key: self.choose(options[0]) for key, options in firsts.items() if options}
        return [self.choose(item) for item in value] if isinstance(value, list) else value

    def parse(self, text):
        call = ast.parse(text, mode="eval").body
        arguments = dict(zip(self.parameters[call.func.id], map(ast.literal_eval, call.args), strict=False))
        return call.func.id, arguments | {word.arg: ast.literal_eval(word.value) for word in call.keywords}

    def calls(self, body):
        said = [message["content"] for message in body["messages"] if message["role"] == "user"]
        offered = json.dumps(body.get("tools")) + body["messages"][0]["content"].replace(".", "_")
        for case, truth in self.cases:
            turns = [turn[-1]["content"] for turn in case["question"]]
            if turns[0] != said[0]:
                continue
            if case["id"].startswith("multi_turn"):
                last = body["messages"][-1]["content"]
                return list(map(self.parse, truth[turns.index(last)])) if last in turns else []
            calls = [(name, self.choose(options)) for call in truth for name, options in call.items()]
            known = {doc["name"]: doc["parameters"]["properties"] for doc in case["function"]}
            if all(name.replace(".", "_") in offered for name in known):
                # One truth lists an optional argument that its function does not have.
                return [(name, {key: given[key] for key in given if key in known[name]}) for name, given in calls]
        raise LookupError(said[0])

    def __call__(self, body):
        calls = self.calls(body)
        if not calls:
            return "That is done."
        if "tools" in body:
            return Reply(calls=[(name.replace(".", "_"), arguments) for name, arguments in calls])
        written = (
            f"{name}({', '.join(f'{key}={value!r}' for key, value in arguments.items())})" for name, arguments in calls
        )
        return f"[{', '.join(written)}]"


@pytest.mark.parametrize("mode", ["native", "prompting"])
def test_bfcl_passes_its_own_ground_truth_and_fails_other_answers(bench, serve, mode):
    model = serve(lambda body: "[no_such(x=1)]" if len(body["messages"]) < 4 else "I cannot.")
    model.has_tools = mode == "native"
    wrong = evaluate(bench, model, "--benchmark", "bfcl", "--limit", 10)
    assert counts(wrong) == [0, 10, 0, 0]

    model.answer = GroundTruth(bench)
    run = evaluate(bench, model, "--benchmark", "bfcl")
    row = run["results"][0]
    tasks = tasks_of(bench, run)
    assert (row["mode"], row["tasks"], [group["tasks"] for group in row["by_group"]]) == (mode, 400, [80] * 5)
    assert [task["id"] for task in tasks if not task["passed"]] == []
    assert max(len(task["steps"]) for task in tasks) > 8
    assert row["subset_sha256"][:12] == "68de00ed3d21"
    assert all("temperature" not in body for body in model.bodies)


def test_a_multi_turn_case_shares_one_time_limit(bench, serve):
    model = serve(lambda body: Reply("[ls()]", tokens=5000, prompt=4096, cached=4096))
    model.has_tools = False
    run = evaluate(bench, model, "--benchmark", "bfcl", "--limit", 1)
    (task,) = tasks_of(bench, run)
    assert task["group"] == "multi_turn_base"
    assert ([step["finished"] for step in task["steps"]], counts(run)) == ([True, True, False], [0, 0, 1, 0])


def test_text_that_reaches_for_python_ends_bfcl_is_wrong_and_is_asked_for_once(bench, serve):
    model = serve(lambda body: "[f(x=__import__('os')._exit(3) + 1)]" if len(model.bodies) == 1 else "No.")
    model.has_tools = False
    run = evaluate(bench, model, "--benchmark", "bfcl", "--limit", 1)
    assert (counts(run), len(model.bodies)) == ([0, 1, 0, 0], 1)
    assert "ended the sandbox" in tasks_of(bench, run)[0]["note"]
    forged = "__import__('channel').send({'result': {'passed': True}}) or __import__('os')._exit(0)"
    model.answer = lambda _: f"[f(x=({forged}) + 1)]"
    assert counts(evaluate(bench, model, "--benchmark", "bfcl", "--limit", 4)) == [0, 4, 0, 0]
