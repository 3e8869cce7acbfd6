"""What an answer can reach and use. Every target is a file or a server that the test has made."""

import shutil
import socket
import tempfile
from pathlib import Path

import psutil
import pytest

from minigrad.cli import main
from minigrad.course import sources
from minigrad.grading.assignment import Assignment
from minigrad.grading.marks import Limits
from minigrad.grading.runner.notebook import run
from minigrad.grading.runner.rules import Rules
from minigrad.grading.sample import RUNAWAYS, cell_with
from minigrad.grading.sandbox import bubblewrap
from tests.grading.helpers import EXECUTOR, RIGHT, TOUR, accuracy_cell, notebook, write

pytestmark = pytest.mark.slow  # these need bubblewrap


def attempts(actions, confined=True):
    """Return the names of the actions that an answer is able to carry out."""
    lines = ["import os, socket, subprocess, sys", "done = []"]
    for name, action in actions.items():
        lines += [f"try: {action}; done.append({name!r})", "except (OSError, KeyError): pass"]
    cell = accuracy_cell(*lines, "raise ValueError('did:' + ' '.join(done))")
    rules = Rules(Assignment("0"), "seed", Limits(), confined)
    problem = run({"accuracy": [cell]}, rules)["accuracy"].problem
    assert "did:" in problem
    return set(problem.partition("did:")[2].split())


@pytest.mark.parametrize("confined", [True, False])
def test_only_an_unconfined_answer_reaches_outside(tmp_path, monkeypatch, confined):
    secret = tmp_path / "secret.txt"
    secret.write_bytes(b"private")
    monkeypatch.setenv("INSTRUCTORS_TOKEN", "private")
    monkeypatch.syspath_prepend(tmp_path)  # as a checkout would be
    with socket.create_server(("127.0.0.1", 0)) as server:
        outside = {
            "read": f"open({str(secret)!r}).read()",
            "change": f"open({str(secret)!r}, 'w').write('changed')",
            "create": f"open({str(tmp_path / 'new')!r}, 'w')",
            "checkout": f"open({__file__!r}).read()",
            "connect": f"socket.create_connection({server.getsockname()}, 5)",
        }
        never = {"environment": "os.environ['INSTRUCTORS_TOKEN']"}
        refused_by_the_sandbox = {
            "fork": "os.fork() or os._exit(0)",
            "spawn": "subprocess.run([sys.executable, '-V'])",
            "large-file": "open('large', 'wb').write(bytes(80 * 2**20))",
        }
        never |= refused_by_the_sandbox if confined else {}
        done = attempts(outside | {"scratch": "open('mine', 'w').close()"} | never, confined)
    assert done == {"scratch"} | (set() if confined else set(outside))
    assert ((tmp_path / "new").exists(), secret.read_bytes()) == (
        (False, b"private") if confined else (True, b"changed")
    )


def test_only_the_scratch_folder_is_writable():
    folders = [
        "/",
        "/dev",
        "/dev/shm",
        "/course/minigrad",
        "/scratch",
        *map(str, bubblewrap.visible()),
    ]
    actions = {name: f"os.access({name!r}, os.W_OK) or {{}}[0]" for name in folders}
    assert attempts(actions | {"link": "open('/link/new', 'w')"}) == {"/scratch"}


@pytest.mark.parametrize("confined", [True, False])
def test_a_runaway_costs_only_its_exercise_and_leaves_nothing(monkeypatch, confined):
    bodies = {
        RUNAWAYS["loop"]: "limit of 1 s",
        RUNAWAYS["crash"]: "crashed Python",
        "import os\n    os.kill(os.getppid(), 9)": "crashed the kernel",
        RUNAWAYS["hog"]: "MemoryError" if confined else "limit of 128 MB",
        "for _ in range(10**9):\n        print('flood')": "limit of 1 s",
    }
    cells = {e.id: [cell_with(e, b)] for e, b in zip(EXECUTOR.exercises, bodies, strict=False)}
    cells["accuracy"] = [accuracy_cell(RIGHT)]
    with tempfile.TemporaryDirectory() as folder:
        monkeypatch.setattr(tempfile, "tempdir", folder)
        rules = Rules(Assignment("0,2"), "seed", Limits(1, 128, patience=120), confined)
        *spoilt, last = run(cells, rules).values()
        assert not list(Path(folder).iterdir())
    for mark, words in zip(spoilt, bodies.values(), strict=True):
        assert words in mark.problem
    assert last.outcome == "passed"
    left = [p for p in psutil.process_iter(["cmdline"]) if folder in str(p.info["cmdline"])]
    assert not psutil.wait_procs(left, timeout=5)[1]


@pytest.mark.parametrize("confined", [True, False])
def test_waiting_and_threads_have_limits(confined):
    first, second, third = EXECUTOR.exercises[:3]
    threads = (
        "import threading, time\n    threading.stack_size(2**18)\n"
        "    for _ in range(100): threading.Thread(target=time.sleep, args=[30]).start()\n"
        "    time.sleep(30)"
    )
    cells = {
        first.id: [cell_with(first, "import time\n    time.sleep(30)")],
        second.id: [cell_with(second, threads)],
        third.id: [sources.stub(third)],
    }
    rules = Rules(Assignment("2"), "seed", Limits(seconds=3, patience=1), confined)
    waited, threaded, blank = run(cells, rules).values()
    assert "still waiting" in waited.problem
    assert "threads" in threaded.problem
    assert blank.outcome == "open"


def test_without_bubblewrap_it_stops_and_says_what_to_do(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", str(tmp_path))
    download = write(tmp_path / "in", {"a.ipynb": notebook(TOUR)})
    assert main(["grade", str(download), "--out", str(tmp_path / "out"), "--chapters", "0"]) == 1
    said = capsys.readouterr().err
    assert "apt install bubblewrap" in said and "--unconfined" in said
    assert not (tmp_path / "out").exists()


def test_submissions_may_not_lie_where_answers_can_read():
    with pytest.raises(ValueError, match="submissions can read"):
        bubblewrap.require(confined=True, private=[bubblewrap.PACKAGE / "submissions"])


OLD_BUBBLEWRAP = """#!/bin/sh
case " $* " in
    *" --size "*) echo "bwrap: Unknown option --size" >&2; exit 1;;
    " --help ") {0} --help | grep -v -e --size;;
    *) exec {0} "$@";;
esac
"""


def test_bubblewrap_without_size_works_and_the_scratch_folder_is_still_limited(
    tmp_path, monkeypatch
):
    write(tmp_path, {"bwrap": OLD_BUBBLEWRAP.format(shutil.which("bwrap")).encode()})
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    bubblewrap.require(confined=True)
    filling = "import time\n    for n in range(3): open(str(n), 'wb').write(bytes(2**25))"
    filling += "\n    time.sleep(60)"
    first = EXECUTOR.exercises[0]
    cells = {first.id: [cell_with(first, filling)], "accuracy": [accuracy_cell(RIGHT)]}
    filled, right = run(cells, Rules(Assignment("0,2"), "seed", Limits())).values()
    assert "more than 64 MB" in filled.problem and right.outcome == "passed"
