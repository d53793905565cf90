"""Right verdicts on tasks as people write them, for replies as models write them."""

import pytest
from harness import check
from models import Reply, counts, evaluate, prompt_of, sums, tasks_of, write_lines


def verdicts(bench, serve, text, name="tasks.csv"):
    """The model replies with its prompt."""
    run = evaluate(bench, serve(prompt_of), "--benchmark", "own", "--data", bench.write(name, text))
    return [task["passed"] for task in tasks_of(bench, run)], run


@pytest.mark.parametrize(
    "text",
    [
        "prompt;answer\nAnswer: 47.5;47,5\nAnswer: 1234567;1.234.567\nAnswer: 1,200;1.200\nAnswer: 0,5;0,50 €\n",
        'prompt,answer\nAnswer: 1234,1234.0\nAnswer: 1234,"1,234"\n'
        'Answer: -1200.5,"-$1,200.50"\nAnswer: 0.00002,2E-05\n',
        '{"prompt": "Answer: 0.00001", "answer": 0.00001}\n{"prompt": "1 × 10^21", "answer": 1e21}\n',
    ],
    ids=["German", "English", "JSON"],
)
def test_numbers_as_spreadsheets_save_them(bench, serve, text):
    passed, _ = verdicts(bench, serve, text)
    assert passed and all(passed)


@pytest.mark.parametrize("text", ['prompt,answer\na,"1,234"\n', "prompt;answer\na;1.234\n"])
def test_a_number_that_can_be_read_in_two_ways_is_refused(bench, serve, text):
    message = bench.refusal("eval", serve(str).url, "--benchmark", "own", "--data", bench.write("t.csv", text))
    assert "t.csv:2" in message and "may mean" in message


def test_a_version_stays_a_text_and_a_reply_of_its_value_gets_a_warning(bench, serve):
    passed, run = verdicts(bench, serve, "prompt,answer\nAnswer: 3.1,3.10\nAnswer: 3.10,3.10\n")
    assert passed == [False, True]
    assert check(run, "graded_as_text")["result"] == "warn"


def test_prices_working_and_hedges_in_a_csv_file_given_by_its_name(bench, serve):
    cases = [
        ("$19.90", "19.90", True),
        ("$19.95", "19.90", False),
        ("42 (6 x 7)", "42", True),
        ("42 (6 x 7)", "7", False),
        ("4 or 5", "5", False),
        ("1/2 or 0.5", "0.5", True),
        ("2\u20133 days", "3", False),
        ("1.5 million people", "1.5E+06", True),
        ("1.5 million", "1.5", True),
        ("1.5e-3", "0.0015", True),
    ]
    text = "prompt,answer\n" + "".join(f"Answer: {reply},{answer}\n" for reply, answer, _ in cases)
    run = evaluate(bench, serve(prompt_of), "--benchmark", bench.write("mine.csv", text))
    assert [task["passed"] for task in tasks_of(bench, run)] == [right for _, _, right in cases]


def test_a_name_that_is_near_a_standard_one_is_taken_as_ones_own(bench, serve):
    tasks = bench.write("t.csv", "prompt,answer\nAnswer: 3,3\n")
    run = evaluate(bench, serve(prompt_of), "--benchmark", "mine", "--data", tasks)
    assert [(row["name"], row["score"]) for row in run["results"]] == [("mine", 100)]


def test_an_expression_meets_a_long_reply(bench, serve):
    reply = "Some words here about it. " * 4000
    rows = [{"prompt": reply + end, "answer": "(?i)words.*here.*Paris", "grader": "regex"} for end in ("", "paris")]
    rows += [{"prompt": "b a", "answer": "(?=.*a)(?=.*b)", "grader": "regex"}]
    rows += [{"prompt": reply, "answer": "(?=words).*here.*about.*Paris", "grader": "regex"}]
    run = evaluate(bench, serve(prompt_of), "--benchmark", write_lines(bench, "tasks.jsonl", rows))
    assert [task["passed"] for task in tasks_of(bench, run)] == [False, True, True, False]
    assert (run["status"], check(run, "slow_expression")["result"]) == ("valid", "warn")


def test_every_field_of_a_task_is_sent_or_named(bench, serve):
    rows = [
        {"system": "Rules.", "prompt": "Ask.", "answer": 1, "choices": ["a", "b"]},
        {"messages": [{"role": "system", "content": "Rules.", "weight": 1}], "prompt": "Ask.", "answer": 1},
    ]
    model = serve(lambda _: "1")
    tasks = write_lines(bench, "tasks.jsonl", rows)
    evaluate(bench, model, "--benchmark", tasks)
    expected = [{"role": "system", "content": "Rules."}, {"role": "user", "content": "Ask."}]
    assert [body["messages"] for body in model.bodies] == [expected] * 2
    said = bench.run("eval", model.url, "--speed-run", "5beed5", "--benchmark", tasks).stderr
    assert "will not see them: choices, weight (of a message)." in said


def test_no_token_at_all_is_a_fault_and_an_empty_answer_is_wrong(bench, serve):
    faulty = evaluate(bench, serve(lambda _: Reply(tokens=0)), "--benchmark", sums(bench, 1), status=1)
    assert counts(faulty) == [0, 0, 0, 1]
    assert counts(evaluate(bench, serve(lambda _: Reply(tokens=1)), "--benchmark", sums(bench, 1))) == [0, 1, 0, 0]
