"""The inner half of the sandbox: a process for each answer, with limits on what it may use.

The process is a fork of the kernel, so it starts in milliseconds, and whatever an answer breaks
ends with it. Its output is thrown away, and its mark comes back through a pipe.
"""

from __future__ import annotations

import json
import os
import secrets
import select
import shutil
import signal
import time
from collections.abc import Callable
from typing import NoReturn

from minigrad.grading import marks
from minigrad.grading.marks import MOST_THREADS, Limits, Mark
from minigrad.grading.sandbox import processes
from minigrad.grading.sandbox.limits import SCRATCH_BYTES, forbid_processes, limit_resources

MOST_REPLY_BYTES = 2**17


def run_limited(work: Callable[[], Mark], limits: Limits) -> Mark:
    """Do `work` in a process of its own, and return its mark or the reason that there is none."""
    token = secrets.token_hex()  # a reply without it was written by the answer
    reader, writer = os.pipe()
    pid = os.fork()
    if pid == 0:
        reply_and_exit(work, limits, writer, token)
    os.close(writer)
    try:
        reply = read_reply(reader, pid, limits)
    finally:
        os.close(reader)
        os.kill(pid, signal.SIGKILL)
        usage = os.wait4(pid, 0)[2]
    if isinstance(reply, Mark):
        return reply
    if reply.startswith(token.encode()) and reply.endswith(b"\n"):
        return Mark(**json.loads(reply[len(token) :]))
    if usage.ru_utime + usage.ru_stime > 0.8 * limits.seconds:
        return marks.out_of_time(limits)
    return marks.crashed()


def read_reply(reader: int, pid: int, limits: Limits) -> bytes | Mark:
    """Read what a process sends, or return a mark as soon as it oversteps a limit."""
    reply, deadline = b"", time.monotonic() + limits.wall_seconds
    while time.monotonic() < deadline:
        if select.select([reader], [], [], 0.05)[0]:
            chunk = os.read(reader, MOST_REPLY_BYTES)
            reply += chunk
            if not chunk or reply.endswith(b"\n") or len(reply) > MOST_REPLY_BYTES:
                return reply
        if len(os.listdir(f"/proc/{pid}/task")) > MOST_THREADS:
            return marks.too_many_threads()
        if shutil.disk_usage(os.environ["TMPDIR"]).used > SCRATCH_BYTES:
            return marks.too_many_files()
    return marks.still_waiting(limits)


def reply_and_exit(work: Callable[[], Mark], limits: Limits, writer: int, token: str) -> NoReturn:
    """Be the limited process. This never returns into the kernel that it was forked from."""
    try:
        detach(keep=writer)
        limit_resources(limits.seconds, limits.megabytes)
        forbid_processes()
        fields = vars(work().shortened())
        with open(writer, "w", encoding="utf-8", errors="replace") as pipe:
            pipe.write(f"{token}{json.dumps(fields, ensure_ascii=False)}\n")
    finally:
        os._exit(0)


def detach(keep: int) -> None:
    """Close every file and socket but one, and send all output nowhere."""
    signal.set_wakeup_fd(-1)
    os.closerange(3, keep)
    os.closerange(keep + 1, 2**16)
    processes.silence()
