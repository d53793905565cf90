"""The job array of examples/slurm, on a private Slurm of one node.

It needs Debian's slurmctld, slurmd, slurm-client and munge.
"""

import getpass
import os
import re
import socket
import subprocess

import pytest
from harness import BUILD, ROOT, free_port, wait_until
from schemas import validate_run

pytestmark = pytest.mark.skipif(
    not os.environ.get("TOKDYNO_TEST_SLURM"), reason="scripts/test --full installs Slurm and sets TOKDYNO_TEST_SLURM"
)

EXAMPLE = ROOT / "examples/slurm/bench-array.sbatch"
CONFIG = """\
ClusterName=test
SlurmctldHost={host}({address})
SlurmctldPort={controller_port}
SlurmdPort={node_port}
# Listen only at the address of the host's name.
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
# Room for all the tasks at once, whatever this machine has.
SlurmdParameters=config_overrides
NodeName=node NodeHostname={host} NodeAddr={address} CPUs=4
PartitionName=all Nodes=node Default=YES State=UP
"""


class Slurm:
    """The daemons stay in the foreground as children of `bench`, which stops them by their ids."""

    def __init__(self, bench):
        self.bench = bench
        self.folder = folder = bench.folder / "slurm"
        host = socket.gethostname().split(".")[0]
        address = socket.gethostbyname(host)
        if not address.startswith("127."):
            pytest.skip(f"Slurm listens at the address of the host's name, and {address} is not a loopback address")
        text = CONFIG.format(
            host=host,
            address=address,
            user=getpass.getuser(),
            folder=folder,
            controller_port=free_port(),
            node_port=free_port(),
        )
        self.env = {
            "SLURM_CONF": str(bench.write("slurm/slurm.conf", text)),
            "PATH": f"{BUILD}:{bench.env['PATH']}:/usr/sbin",
        }
        # No cgroup is used, but slurmd loads a plugin anyway, and that of v2 needs systemd.
        bench.write("slurm/cgroup.conf", "CgroupPlugin=cgroup/v1\n")
        for name in ("state", "spool"):
            (folder / name).mkdir()
        self.command("mungekey", "--create", f"--keyfile={folder}/munge.key")
        files = [f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "seed")]
        # --force, because munged wants its socket where every user can reach it, and pytest's folders are private.
        self.daemon("munged", "--foreground", "--force", f"--socket={folder}/munge.socket", *files)
        wait_until((folder / "munge.socket").exists)
        self.daemon("slurmctld", "-D")
        self.daemon("slurmd", "-D", "-N", "node")
        wait_until(lambda: self.command("sinfo", "--noheader", "--format=%T").strip() == "idle")

    def daemon(self, name, *args):
        with (self.folder / f"{name}.log").open("w") as log:
            self.bench.spawn(name, *args, env=self.env, stdout=log, stderr=log)

    def command(self, *words):
        child = self.bench.spawn(*words, env=self.env, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        out, err = child.communicate(timeout=60)
        assert child.returncode == 0, err + "".join(log.read_text() for log in self.folder.glob("*.log"))
        return out

    def drain(self):
        wait_until(lambda: not self.command("squeue", "--noheader"), 240)

    def array(self, tasks, *args):
        """Runs the example to its end, and returns the exit status and the output of each task."""
        job = self.command("sbatch", "--parsable", f"--array={','.join(map(str, tasks))}", EXAMPLE, *args).strip()
        self.drain()
        ended = []
        for task in tasks:
            status = re.search(r" ExitCode=(\d+):0", self.command("scontrol", "show", "job", f"{job}_{task}"))[1]
            ended.append((int(status), (self.bench.folder / f"tokdyno-{job}_{task}.out").read_text()))
        return ended

    def close(self):
        # A job would outlive the daemons.
        self.command("scancel", "--partition=all")
        self.drain()


@pytest.fixture
def slurm(bench):
    slurm = Slurm(bench)
    yield slurm
    slurm.close()


def test_each_task_measures_one_config_into_the_shared_lab(bench, slurm):
    # Not the lab of TOKDYNO_LAB, so only the script's --lab can lead here.
    bench.lab = bench.folder / "shared lab"
    (bench.lab / "configs").mkdir(parents=True)
    gaps = {"a": 8, "b": 2, "c": 5}
    for name, gap in gaps.items():
        bench.scripted_config(name, {"gap_ms": gap}).rename(bench.lab / f"configs/{name}.toml")

    *measured, spare = slurm.array(range(4), bench.lab, "--depths", 0)

    for name, (status, output) in zip(gaps, measured, strict=True):
        assert status == 0 and f"configs/{name}.toml" in output, output
    assert spare == (2, f"bench-array: task 3 has no config: {bench.lab}/configs holds 3, so use --array=0-2.\n")
    runs = bench.runs()
    for run in runs:
        validate_run(run, bench.lab / "runs" / run["id"])
        assert run["settings"]["depths"] == [0] and run["settings"]["skipped_depths"] == []
    assert sorted((run["launch"]["config"], run["kind"], run["status"]) for run in runs) == [
        (name, "bench", "valid") for name in gaps
    ]
    # The tasks shared a node, so they took turns.
    assert any("Waiting for another tokdyno" in output for _, output in measured)
    compared = bench.run("compare", *gaps, "--lab", bench.lab).stdout
    assert all(run["id"] in compared for run in runs)
    assert bench.json("pick", "--for", "speed", "--lab", bench.lab)["config"]["name"] == "b"


def test_a_task_fails_when_the_node_cannot_see_the_lab(bench, slurm):
    [(status, output)] = slurm.array([0], "elsewhere")
    assert status == 2 and "finds no .toml file in elsewhere/configs" in output
