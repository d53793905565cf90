"""From a measurement to use: printed names and commands, `serve`, exported configs, `rm` and `withhold`."""

import json
import re
import shlex
import shutil
import signal
import subprocess

import pytest
from harness import alive, call, free_port, wait_until
from models import doubler, evaluate, sums, write_lines, write_run
from test_bench import SHORT

QUESTION = {"messages": [{"role": "user", "content": "Hello"}], "max_tokens": 4}


def printed_commands(done):
    """Each command that stands at the end of a line, without its first word."""
    lines = re.findall(r"(?:^  |: )tokdyno ([a-z]+(?: .*)?)$", done.stdout + done.stderr, re.M)
    return [shlex.split(line) for line in lines]


def chat_with_served(bench, *words, model=None):
    port = free_port()
    server = bench.start(*words, "--port", port)
    assert server.stdout.readline() == f"http://127.0.0.1:{port}/v1\n", server.stderr.read()
    reply = call(f"http://127.0.0.1:{port}/v1/chat/completions", QUESTION | ({"model": model} if model else {}))
    server.send_signal(signal.SIGINT)
    server.wait(30)
    assert not call(f"http://127.0.0.1:{port}/v1/models")
    return json.loads(reply)


def test_from_a_folder_to_a_chat_by_pasting_every_printed_command(bench, model):
    lab = ("--lab", "my lab's")
    (bench.folder / "my models").mkdir()
    shutil.copy(model, bench.folder / "my models/it's tiny-F16.gguf")
    smaller = bench.folder / "my models/it's tiny-Q8_0.gguf"
    subprocess.run(["llama-quantize", model, smaller, "Q8_0"], check=True, capture_output=True)
    shorter = {
        "bench": SHORT,
        "quality": ("--chunks", 1),
        "ab": ("--precision", 100, "--max-tokens", 32, "--max-time", 60),
    }
    waiting = [["bench", "my models", "--set", "threads=1", *lab], ["init", str(model), "--name", "mine", *lab]]
    pasted = []
    while waiting:
        words = waiting.pop(0)
        if words in pasted:
            continue
        pasted.append(words)
        if words[0] == "serve":
            assert chat_with_served(bench, *words)["usage"]["completion_tokens"] > 0
        else:
            waiting += printed_commands(bench.run(*words, *shorter.get(words[0], ())))
    assert {"bench", "quality", "pick", "serve"} <= {words[0] for words in pasted}

    assert "quality not measured" not in bench.run("pick", *lab).stdout
    table = bench.run("compare", "--format", "md", *lab).stdout
    for title in ("Decode", "RAM", "File", "KL"):
        assert title in next(line for line in table.splitlines() if line.startswith("| Model"))


def test_every_name_that_list_prints_is_a_run_and_a_target(bench, sim, model):
    bench.chat(sim(models=["org/served:8b"]).url)
    bench.chat(bench.scripted_config("launched"))
    bench.chat(model, "--set", "threads=1", "--max-tokens", 32)
    listed = [re.split(r"\s{2,}", line)[2] for line in bench.run("list").stdout.splitlines()[1:]]
    assert len(set(listed)) == 3
    compared = bench.run("compare", *listed).stdout
    for name, earlier in zip(listed, bench.runs(), strict=True):
        assert name in compared
        assert bench.json("show", name)["id"] == earlier["id"]
        assert bench.chat(name, "--max-tokens", 32)["config_hash"] == earlier["config_hash"]


def test_pick_ranks_by_ones_own_eval_where_the_configs_share_it(bench, serve):
    tasks = sums(bench, 30)
    unrelated = write_lines(bench, "other.jsonl", [{"prompt": "Double 4", "answer": 8}])
    for name, answer, file in (
        ("right", doubler, tasks),
        ("wrong", lambda _: "-1", tasks),
        ("apart", doubler, unrelated),
    ):
        server = serve(answer)
        server.routes["/v1/models"]["data"][0]["id"] = name
        evaluate(bench, server, "--benchmark", file)
    choice = bench.json("pick")
    assert choice["config"]["name"] == "right"
    assert "sums" in choice["why"]


def stored(bench, name, kind, row, file=None, cache="f16", **fields):
    """Stores a run of the config `name`. Its model file has that name too, unless `file` gives another."""
    file = file or name
    launch = {"config": name, "files": {"model": file}, "settings": {"kv_type_k": cache}}
    run = {"id": f"20270101-{len(bench.runs()):09}-abcdef", "kind": kind, "protocol": f"{kind}/1", "results": [row]}
    write_run(bench, run | {"config_hash": name, "launch": launch, "server": {"model": file}} | fields)
    return launch


def speed(tok_s):
    return "bench", {"name": "d0", "depth": 0, "decode_tok_s": tok_s}


def score(percent, se=1):
    return "eval", {"name": "sums", "score": percent, "se": se, "tasks": 100, "complete": True}


def test_pick_calls_a_tie_where_bench_does(bench):
    for name, tok_s in (("a", 110), ("b", 100), ("c", 80)):
        kind, row = speed(tok_s)
        stored(bench, name, kind, row | {"decode_interval": {"low": tok_s - 8, "high": tok_s + 8}})
    assert bench.json("pick")["tied_with"] == ["b"]


def test_a_score_is_lent_to_other_configs_of_a_file_but_is_no_rival_to_itself(bench):
    stored(bench, "slow", *speed(10))
    stored(bench, "fast", *speed(50))
    stored(bench, "cold", *score(80), file="slow")
    assert bench.json("pick")["config"]["name"] == "fast"
    stored(bench, "hot", *score(30), file="slow")
    overview = bench.json("compare", "cold", "hot")["overview"]
    assert [row["scores"]["sums"]["score"] for row in overview] == [80, 30]


def test_a_file_that_lost_much_does_not_win_with_a_quantised_cache_or_by_a_tied_score(bench):
    baseline = stored(bench, "q8", *speed(10))
    stored(bench, "q2", *speed(50))
    stored(bench, "q2-small-cache", *speed(60), file="q2", cache="q8_0")
    stored(bench, "q2", "quality", {"name": "quality", "kl_divergence": 0.9}, settings={"baseline": baseline})
    assert bench.json("pick")["config"]["name"] == "q8"
    stored(bench, "q8", *score(50, se=17))
    stored(bench, "q2", *score(60, se=16))
    choice = bench.json("pick")
    assert choice["config"]["name"] == "q8"
    assert choice["why"].startswith("of those tied for the best score on sums, 60.0")


def test_withholding_a_model_takes_its_runs_under_every_name(bench):
    for name, file in (("secret", "secret"), ("mine", "secret"), ("open", "open")):
        stored(bench, name, *speed(10), file=file)
    bench.run("withhold", "secret")
    assert [run["launch"]["config"] for run in json.loads(bench.run("export", "--json").stdout)] == ["open"]


def test_serve_is_offered_only_where_it_starts_what_was_measured(bench, sim, model):
    bench.chat(sim().url)
    assert printed_commands(bench.run("pick")) == []
    bench.run("rm", "last")
    # The lab's config has the name of the file, and would be served in its place.
    bench.run("init", model, "--name", model.stem)
    (offered,) = printed_commands(bench.run("bench", model, *SHORT))
    assert offered == ["serve", bench.runs()[0]["id"]]


def test_serve_refuses_a_port_in_use_and_ends_with_its_engine(bench, sim):
    config = bench.scripted_config()
    taken = bench.run("serve", config, "--port", sim().port, status=None)
    assert taken.stdout == ""
    assert "already listens" in taken.stderr
    server = bench.start("serve", config, "--port", free_port())
    assert server.stdout.readline().startswith("http")
    server.terminate()
    wait_until(lambda: not alive(bench.engine_pids()[-1]))


def test_an_exported_llama_swap_entry_launches_the_same_config(bench, model):
    config = bench.config("mine", model=model, settings={"threads": 1, "context": 2048})
    bench.run("export", config, "--format", "llama-swap", "--out", "swap.yaml")
    (run,) = bench.json("bench", "swap.yaml", *SHORT)
    assert (run["launch"]["config"], run["server"]["context"]) == ("mine", 2048)


def test_ollama_takes_an_exported_modelfile_with_its_settings(bench, model):
    config = bench.config("mine", engine="ollama", model=model, settings={"threads": 1, "context": 1536})
    bench.run("export", config, "--format", "modelfile", "--out", "Exported")
    url, _ = bench.ollama(model)
    assert bench.spawn("ollama", "create", "mine", "-f", "Exported", env={"OLLAMA_HOST": url}).wait() == 0
    assert re.search(r"num_ctx\s+1536", json.loads(call(f"{url}/api/show", {"model": "mine"}))["parameters"])


@pytest.fixture
def two_configs(bench):
    (bench.lab / "configs").mkdir(parents=True)
    for name, gap in (("slow", 4), ("fast", 2)):
        bench.scripted_config(name, {"gap_ms": gap}).rename(bench.lab / f"configs/{name}.toml")
    return [bench.chat(name)["id"] for name in ("slow", "fast")]


def test_removed_runs_and_configs_come_back_whole(bench, two_configs):
    def files():
        kept = [*bench.lab.glob("runs/**/*"), *bench.lab.glob("configs/*")]
        return {path: path.read_bytes() for path in kept if path.is_file()}

    before = files()
    assert "no run 'absent'" in bench.refusal("rm", two_configs[0], "absent")
    assert files() == before
    (undo,) = printed_commands(bench.run("rm", two_configs[0], "fast"))
    assert [run["id"] for run in bench.runs()] == two_configs[1:]
    assert "fast" not in bench.run("list", "--configs").stdout
    bench.run(*undo)
    assert files() == before
    assert "nothing has been removed" in bench.refusal(*undo)


def test_a_withheld_run_is_not_picked_or_exported_and_the_labs_file_keeps_its_comments(bench, two_configs):
    bench.write("lab/tokdyno.toml", "# Mine.\n")
    bench.run("withhold", "fast")
    assert bench.json("pick")["config"]["name"] == "slow"
    assert two_configs[1] not in bench.run("export", "--format", "csv").stdout
    bench.run("rm", two_configs[1])
    bench.run("rm", "--undo")
    assert bench.json("pick")["config"]["name"] == "slow"
    bench.run("withhold", "--undo", two_configs[1])
    assert bench.json("pick")["config"]["name"] == "fast"
    assert (bench.lab / "tokdyno.toml").read_text() == "# Mine.\n"


def test_a_renamed_config_keeps_its_runs(bench, two_configs):
    (bench.lab / "configs/fast.toml").rename(bench.lab / "configs/quick.toml")
    assert printed_commands(bench.run("pick")) == [["serve", "quick"]]
    assert two_configs[1] in bench.run("compare", "slow", "quick", "--json").stdout


def test_a_dead_url_is_refused_at_once_and_a_wait_names_who_holds_the_lock(bench, sim):
    server = sim(gap_ms=500)
    holder = bench.start("chat", server.url)
    wait_until(lambda: list(bench.lab.glob("**/private")))
    dead = bench.run("chat", f"127.0.0.1:{free_port()}", status=None)
    assert "Waiting" not in dead.stderr
    assert holder.poll() is None
    assert f"`tokdyno chat`, process {holder.pid}" in bench.start("chat", server.url).stderr.readline()


def test_ab_says_how_long_it_needs_when_its_time_runs_out(bench, sim):
    done = bench.run("ab", sim(gap_ms=20).url, sim(gap_ms=20).url, "--max-time", 3, "--max-tokens", 32, status=1)
    assert re.search(r"--max-time \d+", done.stdout + done.stderr)
