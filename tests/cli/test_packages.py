"""Each package, installed as docs/install.md says, by an ordinary user who cannot see the checkout."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from harness import BUILD, ROOT, SANITISED

pytestmark = pytest.mark.skipif(SANITISED, reason="packages are of the release build")

INSTALL = (ROOT / "docs/install.md").read_text()
USE = """
tokdyno --version
tokdyno chat --quick --json model.gguf > chat.json
speeds=$(basename .local/share/tokdyno/runs/*)
echo '{"prompt": "Say a word.", "answer": ".", "grader": "regex"}' > tasks.jsonl
tokdyno eval --json model.gguf --benchmark tasks.jsonl --speed-run $speeds --max-tokens 40 > eval.json
tokdyno site --out www
"""


def documented(start):
    (line,) = re.findall(rf"^{start}.*", INSTALL, re.M)
    return line


@pytest.fixture
def as_a_stranger(bench, model):
    """Runs a script in the user's home, which holds the packages."""
    home = bench.home
    shutil.copytree(ROOT / "dist", home, dirs_exist_ok=True)
    shutil.copy(model, home / "model.gguf")
    engine = Path(shutil.which("llama-server")).resolve().parents[1]
    tools = Path(sys.prefix)
    # Its own /tmp, since the folders above a test's are private.
    box = ["bwrap", "--dev-bind", "/", "/", "--tmpfs", ROOT, "--perms", "1777", "--tmpfs", "/tmp"]
    for source, place in ((engine, "engine"), (tools, "tools")):
        box += ["--ro-bind", source, f"/tmp/{place}"]
    box += ["--bind", home, "/tmp/home", "--chdir", "/tmp/home"]
    if os.geteuid() == 0:
        box += ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "--inh-caps=-all"]
    launcher = '#!/bin/sh\nPYTHONPATH=$(echo /tmp/tools/lib/*/site-packages) exec /usr/bin/python3 -m pipx "$@"\n'
    bench.write("home/bin/pipx", launcher, executable=True)
    env = {name: value for name, value in os.environ.items() if re.match("SSL_|PIP_|UV_|NODE_|HTTP|NO_PROXY", name)}
    env |= {"HOME": "/tmp/home", "UV_PYTHON": "/usr/bin/python3"}
    # As in the harness, nothing shows this machine's sensors or its other work.
    env |= {"TOKDYNO_SYSFS": "/tmp/none", "TOKDYNO_PROCFS": "/tmp/none"}
    npm = Path(shutil.which("npm")).parent
    env["PATH"] = f"/tmp/home/.local/bin:/tmp/home/bin:/usr/bin:/bin:{npm}:/tmp/engine/bin:/tmp/tools/bin"

    def run(script):
        if os.geteuid() == 0:
            subprocess.run(["chown", "-R", "65534:65534", home], check=True)
        guard = f'test "$(id -u)" != 0; test ! -e {ROOT}/src\n'
        done = subprocess.run(
            [*box, "bash", "-ec", guard + script], env=env, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stdout + done.stderr

    return run


def assert_it_was_used(home):
    chat, scored = (json.loads((home / name).read_text()) for name in ("chat.json", "eval.json"))
    assert chat["engine_build"].startswith("llama.cpp") and chat["results"][0]["decode_tok_s"] > 0
    assert scored["results"][0]["tasks"] == 1
    assert (home / "www/assets/site.js").read_bytes() == (BUILD / "web/assets/site.js").read_bytes()
    assert (home / "www/run" / scored["id"] / "index.html").exists()


@pytest.mark.parametrize("start", ["mkdir", "pipx install ./", "dpkg-deb"])
def test_a_package_measures_scores_and_publishes(bench, as_a_stranger, start):
    as_a_stranger(documented(start) + "\nPATH=$PWD/unpacked/usr/bin:$PATH\nman -w tokdyno" + USE)
    assert_it_was_used(bench.home)


def test_uvx_needs_no_install(bench, as_a_stranger):
    prefix = documented("uvx --from ./").split(" tokdyno ")[0]
    as_a_stranger(USE.replace("\ntokdyno ", f"\n{prefix} tokdyno "))
    assert_it_was_used(bench.home)


def test_the_deb_needs_only_glibc():
    (package,) = (ROOT / "dist").glob("*.deb")
    assert re.fullmatch(
        r"libc6 \(>= [\d.]+\)\n", subprocess.check_output(["dpkg-deb", "-f", package, "Depends"], text=True)
    )


@pytest.mark.skipif("TOKDYNO_TEST_GIT" not in os.environ, reason="it compiles; scripts/test --full runs it")
def test_from_a_git_url(bench, as_a_stranger):
    subprocess.run(["git", "clone", "--quiet", "--bare", ROOT, bench.home / "tokdyno.git"], check=True)
    lines = (
        documented(start).replace("URL", "file:///tmp/home/tokdyno.git")
        for start in ("uvx --from git", "pipx install git")
    )
    as_a_stranger("\n".join(lines).replace("chat --quick", "--version") + USE)
    assert_it_was_used(bench.home)
