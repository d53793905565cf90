"""How each client is run against the scripted server, and where it reports its mean TTFT and TPOT.

Each peer is given its most accurate documented figures, and no warm-up. bench/run installs them in $PEERS.
"""

import hashlib
import json
import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from common import BINARY, ROOT

PEERS = Path(os.environ.get("PEERS", ROOT / ".cache" / "peers"))
TOKENIZER = PEERS / "tokenizer"
PROMPT_TOKENS = 32


@dataclass
class Job:
    url: str
    streams: int
    requests: int
    tokens: int
    folder: Path

    @property
    def out(self) -> Path:
        return self.folder / "out.json"


@dataclass
class Client:
    command: list[str]
    read: Callable[[], tuple[float, float]] | None = None  # mean TTFT and TPOT, in ms


def tokdyno(job: Job) -> Client:
    def read() -> tuple[float, float]:
        (row,) = json.loads(next(job.folder.glob("runs/*/run.json")).read_bytes())["results"]
        return row["ttft_ms"]["mean"], row["tpot_ms"]["mean"]

    flags = f"--concurrency {job.streams} --requests {job.requests} --max-tokens {job.tokens} --warmup 0"
    return Client(
        [str(BINARY), "load", job.url, "--lab", str(job.folder), *flags.split(), "--prompt-tokens", str(PROMPT_TOKENS)],
        read,
    )


def bare_loop(job: Job) -> Client:
    return Client(
        [
            str(BINARY.with_name("bare_loop")),
            job.url.rsplit(":")[-1],
            *map(str, (job.streams, job.requests, job.tokens)),
        ]
    )


def llama_benchy_command(url: str, home: Path, out: Path, words: int = 1) -> list[str]:
    """It cuts its prompts from a book, which it downloads unless its cache has one. This gives it one of `words`."""
    cache = home / ".cache" / "llama-benchy"
    cache.mkdir(parents=True)
    prose = (ROOT / "data" / "prose.txt").read_text()
    (cache / f"{hashlib.md5(b'book').hexdigest()}.txt").write_text(prose * (1 + words // len(prose.split())))
    flags = f"--base-url {url}/v1 --book-url book --format json"
    files = ["--tokenizer", str(TOKENIZER), "--save-result", str(out)]
    return ["env", f"HOME={home}", str(PEERS / "llama-benchy/bin/llama-benchy"), *flags.split(), *files]


def llama_benchy(job: Job) -> Client:
    def read() -> tuple[float, float]:
        (run,) = json.loads(job.out.read_bytes())["benchmarks"]
        return run["e2e_ttft"]["mean"], fmean(1000 / rate for rate in run["tg_req_throughput"]["values"])

    flags = (
        f"--model scripted --pp {PROMPT_TOKENS} --tg {job.tokens} "
        f"--concurrency {job.streams} --runs {job.requests // job.streams} --no-warmup --no-adapt-prompt "
        "--skip-coherence --latency-mode none --exit-on-first-fail"
    )
    return Client([*llama_benchy_command(job.url, job.folder, job.out), *flags.split()], read)


def guidellm(job: Job) -> Client:
    def read() -> tuple[float, float]:
        metrics = json.loads(job.out.read_bytes())["benchmarks"][0]["metrics"]
        if metrics["request_totals"]["successful"] != job.requests:
            raise ValueError("some requests failed")
        # Its time_per_output_token_ms includes the first wait.
        return metrics["time_to_first_token_ms"]["successful"]["mean"], metrics["inter_token_latency_ms"]["successful"][
            "mean"
        ]

    flags = (
        f"run --backend kind=openai_http,target={job.url},model=scripted "
        f"--profile kind=concurrent,streams={job.streams} "
        f"--constraint kind=max_requests,count={job.requests} --disable-console "
        f"--data kind=synthetic_text,prompt_tokens={PROMPT_TOKENS},output_tokens={job.tokens}"
    )
    files = ["--tokenizer", f"kind=hf_auto,model={TOKENIZER}", "--output", f"kind=json,path={job.out}"]
    # On one core, its default of up to ten workers only adds memory and start-up time.
    limits = ["GUIDELLM__MAX_WORKER_PROCESSES=1", f"GUIDELLM__MAX_CONCURRENCY={job.streams}"]
    return Client(["env", *limits, str(PEERS / "guidellm/bin/guidellm"), *flags.split(), *files], read)


def aiperf(job: Job) -> Client:
    def read() -> tuple[float, float]:
        report = json.loads(job.out.read_bytes())
        if report.get("error_summary"):
            raise ValueError("some requests failed")
        return report["time_to_first_token"]["avg"], report["inter_token_latency"]["avg"]

    flags = (
        f"profile --url {job.url} --model scripted --endpoint-type chat --streaming --concurrency {job.streams} "
        f"--request-count {job.requests} --isl {PROMPT_TOKENS} --osl {job.tokens} --use-server-token-count "
        "--no-gpu-telemetry --no-server-metrics --ui none --profile-export-prefix out"
    )
    files = ["--tokenizer", str(TOKENIZER), "--artifact-dir", str(job.folder)]
    return Client([str(PEERS / "aiperf/bin/aiperf"), *flags.split(), *files], read)


def vllm_bench(job: Job) -> Client:
    def read() -> tuple[float, float]:
        report = json.loads(job.out.read_bytes())
        return report["mean_ttft_ms"], report["mean_tpot_ms"]

    flags = (
        f"--backend openai-chat --base-url {job.url} --model scripted --dataset-name random --save-result "
        f"--random-input-len {PROMPT_TOKENS} --random-output-len {job.tokens} --num-prompts {job.requests} "
        f"--max-concurrency {job.streams} --result-filename out.json"
    )
    return Client(["vllm-bench", *flags.split(), "--tokenizer", str(TOKENIZER), "--result-dir", str(job.folder)], read)


CLIENTS = {
    "tokdyno": tokdyno,
    "bare loop": bare_loop,
    "llama-benchy": llama_benchy,
    "AIPerf": aiperf,
    "GuideLLM": guidellm,
}
if shutil.which("vllm-bench"):
    CLIENTS["vllm-bench"] = vllm_bench
