"""Completions in real shells, and the man page."""

import os
import pty
import select
import subprocess

import pytest
from harness import BINARY, BUILD, wait_until
from models import SPEED_RUN, speed_run

SHELLS = {
    "bash": (["bash", "--norc"], "source <(tokdyno completions bash)"),
    "zsh": (["zsh", "-f"], "autoload compinit; compinit -Du; source <(tokdyno completions zsh)"),
    "fish": (["fish", "--no-config"], "tokdyno completions fish | source"),
}
TYPED = {
    "lat\t--prompt-f\tsome-pr\t": "latency --prompt-file some-prompt.txt",
    "board unh\t": "board unhide",
    "depth att\t--via se\t--engine ol\t": "depth attic --via server --engine ollama",
    "show 2027\t": f"show {SPEED_RUN}",
}


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_commands_flags_choices_files_configs_and_runs(bench, shell):
    speed_run(bench)
    bench.write("lab/configs/attic.toml", "")
    bench.write("some-prompt.txt", "")
    # Completion goes to the real program, and the finished line is only noted.
    note = f'#!/bin/sh\ncase $1 in __complete|completions) exec {BINARY} "$@";; esac\necho "$*" >> typed\n'
    path = f"{bench.write('bin/tokdyno', note, executable=True).parent}:{bench.env['PATH']}"
    command, load = SHELLS[shell]
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    child = bench.spawn("setsid", "--ctty", *command, env={"PATH": path, "TERM": "dumb"}, **streams)
    typed = bench.write("typed", "")

    def lines():
        while select.select([ours], [], [], 0)[0]:
            os.read(ours, 65536)
        return typed.read_text().splitlines()

    os.write(ours, f"{load}; tokdyno ready\n".encode())
    for count, keys in enumerate([*TYPED, ""], 1):
        wait_until(lambda count=count: len(lines()) == count)
        os.write(ours, f"tokdyno {keys}\n".encode() if keys else b"exit\n")
    assert lines()[1:] == list(TYPED.values())
    child.kill()
    os.close(ours)
    os.close(theirs)


def test_a_name_that_a_shell_would_run_is_not_offered(bench):
    for name in ("fine", "$(reboot)", "a b"):
        bench.write(f"lab/configs/{name}.toml", "")
    assert bench.run("__complete", "run", "", status=1).stdout == "fine\tconfig\n"


def test_the_man_page_has_every_command_and_flag(bench):
    command = ["man", "--warnings", "-l", BUILD / "tokdyno.1"]
    page = subprocess.run(command, capture_output=True, text=True, check=True, env=bench.env | {"MANWIDTH": "120"})
    assert page.stderr == ""
    sections = {part.split()[0]: part for part in page.stdout.split("\n   tokdyno ")[1:]}
    for line in bench.run("__complete", "").stdout.splitlines():
        name = line.split()[0]
        flags = {word for word in bench.run(name, "--help").stdout.split() if word.startswith("--")}
        assert name in sections
        assert name == "board" or all(flag.split("{")[0].strip(",;.") in sections[name] for flag in flags - {"--help"})
