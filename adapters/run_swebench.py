"""One job of SWE-bench: mini-swe-agent solves, and the swebench package grades. Each imports only what it needs."""

import subprocess
from pathlib import Path
from typing import Any

from channel import Json, agent_clock, do, receive

MEMORY, PROCESSES = "8g", 4096
TEST_SECONDS = 1800
# Else a command that prints without end would fill this machine's memory.
BOUNDED_DOCKER = '#!/bin/bash\ndocker "$@" 2>&1 | head -c 8000000\nexit "${PIPESTATUS[0]}"\n'


def container_for_agent(job: Json, settings: Json) -> Any:
    from minisweagent.environments.docker import DockerEnvironment

    class Container(DockerEnvironment):  # type: ignore[misc]
        def execute(self, *args: Any, **how: Any) -> Any:
            output = super().execute(*args, **how)
            # The agent would take a lost container for its own failed command.
            if output["returncode"] != 0:
                subprocess.run(["docker", "exec", self.container_id, "true"], check=True, timeout=120)
            return output

        def cleanup(self) -> None:
            """tokdyno removes it."""

    del settings["environment_class"]
    # The agent's own timeout only stops waiting. This ends the command.
    settings["interpreter"] = ["timeout", "--signal=KILL", str(settings["timeout"] + 1), *settings["interpreter"]]
    limits = ["--network=none", "--pull=never", f"--memory={MEMORY}", f"--pids-limit={PROCESSES}"]
    container = Container(
        image=job["row"]["image"],
        run_args=[f"--name={job['owner']}", *limits],
        container_timeout="infinity",
        **settings,
    )
    wrapper = Path("docker").absolute()
    wrapper.write_text(BOUNDED_DOCKER)
    wrapper.chmod(0o700)
    container.config.executable = str(wrapper)
    return container


def solve(job: Json) -> Json:
    import yaml
    from litellm.exceptions import AuthenticationError, ContextWindowExceededError
    from minisweagent.agents.default import DefaultAgent
    from minisweagent.config import builtin_config_dir
    from minisweagent.models.litellm_model import LitellmModel
    from minisweagent.models.litellm_textbased_model import LitellmTextbasedModel

    native = job["mode"] == "native"
    name = "swebench.yaml" if native else "swebench_backticks.yaml"
    config = yaml.safe_load((builtin_config_dir / "benchmarks" / name).read_text())
    config["model"] |= {"model_name": "openai/metered", "cost_tracking": "ignore_errors"}
    config["model"]["model_kwargs"] |= {"api_base": job["url"], "timeout": 86400, "max_retries": 0}
    model = (LitellmModel if native else LitellmTextbasedModel)(**config["model"])
    agent = DefaultAgent(model, container_for_agent(job, config["environment"]), **config["agent"])
    agent_clock("started")
    try:
        ending = agent.run(job["row"]["problem_statement"])
    except (AuthenticationError, ContextWindowExceededError):  # the meter knows
        ending = {}
    agent_clock("ended")
    return {"patch": ending.get("submission", ""), "exit": ending.get("exit_status")}


def grade(job: Json) -> Json:
    import docker
    from swebench.harness import run_evaluation
    from swebench.harness.constants import APPLY_PATCH_FAIL, LOG_INSTANCE
    from swebench.harness.utils import make_test_spec

    # In place of the grader's own, which has the network and SYS_ADMIN.
    def create_container(spec: Any, client: Any, *_: Any) -> Any:
        limits = {"network_mode": "none", "mem_limit": MEMORY, "pids_limit": PROCESSES, "stop_signal": "SIGKILL"}
        return client.containers.create(
            spec.image,
            "tail -f /dev/null",
            name=job["owner"],
            user=run_evaluation.CONTAINER_USER,
            detach=True,
            **limits,
        )

    run_evaluation.create_container = create_container
    issue = job["row"]["instance_id"]
    prediction = {"instance_id": issue, "model_name_or_path": "model", "model_patch": job["patch"]}
    client = docker.from_env(timeout=TEST_SECONDS, use_ssh_client=True)
    outcome = run_evaluation.run_instance(make_test_spec(job["row"]), prediction, client, "run", TEST_SECONDS)
    client.ping()  # tests that were cut off by a dying daemon are no verdict
    if outcome:
        return {"passed": outcome[1][issue]["resolved"]}
    log = next(Path().rglob(LOG_INSTANCE)).read_text(errors="replace")
    causes = {
        APPLY_PATCH_FAIL: "the patch does not apply",
        "Test timed out": "the tests timed out",
        "UnicodeDecodeError": "the output is not text",
    }
    for sign, note in causes.items():
        if sign in log:
            return {"passed": False, "note": note}
    raise RuntimeError(log[-1000:])


do(receive(), solve, grade)
