"""A new Python for a student's code, which holds nothing of ours and talks through pipes."""

from __future__ import annotations

import contextlib
import shutil
import subprocess
import tempfile
import threading
from pathlib import Path

import psutil

from minigrad.grading import marks
from minigrad.grading.marks import Limits, Mark
from minigrad.grading.sandbox import bubblewrap, limits, processes, watchdog

STARTING = (2, 128)  # the seconds and megabytes that imports may take, before any answer runs


class Launcher:
    """Starts one process, and watches it until the `with` block ends.

    `stopped` is the mark for the limit that it overstepped, if it did.
    """

    def __init__(self, allowed: Limits, confined: bool, numpy_only: bool) -> None:
        self.allowed, self.confined, self.numpy_only = allowed, confined, numpy_only
        self.stopped: Mark | None = None
        self.cleanup, self.is_over = contextlib.ExitStack(), threading.Event()

    def __enter__(self) -> Launcher:
        return self

    def __exit__(self, *_: object) -> None:
        self.is_over.set()
        self.cleanup.close()

    def __call__(self, program: str) -> subprocess.Popen[bytes]:
        folder = tempfile.TemporaryDirectory(prefix="minigrad-", ignore_cleanup_errors=True)
        scratch = Path(self.cleanup.enter_context(folder))
        if self.confined:
            command, settings = bubblewrap.confined_python(self.limited(program), self.numpy_only)
        else:
            command, settings = bubblewrap.unconfined_python(program, scratch)
        pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
        process = subprocess.Popen(
            command, env=settings, cwd=scratch, stdin=pipe, stdout=pipe, stderr=nowhere
        )
        watcher = threading.Thread(target=self.watch, args=[psutil.Process(process.pid)])
        watcher.start()
        self.cleanup.callback(watcher.join)
        return process

    def limited(self, program: str) -> str:
        """Return a program that first limits its process. `watch` says why, so it acts sooner."""
        source = Path(limits.__file__).read_text(encoding="utf-8")
        seconds = self.allowed.seconds + 2 * STARTING[0]
        megabytes = self.allowed.megabytes + STARTING[1]
        calls = f"import numpy\nlimit_resources({seconds}, {megabytes})\nforbid_processes()"
        return f"exec({source + calls!a}, {{}})\nexec({program!a})"

    def watch(self, root: psutil.Process) -> None:
        """End a process, with all that it started, as soon as it oversteps a limit."""
        while not self.is_over.wait(0.1) and not self.stopped:
            with contextlib.suppress(psutil.Error, OSError):  # it has just ended
                family = [root, *root.children(recursive=True)]
                self.stopped = next(filter(None, map(self.overstep, family)), None)
                if self.stopped:
                    processes.end(root.pid)

    def overstep(self, process: psutil.Process) -> Mark | None:
        """Return the mark for a process that is past a limit, and None for any other."""
        if stopped := watchdog.overstep(process, STARTING, self.allowed):
            return stopped
        scratch = f"/proc/{process.pid}/root/scratch"
        is_inside = self.confined and process.cmdline()[:1] == bubblewrap.python()[:1]
        if is_inside and shutil.disk_usage(scratch).used > limits.SCRATCH_BYTES:
            return marks.too_many_files()
        return None
