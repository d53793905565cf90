import csv
import json
import re

import pytest
from harness import ROOT, check, names, shared

TABLE = """\
| model | size | backend | ngl | test | t/s |
| --- | ---: | --- | --: | ---: | ---: |
| demo 8B Q4_0 | 4.3 GiB | CUDA | 99 | pp512 | 2410.97 ± 11.16 |
| demo 8B Q4_0 | 4.3 GiB | CUDA | 99 | tg128 @ d4096 | 130.25 ± 0.50 |
"""
SHEET = """\
build_commit,model_filename,model_type,n_prompt,n_gen,n_depth,avg_ns,avg_ts,stddev_ts
"12e4567","C:\\Users\\Some One\\m.gguf","demo 8B Q4_0","512","0","0","212362660","2410.970000","11.160000"
"12e4567","/data/someone/m.gguf","demo 8B Q4_0","0","128","4096","982725528","130.250000","0.500000"
"""


def record(prompt, generated, depth, rate):
    time = round((prompt + generated) * 1e9 / rate)
    sizes = {"n_prompt": prompt, "n_gen": generated, "n_depth": depth}
    return {"build_commit": "abc", "model_type": "demo 8B Q4_0", **sizes, "avg_ts": rate, "samples_ns": [time, time]}


RECORDS = [record(512, 0, 0, 2410.97), record(0, 128, 4096, 130.25)]
PRETTY = json.dumps(RECORDS, indent=2)
SAVED = {
    "markdown": TABLE.encode(),
    "log noise": f"ggml_cuda_init: found 1 | a {{ b\n{TABLE}\nbuild: abc (1)\n".encode(),
    "a log line inside": TABLE.replace("16 |\n", "16 |\nload: warning\n").encode(),
    "quoted in a forum": "".join(f"> {line}\n" for line in TABLE.replace("130.25", "**130.25**").splitlines()).encode(),
    "powershell": TABLE.replace("±", "┬▒").replace("\n", "\r\n").encode("utf-16"),
    "windows-1252": TABLE.encode("cp1252"),
    "copied from a page": "".join(
        "\t".join(line.strip("| ").split(" | ")) + "\n" for line in TABLE.splitlines() if "---" not in line
    ).encode(),
    "csv": SHEET.encode(),
    "german spreadsheet": (
        "\ufeffResults;;\n"
        + SHEET.replace(",", ";")
        .replace('"', "")
        .replace("0.97", "0,97")
        .replace("0.25", "0,25")
        .replace("1.16", "1,16")
        .replace("0.5", "0,5")
        + ";;;;\n"
    ).encode(),
    "thousands marks": SHEET.replace("2410.970000", "2,410.97").replace("212362660", "212,362,660").encode(),
    "with a total": (SHEET + "Total,,,512,128,4096,1195088188,2541.22,11.66\n").encode(),
    "no-break spaces": TABLE.replace(" ", "\u00a0").encode(),
    "csv as json": json.dumps(list(csv.DictReader(SHEET.splitlines()))).encode(),
    "json": PRETTY.encode(),
    "json with stderr": PRETTY.replace("  },\n", "  }llama-bench: benchmark 2/2: starting\n,\n").encode(),
    "json lines": "".join(f"12:00:01 {json.dumps(item)}\n" for item in RECORDS).encode(),
    "inside a string": json.dumps({"rc": 0, "stdout": TABLE}).encode(),
    "json inside a string": json.dumps({"stdout": PRETTY}).encode(),
    "only a string": json.dumps(TABLE).encode(),
    "a list of lines": json.dumps(TABLE.splitlines(keepends=True), indent=1).encode(),
    "no outer bars": "".join(line.strip("| ") + "\n" for line in TABLE.splitlines()).encode(),
    "no first bar": "".join(line.lstrip("| ") + "\n" for line in TABLE.splitlines()).encode(),
    "no last bar in the rows": TABLE.replace("16 |", "16").replace("50 |", "50").encode(),
    "markup": TABLE.replace("t/s", "__t/s__").replace("Q4_0", r"Q4\_0").replace("±", "&plusmn;").encode(),
    "an escaped bar": TABLE.replace("CUDA", r"CUDA\|RPC").replace("pp512", "`pp512`").encode(),
    "short rows": TABLE.replace("t/s |", "t/s | note |").encode(),
    "wrapped": json.dumps({"machine": "mine", "results": RECORDS}).encode(),
}


@pytest.mark.parametrize("form", SAVED)
def test_the_same_results_however_they_were_saved(bench, form):
    (bench.folder / "file").write_bytes(SAVED[form])
    run = bench.json("import", "file")
    assert (run["kind"], run["tags"], names(run)) == ("import", ["imported"], ["pp512", "tg128 @ d4096"])
    assert [row["tok_s"] for row in run["results"]] == pytest.approx([2410.97, 130.25])
    assert run["settings"]["incomplete"] == 0
    stored = "".join(path.read_text() for path in (bench.lab / "runs" / run["id"]).glob("*.json*"))
    assert "someone" not in stored and "Some One" not in stored
    assert bench.json("import", stdin=TABLE)["id"] == run["id"] and len(bench.runs()) == 1


@pytest.mark.parametrize("text", [TABLE[:-12], SHEET[:-17], PRETTY[:-40]], ids=["markdown", "csv", "json"])
def test_a_result_that_is_cut_off_is_left_out_and_noted(bench, text):
    run = bench.json("import", stdin=text)
    assert names(run) == ["pp512"] and check(run, "complete")["result"] == "warn"


def test_files_that_cannot_be_used(bench):
    assert "holds no results" in bench.refusal("import", stdin="just a note\n")
    assert "input:2: avg_ts is" in bench.refusal("import", stdin=SHEET.replace("2410.970000", "2410970000"))
    assert "binary file" in bench.refusal("import", stdin="PK\3\4\0")
    assert "larger than the limit of 64 MiB" in bench.refusal("import", "/dev/zero")
    assert "holds no results" in bench.refusal("import", stdin='{"a":' * 200_000)
    done = bench.run("import", "missing", bench.write("good.md", TABLE), status=2)
    assert "No such file" in done.stderr and len(bench.runs()) == 1


def test_ollama_and_vllm_as_they_print(bench):
    block = "total duration: 1m2s\nprompt eval count: 26 token(s)\n"
    block += "eval count: {} token(s)\neval duration: {}\neval rate: 9 tokens/s\n"
    run = bench.json(
        "import", "--model", "qwen3", stdin=block.format(90, "1m0s") + ">>> more\n" + block.format(1, "1µs")
    )
    assert [(row["model"], row["tok_s"]) for row in run["results"]] == [("qwen3", 1.5), ("qwen3", None)]
    printed = "Successful requests:   9\nFailed requests:   1\n"
    printed += "Output token throughput (tok/s):   116.14\nMean TTFT (ms):   826.65\n"
    (row,) = bench.json("import", stdin=printed)["results"]
    assert (row["tok_s"], row["mean_ttft_ms"], row["ok"], row["requests"]) == (116.14, 826.65, 9, 10)


def test_published_files_give_their_known_values(bench):
    folder = shared("data/results")
    for number, expected in enumerate(csv.DictReader((folder / "EXPECTED.tsv").open(), delimiter="\t")):
        args = ["import", folder / expected["file"], "--lab", f"lab{number}"]
        if expected["tests"] == "0":
            assert "holds no results" in bench.refusal(*args)
            continue
        rows = bench.json(*args)["results"]
        # The list counts only llama-bench's tests, and two files also have tables of llama-batched-bench.
        batched = [row for row in rows if "overall_tok_s" in row and row["name"].startswith(("pp", "tg"))]
        printed = re.findall(rb"(?m)^\|( +[\d.]+ \|){10}", (folder / expected["file"]).read_bytes())
        assert len(batched) == 2 * len(printed)
        rows = [row for row in rows if row not in batched]
        assert len(rows) == int(expected["tests"]), expected["file"]
        for headline, value in ((expected[f"headline_{n}"], expected[f"value_{n}"]) for n in (1, 2)):
            row = rows[-1] if headline.startswith("last") else rows[0]
            field = "total_s" if "duration" in headline else "mean_ttft_ms" if "ttft" in headline else "tok_s"
            if (row["name"], field) == ("tg1", "tok_s"):
                assert row["tok_s"] is None
            elif value:
                assert row[field] == pytest.approx(float(value), abs=10 ** -len(value.split(".")[1])), expected["file"]
            if headline.startswith(("first: pp", "last: tg1", "last: tg3")):
                assert row["name"] == headline.split(": ")[1]


def speeds(run):
    return [(row["name"], row["tok_s"]) for row in run["results"]]


def test_a_depth_as_ik_llama_cpp_writes_it(bench):
    table = TABLE.replace("tg128 @ d4096", "tg128@pp4096")
    assert names(bench.json("import", stdin=table)) == ["pp512", "tg128 @ d4096"]
    row = {"n_prompt": 512, "n_gen": 64, "avg_ts": 12.5, "test": "tg64@pp512", "samples_ns": [5_120_000_000]}
    assert speeds(bench.json("import", stdin=json.dumps([row]))) == [("tg64 @ d512", 12.5)]


@pytest.mark.parametrize(
    ("file", "tests"),
    [
        ("llama-batched-bench.txt", ["pp128", "tg16 @ d128", "pp128 (c2)", "tg16 @ d128 (c2)"]),
        ("llama-sweep-bench.txt", ["pp512", "tg128", "pp512 @ d512", "tg128 @ d512", "pp512 @ d1024", "tg128 @ d1024"]),
    ],
)
def test_each_row_of_a_batch_or_a_sweep_gives_both_speeds(bench, file, tests):
    path = ROOT / "tests/data/captures/other-benches" / file
    rows = [line.strip("| ").split("|") for line in path.read_text().splitlines() if line.startswith("|")]
    columns = [i for i, title in enumerate(rows[0]) if title.strip() in ("S_PP t/s", "S_TG t/s")]
    run = bench.json("import", path)
    assert speeds(run) == list(zip(tests, [float(row[i]) for row in rows[2:] for i in columns], strict=True))
    assert run["settings"]["source"]["n_ubatch"] == 512


def test_a_sweep_as_json_lines(bench):
    line = {"n_threads": 8, "pp": 512, "tg": 128, "n_kv": 1024, "speed_pp": 900.5, "speed_tg": 30.25}
    assert speeds(bench.json("import", stdin=json.dumps(line))) == [("pp512 @ d1024", 900.5), ("tg128 @ d1024", 30.25)]


def test_every_speed_column_is_kept(bench):
    compared = "Model | Test | t/s before | t/s after | Speedup\n-|-|-|-|-\nm | tg128 | 10.0 | 12.0 | 1.2\n"
    rows = bench.json("import", stdin=compared)["results"]
    assert [(row["tok_s"], row["settings"]["column"]) for row in rows] == [(10, 1), (12, 2)]
    by_chip = "| Chip | pp512 t/s | tg128 t/s |\n|-|-|-|\n| A | 900 ± 3 | 40 ± 1 |\n| B | 700 | OOM |\n"
    assert speeds(bench.json("import", stdin=by_chip)) == [
        ("pp512", 900),
        ("tg128", 40),
        ("pp512", 700),
        ("tg128", None),
    ]


def test_a_row_that_names_no_known_test_is_counted(bench):
    run = bench.json("import", stdin=TABLE.replace("pp512", "summarise"))
    assert names(run) == ["tg128 @ d4096"] and "1 row with a speed" in check(run, "complete")["detail"]


@pytest.mark.parametrize(
    "text",
    [
        TABLE
        + "\n| model | size | backend | ngl | test | W |\n|-|-|-|-|-|-|\n| b | 1 GiB | CUDA | 99 | tg128 | 300 |\n",
        TABLE.replace("130.25 ± 0.50", "130.25 ± 0.50<sup>1</sup>"),
        TABLE.replace("130.25 ± 0.50", "~~99.00~~ 130.25 +/- 0.50 (+31%)"),
    ],
    ids=["a table of watts follows", "a footnote", "a corrected figure"],
)
def test_only_speeds_are_read_as_speeds(bench, text):
    bench.run("import", bench.write("post.md", text))
    assert [row["tok_s"] for run in bench.runs() for row in run["results"]] == [2410.97, 130.25]
