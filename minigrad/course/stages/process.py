"""Our side of the pipe to the student's process. All that comes through it is untrusted."""

from __future__ import annotations

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import threading
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from minigrad.course.stages import worker
from minigrad.course.stages.cases import CODE, Case, Error, Line, Other, Outcome

Launch = Callable[[str], "subprocess.Popen[bytes]"]

MOST_REPLY_BYTES = 4 * 2**20
# The errors after which a process can do no more.
TOO_LONG, NO_ANSWER, CRASHED = "TooLong", "NoAnswer", "Crashed"


def start_python(program: str) -> subprocess.Popen[bytes]:
    """Run a program in this interpreter, in an empty folder, with pipes to it and from it."""
    scratch = tempfile.TemporaryDirectory(prefix="minigrad-", ignore_cleanup_errors=True)
    process = subprocess.Popen(
        [sys.executable, "-P", "-c", program],
        cwd=scratch.name,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "PYTHONHASHSEED": "0"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )
    weakref.finalize(process, scratch.cleanup)
    return process


class StudentProcess:
    """A process that holds the student's package, and runs one case's program at a time."""

    def __init__(self, files: dict[str, str], launch: Launch, patience: float) -> None:
        self.files, self.patience, self.has_ended = files, patience, False
        self.process = launch(Path(worker.__file__).read_text(encoding="utf-8"))

    def __enter__(self) -> StudentProcess:
        try:
            if self.exchange(self.files, max(self.patience, 60)) not in (b"ready\n", b"ready\r\n"):
                raise RuntimeError("Python can't be started with NumPy, to run the package.")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        with contextlib.suppress(OSError):
            self.process.__exit__(None, None, None)  # closes the pipes, and waits

    def run(self, case: Case, afresh: bool = True) -> Outcome:
        """Run a case, on a new import of the package if `afresh`, as pasted code would run.

        The process gets the case's program and expressions, and nothing else of it.
        """
        expressions = list(case.expected)
        reply = self.exchange([case.program, expressions, case.budget, afresh], self.patience)
        outcome = self.read(reply, [CODE, *expressions])
        ended = [r for r in outcome.results.values() if isinstance(r, Error) and is_final(r)]
        self.has_ended = bool(ended)
        return Outcome({CODE: ended[0]}, outcome.lines) if ended else outcome

    def exchange(self, request: object, seconds: float) -> bytes | None:
        """Send a request, and return the line that answers it, or None if none comes in time."""
        assert self.process.stdin and self.process.stdout
        is_late = threading.Event()

        def give_up() -> None:
            is_late.set()
            self.process.kill()

        timer = threading.Timer(seconds, give_up)
        timer.start()
        try:
            with contextlib.suppress(OSError):  # it has ended, and there will be nothing to read
                self.process.stdin.write(json.dumps(request).encode() + b"\n")
                self.process.stdin.flush()
            reply: bytes = self.process.stdout.readline(MOST_REPLY_BYTES)
        finally:
            timer.cancel()
        return None if is_late.is_set() else reply

    def read(self, reply: bytes | None, keys: list[str]) -> Outcome:
        """Make sense of a reply. One that the worker could not have written counts as a crash."""
        if reply is None:
            return Outcome({CODE: Error([NO_ANSWER])})
        try:
            results, lines = json.loads(reply)
            values = [self.decode(result) for result in results]
            if len(values) == len(keys) or isinstance(values[-1], Error):
                padded = values + values[-1:] * len(keys)  # an error stands for what it cut off
                return Outcome(dict(zip(keys, padded, strict=False)), set(self.own(lines)))
        except (ValueError, TypeError, LookupError, RecursionError, OverflowError):
            pass
        return Outcome({CODE: Error([CRASHED])})

    def decode(self, data: Any, depth: int = 8) -> Any:
        """Undo `worker.plain`."""
        if not depth:
            return Other("list that is nested too deeply")
        if isinstance(data, list):
            return [self.decode(item, depth - 1) for item in data]
        if not isinstance(data, dict):
            return data
        if "tuple" in data:
            return tuple(self.decode(list(data["tuple"]), depth))
        if "array" in data:
            return np.array(data["array"], float).reshape(data["shape"])
        if "error" in data:
            first, *bases = map(text, data["error"])
            return Error([first, *bases], text(data["message"]), self.own(data["frames"]))
        return Other(text(data["other"]))

    def own(self, places: Any) -> list[Line]:
        """Return those of some places that are in the student's files."""
        lines = [Line(file, int(number), str(function)) for file, number, function in places]
        return [line for line in lines if line.file in self.files]


def text(data: Any) -> str:
    """Return a string from a reply, cut short, and such that any file can hold it."""
    return str(data)[:600].encode(errors="replace").decode()


def is_final(error: Error) -> bool:
    """Tell whether an error is the end of its process."""
    return error.types[0] in (TOO_LONG, NO_ANSWER, CRASHED)
