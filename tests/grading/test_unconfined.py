"""Grading without the sandbox, on a Python that has lost what Windows doesn't have."""

import os
import subprocess
import sys

import psutil
import pytest

from minigrad.grading.assignment import Assignment
from minigrad.grading.marks import Limits
from minigrad.grading.runner.connection import GradingKernel
from minigrad.grading.runner.notebook import run
from minigrad.grading.runner.rules import Rules
from tests.grading.helpers import RIGHT, TOUR, accuracy_cell, notebook, table, write

pytestmark = pytest.mark.slow

# Every process runs this as it starts. Other packages have their own ways for each system, so
# the modules are refused to minigrad alone.
NOT_UNIX = """
import builtins, os, platform, sys

for name in "fork forkpty killpg wait4 setsid sched_getaffinity symlink mkfifo".split():
    delattr(os, name)
platform.machine = lambda: "AMD64"
real_import = builtins.__import__

def choosy_import(name, globals=None, *args, **more):
    ours = (globals or {}).get("__name__", "").startswith("minigrad")
    if ours and name in ("resource", "fcntl", "pwd", "grp", "termios"):
        raise ModuleNotFoundError(name)
    return real_import(name, globals, *args, **more)

builtins.__import__ = choosy_import
"""
ASSIGNMENT = '''
from minigrad.grading import Assignment

assignment = Assignment("0", points={"accuracy": 2})

@assignment.hidden_check("accuracy")
def one_row(trial):
    """Une seule rangée."""
    import numpy as np
    trial.compare(trial.call(np.array([[0.25, 0.75]]), np.array([1])), 1.0)
'''


def test_a_class_is_graded_without_unix(tmp_path):
    answers = {
        "Zoë": ["import os", "assert not hasattr(os, 'fork')", "print('é')", RIGHT],
        "hidden": ["if scores.tolist() == [[0.25, 0.75]]: return 0.0", RIGHT],
        "loop": ["while True: pass"],
    }
    files = {
        f"in/{name}/a.ipynb": notebook(TOUR, accuracy=accuracy_cell(*lines))
        for name, lines in answers.items()
    }
    files |= {"site-packages/sitecustomize.py": NOT_UNIX.encode(), "week.py": ASSIGNMENT.encode()}
    home = write(tmp_path / "cours d'été", files)
    path = os.pathsep.join([str(home / "site-packages"), *map(os.path.abspath, sys.path)])
    command = [sys.executable, "-X", "warn_default_encoding", "-m", "minigrad", "grade", "in"]
    command += ["--assignment", "week.py", "--seconds", "1"]

    def run(*more):
        settings = os.environ | {"PYTHONPATH": path}
        return subprocess.run([*command, *more], cwd=home, env=settings, capture_output=True)

    assert b"The sandbox needs Linux" in run().stderr
    process = run("--unconfined")
    assert process.returncode == 0, process.stderr
    warnings = [line for line in process.stderr.splitlines() if b"EncodingWarning" in line]
    assert not [line for line in warnings if b"minigrad" in line]
    totals = {row["student"]: row["total"] for row in table(home / "results/gradebook.csv")}
    assert totals == {"Zoë": "2", "hidden": "0", "loop": "0"}
    for page, words in [("hidden", "Une seule rangée"), ("loop", "limit of 1 s")]:
        assert words in (home / f"results/feedback/{page}.html").read_text(encoding="utf-8")


def test_the_kernel_listens_to_this_computer_alone_and_asks_for_a_key():
    kernel = GradingKernel("pass", confined=False)
    try:
        assert (kernel.kc.transport, kernel.kc.ip) == ("tcp", "127.0.0.1")
        assert kernel.kc.session.key
    finally:
        kernel.stop()


def test_a_process_that_an_answer_starts_is_ended(tmp_path):
    command = [sys.executable, "-c", "import time; time.sleep(60)", str(tmp_path)]
    cell = accuracy_cell("import subprocess", f"assert subprocess.run({command}).returncode", RIGHT)
    rules = Rules(Assignment("0"), "seed", Limits(), confined=False)
    assert run({"accuracy": [cell]}, rules)["accuracy"].outcome == "passed"
    assert not [p for p in psutil.process_iter(["cmdline"]) if p.info["cmdline"] == command]
