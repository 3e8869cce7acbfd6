"""Judging a package that is missing, broken, endless, borrowed or dishonest."""

import json
import pickle
import subprocess
import sys

import pytest

from minigrad.course.stages import (
    Case,
    find_stage,
    judge_stage,
    read_package,
    stage_card,
    start_python,
)
from minigrad.course.stages.package import MOST_FILES
from tests.projects.helpers import BEGUN, ONE_FILE, edited, solution, write_package


def judged(folder, files, stage="p1_value", **options):
    files = {"mytorch/__init__.py": files} if isinstance(files, str) else files
    return judge_stage(find_stage(stage), write_package(folder, files), **options)


def in_add(statement):
    """Return the one-file solution, with a statement at the start of `__add__`."""
    start = "def __add__(self, other):\n"
    return ONE_FILE.replace(start, f"{start}        {statement}\n")


@pytest.mark.parametrize(
    ("files", "status", "said"),
    [
        ({}, "open", "Make a folder `mytorch`"),
        ("", "open", "none of these yet: `Value`"),
        ({"mytorch/scalar.py": ONE_FILE}, "wrong", "no `mytorch/__init__.py`"),
        ({"mytorch.py": ONE_FILE}, "wrong", "no `mytorch/__init__.py`"),
        ("x = 1\nclass Value(:", "wrong", "   2  class Value(:"),
        ("def f():\n    x = 1\n  y = 2", "wrong", "IndentationError"),
        ("x = 1\0", "wrong", "null bytes"),
        ("Value = missing", "wrong", "NameError: name 'missing'"),
        (
            {"mytorch/__init__.py": "import scalar", "mytorch/scalar.py": ""},
            "wrong",
            "from .scalar",
        ),
        ("for step in range(10**6):\n    step += 1", "wrong", "Move any training"),
        ("while True:\n  try:\n    x = 1\n  except BaseException:\n    pass", "wrong", "never end"),
        ("import os\nos._exit(0)", "wrong", "brought Python to a stop"),
        ("raise SystemExit", "wrong", "raises SystemExit"),
        ("name = input()", "wrong", "EOFError"),
        ("from minigrad import Variable as Value", "wrong", "imports `minigrad`. The work must"),
        (in_add("import torch"), "wrong", "imports `torch`. The work must"),
        (in_add("__import__('scipy.special')"), "wrong", "imports `scipy`"),
        (in_add("return self + other"), "wrong", "RecursionError"),
        (in_add("raise ValueError('\\ud800' * 10**6)"), "wrong", "ValueError: ???"),
        (in_add("return None"), "wrong", "'NoneType' object has no attribute 'data'"),
        ("import os\ndef __getattr__(name):\n    os._exit(0)", "wrong", "to a stop"),
        (in_add("print('é' * 10**5)"), "passed", "Checked"),
        ("\ufeff" + ONE_FILE.replace("\n", "\r\n"), "passed", "Checked"),
        ("import copy, dataclasses, numpy.random, pickle\n" + ONE_FILE, "passed", "Checked"),
        (ONE_FILE + "if __name__ == '__main__':\n    import torch", "passed", "Checked"),
        ({"mytorch/__init__.py": ONE_FILE, "mytorch/notes.py": "not Python"}, "passed", "Checked"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_each_kind_of_package_gets_a_clear_card(tmp_path, files, status, said):
    card = stage_card(judged(tmp_path, files))
    assert card.metadata == {"exercise": "p1_value", "status": status}
    assert said in card.text() and len(card.html().encode()) < 10_000


def test_a_package_that_only_waits_is_given_up_on(tmp_path):
    verdict = judged(tmp_path, "import threading\nthreading.Event().wait()", patience=0.2)
    assert verdict.status == "wrong" and "never finished" in verdict.problem


def test_files_that_cannot_be_read_are_named_and_clutter_is_ignored(tmp_path):
    folder = write_package(tmp_path, {"mytorch/__init__.py": ONE_FILE})
    for name in ["._scalar.py", ".ipynb_checkpoints/a.py", "scalar copy.py", "weights.npz"]:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(b"\xff\xfe")
    assert list(read_package(folder)) == ["mytorch/__init__.py"]
    (folder / "old.py").write_bytes("x = 1\ny = 2\n# café".encode("cp1252"))
    assert "`mytorch/old.py` is not in UTF-8" in judged(tmp_path, {}).problem
    many = {f"mytorch/m{n}.py": "" for n in range(MOST_FILES + 1)}
    assert "Move out" in judged(tmp_path, many).problem


def test_checking_writes_nothing_beside_the_package(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = read_package(solution())
    assert judged(tmp_path, files, "p3_checkpoint").status == "passed"
    found = {p.relative_to(tmp_path).as_posix(): p for p in tmp_path.rglob("*") if p.is_file()}
    assert {name: path.read_text("utf-8") for name, path in found.items()} == files


def test_the_code_on_a_card_shows_the_fault_when_it_is_pasted(tmp_path):
    files = edited("scalar.py", "source.grad += ", "source.grad = ")
    verdict = judged(tmp_path, files, "p1_backward")
    assert "overwritten" in verdict.diagnosis
    *statements, expression = verdict.evidence["To see it, run"].split("\n")
    program = "\n".join([*statements, f"print({expression})"])
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path)
    assert float(printed) == float(verdict.evidence["Yours"]) != float(verdict.evidence["Expected"])


def test_a_wrong_line_is_found_among_methods_that_are_not_written_yet(tmp_path):
    verdict = judged(tmp_path, BEGUN)
    assert "   5          return Value(self.data - other.data)" in verdict.details


def test_a_stage_keeps_its_pass_when_an_earlier_one_breaks_and_the_card_says_so(tmp_path):
    files = edited("scalar.py", "max(self.data, 0)", "abs(self.data)")
    verdict = judged(tmp_path, files, "p1_descent", recheck=True)
    assert (verdict.status, verdict.broken) == ("passed", ["p1_value"])
    assert "an earlier stage fails now: `p1_value`" in stage_card(verdict).text()


def test_a_hidden_check_sends_only_its_code_and_tells_only_its_docstring(tmp_path):
    sent = []

    def launch(program):
        process = start_python(program)
        write = process.stdin.write
        process.stdin.write = lambda data: sent.append(data) or write(data)
        return process

    def large(rng):
        """It adds large numbers."""
        yield Case("a secret sum", "y = Value(987654.0) + 111", {"y.data": 987765.0})

    assert judged(tmp_path, ONE_FILE, hidden=[large], launch=launch).status == "passed"
    assert b"987654" in sent[-1] and not any(b"987765" in d or b"secret" in d for d in sent)
    telling = in_add("assert self.data < 1e5, self.data")
    text = stage_card(judged(tmp_path, telling, hidden=[large])).text()
    assert "It adds large numbers" in text and "987" not in text


@pytest.mark.parametrize(
    "reply",
    [
        b"passed",
        b"[[], []]",
        b"[[null], []]",
        b'{"status": "passed"}',
        b"[" * 100_000,
        json.dumps([[None, {"array": [1], "shape": [10**9, 10**9]}, 0], []]).encode(),
        json.dumps([[None, 10**400, [[1], 2]], [["/etc/passwd", 1, "f"]]]).encode(),
        json.dumps([[{"error": [], "message": 1, "frames": 2}], []]).encode(),
        pickle.dumps(True, 0).replace(b"\n", b""),
    ],
    ids=lambda reply: reply[:16].decode(),
)
def test_no_reply_that_the_worker_did_not_write_earns_a_pass(tmp_path, reply):
    (tmp_path / "reply").write_bytes(reply + b"\n")
    impostor = f"""if True:
        import sys
        reply = open({str(tmp_path / "reply")!r}, "rb").read()
        for number, _ in enumerate(sys.stdin):
            sys.stdout.buffer.write([b"ready\\n", b"[[null], []]\\n", reply][min(number, 2)])
            sys.stdout.flush()"""
    assert judged(tmp_path, ONE_FILE, launch=lambda _: start_python(impostor)).status == "wrong"


def test_a_process_that_cannot_start_is_no_fault_of_the_student_s(tmp_path):
    with pytest.raises(RuntimeError, match="can't be started"):
        judged(tmp_path, ONE_FILE, launch=lambda _: start_python("raise ImportError"))
