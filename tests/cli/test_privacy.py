"""A marker is planted in every input of every command, and must reach nothing that is published."""

import json
import random
import shutil
import string

import pytest
from harness import BINARY, ROOT, check
from models import Reply, evaluate, write_lines

MEASURING = {
    "chat": ["--quick", "--prompts", "prompts.txt"],
    "depth": ["--depths", 0, "--repeat", 1, "--pause", 0, "--text", "text.txt"],
    "latency": ["--runs", 1, "--prompt-file", "prompts.txt"],
    "load": ["--concurrency", 2, "--requests", 2, "--max-tokens", 40],
    "run": ["--only", "chat,agent", "--quick", "--max-tokens", 40],
    "ab": ["--max-tokens", 40, "--precision", 100],
    "eval": ["--benchmark", "tasks.jsonl", "--depths", 0, "--repeat", 1, "--pause", 0, "--max-tokens", 40],
}


class Markers:
    """Each call gives a new random word, in one of the forms that secrets and names take."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.places = {}

    def __call__(self, place):
        alphabet = self.random.choice([string.ascii_lowercase, string.ascii_letters + string.digits, "abcdef1234"])
        marker = "zq" + "".join(self.random.choices(alphabet, k=self.random.randint(6, 30)))
        self.places[marker] = place
        return marker

    def found_in(self, *folders):
        files = [
            path
            for folder in folders
            for path in folder.rglob("*")
            if path.is_file() and not {"private", ".work"} & set(path.relative_to(folder).parts)
        ]
        assert files
        # Its start alone, so that a marker which was cut in two is found as well.
        return {
            (place, path.name)
            for path in files
            for text in [str(path) + path.read_text(errors="replace")]
            for marker, place in self.places.items()
            if marker[:8] in text
        }


def publish(bench):
    bench.run("site", "--out", "out/site")
    for ending in ("md", "csv", "json", "bundle"):
        bench.run("export", "--out", f"out/runs.{ending}")
    bench.run("verify", "out/runs.bundle")
    return bench.folder / "out"


def marked_words(mark):
    return [
        *("--api-key", mark("a key"), mark("a second key")),
        *("--note", mark("an argument"), mark("a word with no flag"), f"--other={mark('a joined argument')}"),
        *("-e", f"NOTE={mark('a variable for a container')}", "-v", f"/{mark('a mount')}/x:/models"),
        *("--rpc", f"{mark('a host')}.example:50052", "--from", f"https://x.example/m.gguf?a={mark('a query')}"),
        *("--json", json.dumps({"note": mark("JSON in an argument")}), "--lora", f"/{mark('a folder')}/lora.gguf"),
    ]


def marked_engine(bench, mark, name, failing):
    script = {"ttft_ms": 2, "gap_ms": 1, "models": [f"/{mark('the folder of a model')}/model.gguf"]}
    script["routes"] = {"/props": {"build_info": mark("a version"), "default_generation_settings": {}}}
    script["cache"] = "none"
    if failing:
        error = json.dumps({"error": {"message": "x" * 380 + f" {mark('an error')} {mark('the end of an error')}"}})
        script["rules"] = [{"from": 5, "status": 500, "body": error}]
    source = bench.write(f"{name}.json", json.dumps(script))
    launch = f'#!/bin/sh\necho {mark("a log")}\nexec {BINARY} simulate "$(cat {source})" --port $1\n'
    return bench.write(f"{mark('the folder of a program')}/{name}.sh", launch, executable=True)


def marked_config(bench, mark, name, failing):
    command = [marked_engine(bench, mark, name, failing), "${PORT}", *marked_words(mark), "--a", "${MINE}", "${SHELLS}"]
    env = {"NOTE": mark("a variable"), "SERVICE_KEY": mark("a key in a variable")}
    return bench.config(name, command=command, env=env, stop=f": {mark('a stop command')}")


@pytest.mark.parametrize("failing", [False, True], ids=["sound", "failing"])
@pytest.mark.parametrize("command", MEASURING)
def test_no_input_of_a_measuring_command_is_published(bench, command, failing):
    mark = Markers(f"{command} {failing}")
    bench.settings(f'[variables]\nMINE = "{mark("a setting")}"')
    bench.env |= {"SHELLS": mark("the environment"), "TOKDYNO_API_KEY": mark("the API key")}
    bench.env["OMP_NOTE"] = mark("an inherited variable")
    bench.write("prompts.txt", mark("a prompt"))
    bench.write("text.txt", f"{mark('a text')} " * 2000)
    write_lines(bench, "tasks.jsonl", [{"prompt": mark("a task"), "answer": mark("an answer")}])
    targets = [marked_config(bench, mark, "first", False)] * (command == "ab")
    targets.append(marked_config(bench, mark, "second", failing))
    extra = json.dumps({"user": mark("--extra-body"), "metadata": {"notes": [mark("a list in --extra-body")]}})
    bench.start(command, *targets, *MEASURING[command], "--extra-body", extra).communicate()
    assert bench.runs()
    assert mark.found_in(bench.lab, publish(bench)) == set()


def test_nor_of_init_tune_quality_rig_or_import(bench, model, gpus):
    mark = Markers("the rest")
    engine = marked_engine(bench, mark, "engine", False)
    proxy = f"HTTPS_PROXY=socks5://user:{mark('a password')}@proxy:1080"
    stop = f": {mark('a stop command')}"
    bench.run("init", "--name", "custom", "--stop", stop, "--", proxy, engine, "${PORT}", *marked_words(mark))
    bench.chat("custom")

    weights = bench.folder / mark("the folder of a file") / "tiny.gguf"
    weights.parent.mkdir()
    shutil.copy(model, weights)
    settings = {"threads": 1, "gpu_layers": 0, "context": 4096}
    config = bench.config(f"{mark('the folder of a config')}/tiny", model=weights, settings=settings)
    config.write_text(config.read_text() + f'env.NOTE = "{mark("a variable")}"\n')
    bench.run("init", weights)
    tuned = bench.lab / "configs/tuned.toml"
    bench.run("tune", config, "--set", "batch=256", "--context", 2048, "--no-confirm", "--out", tuned)
    bench.run("quality", config, tuned, weights, "--chunks", 1)
    gpus.add()
    test = {"id": "T", "model": "tiny", "quant": "F16", "repository": "a/b", "file": "tiny.gguf", "memory_gb": 1}
    test |= {"bytes": weights.stat().st_size, "prompts": [32], "generate": 8, "repeat": 1, "idle_s": 0}
    bench.run("rig", "--tests", write_lines(bench, "tests.json", [test]), "--model-file", weights, status=1)

    row = {"build_commit": "3c585b3", "model_filename": f"/{mark('an imported folder')}/a.gguf", "model_type": "llama"}
    row |= {"n_prompt": 512, "n_gen": 0, "avg_ts": 100, "stddev_ts": 1, "rpc_servers": mark("an imported setting")}
    bench.run("import", write_lines(bench, f"{mark('the name of an import')}.jsonl", [row]))
    assert {run["kind"] for run in bench.runs()} == {"chat", "tune", "quality", "rig", "import"}
    assert mark.found_in(bench.lab, publish(bench)) == set()


def test_nor_a_models_answer_or_a_servers_error_in_an_eval(bench, serve):
    mark = Markers("eval")
    replies = {"one": Reply(mark("an answer") * 200), "two": Reply(mark("an error"), status=500)}
    tasks = write_lines(bench, "tasks.jsonl", [{"prompt": word, "answer": 1} for word in replies])
    evaluate(bench, serve(lambda body: replies[body["messages"][0]["content"]]), "--benchmark", tasks, status=1)
    assert mark.found_in(bench.lab) == set()


def test_the_record_names_a_variable_and_the_terminal_shows_all_but_keys(bench):
    bench.settings('[variables]\nWORKER = "gpu7.example.com"\nPASS = "hunter2hunter2"\nONE = "1"')
    error = json.dumps({"error": {"message": "x" * 370 + " gpu9.example.com " + "hunter2hunter2"}})
    config = bench.scripted_config(script={"rules": [{"from": 5, "status": 500, "body": error}]})
    more = '"--rpc", "${WORKER}:50052", "--auth", "${PASS}", "--gpu", "${ONE}", "-np", "1", "--note", "mine"]'
    config.write_text(config.read_text().replace("]", ", " + more))
    done = bench.run("chat", config, "--quick", status=1)
    (run,) = bench.runs()
    published = "--rpc ${WORKER}:50052 --auth ${PASS} --gpu ${ONE} -np 1 --note <private>"
    assert " ".join(run["launch"]["command"][2:]) == published
    assert "HTTP 500 (the rest is in the run's private folder)" in check(run, "requests_ok")["detail"]
    shown = bench.run("show").stdout
    assert "--rpc gpu7.example.com:50052 --auth '<key>' --gpu 1 -np 1 --note mine" in shown
    for text in (done.stdout, done.stderr, shown):
        assert "gpu9.example.com <key>" in " ".join(text.split()) and "hunter2" not in text


def test_a_run_of_the_first_release_is_cleaned_on_its_way_out(bench):
    mark = Markers("stored")
    shutil.copytree(ROOT / "tests/data/release-1/lab", bench.lab)
    for run in bench.runs():
        for record in [run, *run["settings"].get("sides", [])]:
            record["settings"]["extra_body"] = {"user": mark("--extra-body")}
            if record["launch"]:
                record["launch"]["command"] += ["--auth", mark("a key"), "--rpc", mark("a host") + ".example.com"]
                record["launch"]["env"]["NOTE"] = mark("a variable")
        bench.write(f"lab/runs/{run['id']}/run.json", json.dumps(run))
        if run["kind"] == "chat":
            requests = bench.requests(run)
            requests[0]["error"] = "the server answered HTTP 500: " + mark("an error")
            write_lines(bench, f"lab/runs/{run['id']}/requests.jsonl", requests)
    assert mark.found_in(bench.lab)
    assert mark.found_in(publish(bench)) == set()
