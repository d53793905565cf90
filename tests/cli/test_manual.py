"""The commands, links, examples and schemas of the README and docs/."""

import json
import os
import re
import shlex
import shutil
import tomllib

import pytest
from boards import Board
from harness import ROOT, free_port, wait_until
from models import sums, write_lines
from schemas import FOLDER, validator
from test_configs import hub  # noqa: F401
from test_rig import llama_bench, tests_file  # noqa: F401

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
LADDER = "--depths 0 --repeat 1 --pause 0"
# Added to a command, so that it takes seconds and not hours.
SHORTER = {
    "bench": "--depths 0 --max-tokens 32",
    "chat": "--max-tokens 32 --warmup 0",
    "depth": f"{LADDER} --max-tokens 32",
    "run": f"--only chat --quick {LADDER}",
    "eval": f"--max-tokens 8 --attempts 1 {LADDER}",
    "tune": "--no-confirm --force --max-time 4 --max-tokens 32 --prompt-tokens 64",
    "ab": "--precision 100 --max-tokens 32",
    "quality": "--chunks 1",
    "latency": "--runs 1 --max-tokens 32",
    "load": "--max-tokens 32 --prompt-tokens 32",
}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


def commands(page):
    return [line for block in blocks(page, "sh") for line in block.splitlines() if line.startswith("tokdyno ")]


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=lambda page: page.stem)
def test_the_commands_of_a_page_run_in_their_order(bench, sim, model, hub, request, page):  # noqa: F811
    text = "\n".join(commands(page))
    for name in ("model", "model-F16", "model-Q8_0", "model-Q4_K_M"):
        shutil.copy(model, bench.folder / f"{name}.gguf")
    (bench.folder / "models").mkdir()
    shutil.copy(model, bench.folder / "models/model-Q4_K_M.gguf")
    server = sim(models=["qwen3:8b"], ttft_ms=50, gap_ms=5)
    bench.env |= hub.env | {"TOKDYNO_PORTS": str(server.port), "OLLAMA_MODELS": str(bench.folder / "ollama")}
    aime = write_lines(bench, "aime.jsonl", [{"problem": "1 + 1?", "answer": 2}])
    bench.settings(f'[data]\naime = "{aime}"\n')
    for name in {"mine", "other"} - set(re.findall(r"--name (\w+)", text)):
        if re.search(rf" {name}\b", text):
            bench.run("init", "model.gguf", "--name", name)
    for name, gap in (("old", 3), ("new", 1)):
        bench.scripted_config(name, {"gap_ms": gap})
    sums(bench).rename(bench.folder / "my-tasks.jsonl")
    bench.write("bench.md", "| model | test | t/s |\n|-|-|-|\n| m | tg128 | 50 ± 1 |\n")
    swaps = {"localhost:11434": server.url, "localhost:8080": server.url, "8780": str(free_port())}
    shorter = SHORTER
    if "--engine ollama" in text:
        bench.ollama(model, "qwen3:8b")
    if "LINK" in text:
        swaps["LINK"] = Board(bench, "--tests", request.getfixturevalue("tests_file")).link("T")
        shorter |= {"rig": f"--yes --model-file model.gguf --llama-bench {request.getfixturevalue('llama_bench')}"}

    for line in commands(page):
        words = [swaps.get(word, word) for word in shlex.split(line, comments=True)[1:]]
        extra = shlex.split(shorter.get(words[0], ""))
        # The other benchmarks need downloads, and have tests of their own.
        extra += ["--benchmark", "aime"] if words[0] == "eval" and "--benchmark" not in words else []
        if words[:2] == ["board", "serve"]:
            board = bench.start(*words)
            assert wait_until(board.stdout.readline).startswith("http")
        elif words[0] == "serve":
            assert bench.start(*words[:2], "--port", free_port()).stdout.readline().startswith("http")
        else:
            bench.run(*words, *extra)


def test_every_command_and_flag_that_the_text_names_exists(bench):
    listed = {line.split()[0] for line in bench.run("__complete", "").stdout.splitlines()}
    assert [name for name in listed if not re.search(rf"`{name}\b", (ROOT / "docs/commands.md").read_text())] == []
    for page in PAGES:
        for name, rest in re.findall(r"`tokdyno ([a-z]+)([^`]*)`", page.read_text()):
            known = bench.run(name, "--help").stdout
            assert all(flag in known for flag in re.findall(r"--[a-z-]+", rest)), f"{page.name}: {name}{rest}"
        for script in re.findall(r"`((?:scripts|bench|\.ci)/[\w.]*\w)", page.read_text()):
            assert (ROOT / script).exists(), f"{page.name}: {script}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]


def test_the_glossary_is_sorted_terms_with_one_plain_paragraph_each():
    entries = [entry.strip().split("\n\n") for entry in (ROOT / "docs/glossary.md").read_text().split("\n## ")[1:]]
    assert [entry for entry in entries if len(entry) != 2 or re.search(r"^[-|]|\]\(", entry[1], re.M)] == []
    terms = [term.lower() for term, _ in entries]
    assert {"allowance", "config", "depth", "lab"} <= set(terms) and terms == sorted(set(terms))


def test_help_lists_every_command_once_under_its_job(bench):
    groups = re.findall(r"^([A-Z][\w ]+):\n((?:  [a-z].*\n(?:   .*\n)*)+)", bench.run("--help").stdout, re.M)
    commands_of = {title: re.findall(r"^  ([a-z]+)", lines, re.M) for title, lines in groups}
    listed = [line.split()[0] for line in bench.run("__complete", "").stdout.splitlines()]
    assert sorted(name for names in commands_of.values() for name in names) == sorted(listed)
    assert commands_of["Measure speed"] == ["bench", "chat", "depth", "latency", "load", "run"]


def test_the_published_schemas_are_those_of_the_program(bench):
    printed = {
        f"{name}.json": bench.run("schema", name).stdout
        for name in bench.run("__complete", "schema", "").stdout.split()
    }
    assert printed == {name: (FOLDER / name).read_text() for name in os.listdir(FOLDER)}


def test_examples_follow_the_schemas(bench, model):
    written = bench.json("init", model)["config"]
    for file in [written, *ROOT.glob("examples/*.toml")]:
        with open(file, "rb") as config:
            validator("config").validate(tomllib.load(config))
    validator("config").validate(tomllib.loads(blocks(ROOT / "docs/configs.md", "toml")[0]))
    validator("settings").validate(tomllib.loads(blocks(ROOT / "docs/configs.md", "toml")[-1]))
    validator("lab").validate(tomllib.loads(blocks(ROOT / "docs/site.md", "toml")[0]))
    validator("board-test").validate(json.loads(blocks(ROOT / "docs/hosting.md", "json")[0])[0])
    run = json.loads((ROOT / "tests/data/h100/run.json").read_text())
    assert validator("run").is_valid(run)
    assert not validator("run").is_valid(run | {"results": [{"decode_tok_s": "fast"}]})
    assert not validator("config").is_valid({"engine": "llama.cpp", "settings": {"contxt": 1}})
