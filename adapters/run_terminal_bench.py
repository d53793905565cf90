"""One job of Terminal-Bench, through Harbor."""

import asyncio
import hashlib
import json
import subprocess
from pathlib import Path
from typing import Any

from channel import Json, agent_clock, do, receive
from harbor.models.job.config import DatasetConfig
from harbor.models.task.task import Task
from harbor.models.trial.config import TrialConfig
from harbor.tasks.client import TaskClient
from harbor.trial.hooks import TrialEvent
from harbor.trial.trial import Trial

DATA_SET = "terminal-bench/terminal-bench-2-1"
REVISION = "sha256:7d7bdc1cbedad549fc1140404bd4dc45e5fd0ea7c4186773687d177ad3a0699a"
NEVER = 10**7  # seconds: the meter and the watchdog end an agent
# The verifier ran and gave no verdict. It gave one for the reference solution, so the agent broke something.
NO_VERDICT = {"VerifierTimeoutError", "RewardFileNotFoundError", "RewardFileEmptyError", "VerifierOutputParseError"}


async def download(folder: Path) -> list[Path]:
    note = folder / f"{REVISION[7:]}.json"
    if not note.exists():
        configs = await DatasetConfig(name=DATA_SET, ref=REVISION).get_task_configs()
        fetched = await TaskClient().download_tasks([config.get_task_id() for config in configs], output_dir=folder)
        note.with_suffix(".new").write_text(
            json.dumps([str(result.path.relative_to(folder)) for result in fetched.results])
        )
        note.with_suffix(".new").replace(note)
    return [folder / name for name in json.loads(note.read_text())]


def describe(folder: Path) -> Json:
    task = Task(folder)
    digest = hashlib.sha256()
    for file in sorted(path for path in folder.rglob("*") if path.is_file()):
        digest.update(f"{file.relative_to(folder)}\0".encode() + hashlib.sha256(file.read_bytes()).digest())
    about = {"id": task.name.split("/")[-1], "folder": str(folder), "sha256": digest.hexdigest()}
    return about | {"image": task.config.environment.docker_image}


def tasks(job: Json) -> list[Json]:
    if "own" not in job:
        return [describe(folder) for folder in asyncio.run(download(Path(job["cache"])))]
    own = Path(job["own"])
    return [describe(file.parent) for file in sorted([*own.glob("task.toml"), *own.glob("*/task.toml")])]


def docker(*words: str) -> list[str]:
    return subprocess.run(["docker", *words], check=True, stdout=subprocess.PIPE, text=True, timeout=120).stdout.split()


def unplug(owner: str) -> list[tuple[str, str]]:
    """Takes the task's containers off their networks, and says which those were."""
    names = "{{range $name, $_ := .NetworkSettings.Networks}}{{$name}} {{end}}"
    plugs = [
        (network, container)
        for container in docker("ps", "--quiet", "--filter", f"name={owner}")
        for network in docker("inspect", "--format", names, container)
        if network != "none"
    ]
    for plug in plugs:
        docker("network", "disconnect", *plug)
    return plugs


def terminus(job: Json) -> Json:
    options = {
        "api_base": job["url"],
        "record_terminal_session": False,
        "llm_call_kwargs": {"timeout": NEVER, "max_retries": 0},
    }
    if context := job["context"]:
        options["model_info"] = {
            "max_input_tokens": context,
            "max_output_tokens": context,
            "input_cost_per_token": 0,
            "output_cost_per_token": 0,
        }
        # At its default of 8,000, a short context would be summarised at every step.
        options["proactive_summarization_threshold"] = min(8000, context // 4)
    return {"name": "terminus-2", "model_name": "openai/metered", "override_timeout_sec": NEVER, "kwargs": options}


async def attempt(job: Json, agent: Json) -> Json:
    settings = {
        "task": {"path": job["folder"]},
        "trial_name": job["owner"],
        "agent": agent,
        "environment": {"delete": False},
    }
    trial = await Trial.create(TrialConfig.model_validate(settings))
    plugs: list[tuple[str, str]] = []

    async def before(_: Any) -> None:
        plugs.extend([] if job["network"] else unplug(job["owner"]))
        agent_clock("started")

    async def after(_: Any) -> None:
        agent_clock("ended")
        for plug in plugs:
            docker("network", "connect", *plug)

    trial.add_hook(TrialEvent.AGENT_START, before)
    trial.add_hook(TrialEvent.AGENT_END, after)
    result = await trial.run()
    error = result.exception_info
    if error and error.exception_type in NO_VERDICT:
        return {"passed": False, "note": "the verifier gave no verdict"}
    if error and not (agent["name"] == "oracle" and error.exception_type == "AgentTimeoutError"):
        raise RuntimeError(f"{error.exception_type}: {error.exception_message[-500:]}")
    return {"passed": bool(result.verifier_result) and result.verifier_result.rewards.get("reward") == 1}


def reference(job: Json) -> Json:
    return asyncio.run(attempt(job, {"name": "oracle"}))


def solve(job: Json) -> Json:
    return asyncio.run(attempt(job, terminus(job)))


do(receive(), tasks, reference, solve)
