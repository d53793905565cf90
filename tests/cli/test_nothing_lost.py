"""Failed saves, restores, links, slow commands and second copies of tokdyno."""

import json
import os
import resource
import shutil
import signal
import sqlite3
import sys
import threading
import time

import pytest
from boards import Board
from harness import wait_until
from models import SPEED_RUN, counts, doubler, speed_run, sums

SHORT = ["--max-tokens", 32]


def test_a_batch_repeats_only_the_run_that_could_not_be_saved(bench):
    configs = bench.scripted_config("a"), bench.scripted_config("b", {"gap_ms": 5}, before="touch b-started")
    command = ["run", *configs, "--only", "chat", "--quick"]
    child = bench.start(*command)
    wait_until((bench.folder / "b-started").exists)
    resource.prlimit(child.pid, resource.RLIMIT_FSIZE, (1000, 1000))
    assert "makes only those again" in child.communicate()[1]
    bench.run(*command)
    assert [run["launch"]["config"] for run in bench.runs()] == ["a", "b"]


def test_ctrl_c_during_the_last_look_at_the_server_keeps_the_run(bench, serve):
    class InterruptingRoutes(dict):
        def get(self, path):
            if len(model.bodies) == 3 and path == "/v1/models":
                child.send_signal(signal.SIGINT)
                time.sleep(1)
            return super().get(path)

    model = serve(doubler)
    model.routes = InterruptingRoutes(model.routes)
    speed_run(bench)
    child = bench.start("eval", model.url, "--benchmark", sums(bench), "--speed-run", SPEED_RUN)
    child.communicate()
    (run,) = [run for run in bench.runs() if run["kind"] == "eval"]
    assert (run["status"], counts(run)) == ("interrupted", [3, 0, 0, 0])


def test_export_writes_through_a_link_and_into_a_pipe(bench, sim):
    run = bench.chat(sim().url)
    real = bench.write("real.csv", "old")
    real.chmod(0o600)
    (bench.folder / "link.csv").symlink_to("real.csv")
    (bench.folder / "dangling.csv").symlink_to("new.csv")
    os.mkfifo(bench.folder / "pipe.csv")
    reader = os.open(bench.folder / "pipe.csv", os.O_RDONLY | os.O_NONBLOCK)
    for name in ("link.csv", "dangling.csv", "pipe.csv"):
        bench.run("export", "--out", name)
    assert run["id"] in real.read_text() and real.stat().st_mode & 0o777 == 0o600
    assert (bench.folder / "new.csv").read_text() == os.read(reader, 65536).decode() == real.read_text()
    assert (bench.folder / "link.csv").is_symlink() and (bench.folder / "pipe.csv").is_fifo()
    os.close(reader)


def test_imports_at_the_same_time_store_one_run(bench):
    rows = "".join(f"| llama 7B | pp{n} | {100 + n}.00 ± 1.00 |\n" for n in range(1, 1000))
    table = bench.write("bench.md", "| model | test | t/s |\n|---|---|---|\n" + rows)
    for child in [bench.start("import", table) for _ in range(4)]:
        child.communicate()
        assert child.returncode == 0
    assert len(bench.runs()) == 1


def kill(board):
    board.process.kill()
    board.process.wait()


@pytest.mark.parametrize("copy", ["a backup", "a plain copy"])
def test_a_copy_restored_over_a_killed_board_is_refused_and_left_whole(bench, copy):
    board = Board(bench)
    for _ in range(3):
        board.send()
    if copy == "a backup":
        bench.run("board", "backup", "good.db", "--db", board.database)
    else:
        board.process.terminate()
        board.process.wait()
        shutil.copy(board.database, bench.folder / "good.db")
        board = Board(bench)
    board.send()
    kill(board)
    time.sleep(0.05)
    shutil.copy(bench.folder / "good.db", board.database)
    assert "remove" in bench.refusal("board", "serve", "--db", board.database, "--port", 0)
    assert board.database.read_bytes() == (bench.folder / "good.db").read_bytes()
    (bench.folder / "board.db-wal").unlink()
    assert len(Board(bench).rigs()) == 3


def test_health_fails_where_the_database_cannot_be_read(bench):
    board = Board(bench)
    assert board.call("/health")[0] == 200
    with sqlite3.connect(board.database) as database:
        database.execute("ALTER TABLE runs RENAME TO gone")
    database.close()
    assert board.call("/health") == (503, {"ok": False})


def test_the_hosted_model_comes_back_though_its_logs_folder_is_gone(bench):
    bench.settings("[hosted]\nstop = 'true'\nstart = 'touch started'")
    bench.chat(bench.scripted_config(before="rm -rf ~/.cache; touch ~/.cache"))
    assert (bench.folder / "started").exists()


def test_the_lock_is_held_until_a_slow_start_has_ended(bench):
    start = "[ -e once ] || { touch once; sleep 13; }; echo started >> events"
    bench.settings(f"[hosted]\nstop = 'echo stop >> events'\nstart = '{start}'")
    for _ in range(2):
        bench.chat(bench.scripted_config())
    assert (bench.folder / "events").read_text().split() == ["stop", "started"] * 2


def test_a_start_that_is_the_server_itself_lets_go_once_it_listens(bench, sim):
    listen = bench.write("listen.py", "import socket, time\ns = socket.create_server(('127.0.0.1', 0))\ntime.sleep(99)")
    bench.settings(f"[hosted]\nstop = 'true'\nstart = 'echo $$ > hosted.pid; exec {sys.executable} {listen}'")
    bench.chat(bench.scripted_config())
    bench.chat(sim().url, "--max-time", 30)
    os.kill(int((bench.folder / "hosted.pid").read_text()), 9)


def test_a_stop_that_keeps_printing_has_a_deadline(bench):
    stop = "while :; do printf .; sleep 0.1; done"
    bench.settings(f"[hosted]\nstop = '{stop}'\nstart = 'touch started'\n[clean_start]\ntimeout_s = 1")
    assert "did not end within 20 s" in bench.run("chat", bench.scripted_config(), status=1).stderr
    assert (bench.folder / "started").exists()


def test_a_second_eval_leaves_the_first_ones_work_alone(bench, serve):
    go_on = threading.Event()
    model = serve(lambda body: go_on.wait(60) and doubler(body))
    speed_run(bench)
    command = ["eval", model.url, "--speed-run", SPEED_RUN, "--benchmark", sums(bench), "--json"]
    first = bench.start(*command)
    wait_until(lambda: model.bodies)
    # Another folder for the lock, as if the server were remote and took none.
    (bench.folder / "elsewhere").mkdir()
    assert "doing the same work" in bench.refusal(*command, env={"TOKDYNO_LOCK_DIR": str(bench.folder / "elsewhere")})
    go_on.set()
    assert counts(json.loads(first.communicate()[0])) == [3, 0, 0, 0]


def test_abs_time_starts_when_it_has_the_lock(bench, sim):
    holder = bench.start("chat", sim(gap_ms=30).url, "--quick")
    assert "Provisional" in holder.stderr.readline()
    run = bench.json("ab", sim().url, sim().url, *SHORT, "--precision", 100, "--max-time", 6)
    assert run["results"][0]["blocks"] >= 4


def test_a_gate_passes_only_what_the_interval_rules_out(bench, sim):
    url = sim().url
    done = bench.run("ab", url, url, *SHORT, "--precision", 50, "--max-time", 4, "--fail-if-slower", 0, status=1)
    assert "VALID" in done.stdout and "slower than A" in done.stderr
