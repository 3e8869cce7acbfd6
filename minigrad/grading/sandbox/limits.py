"""The inner half of the sandbox: a process for each answer, with limits on what it may use.

The process is a fork of the kernel, so it starts in milliseconds, and whatever an answer breaks
ends with it. Its output is thrown away, and its mark comes back through a pipe.
"""

from __future__ import annotations

import ctypes
import errno
import json
import os
import platform
import secrets
import select
import shutil
import signal
import struct
import time
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from minigrad.grading import marks
from minigrad.grading.marks import MOST_THREADS, Limits, Mark
from minigrad.grading.sandbox import processes

SCRATCH_BYTES, MOST_REPLY_BYTES = 64 * 2**20, 2**17

# For each machine: its id in seccomp, the number of `clone`, and the system calls to refuse. Those
# start a process (clone3, fork, vfork) or hold memory that no limit counts (memfd_create, shmget).
SYSTEM_CALLS = {
    "x86_64": (0xC000003E, 56, [435, 57, 58, 319, 29]),
    "aarch64": (0xC00000B7, 220, [435, 279, 194]),
}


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
            return Mark("stopped", f"It wrote more than {SCRATCH_BYTES >> 20} MB of files.")
    return marks.still_waiting(limits)


def reply_and_exit(work: Callable[[], Mark], limits: Limits, writer: int, token: str) -> NoReturn:
    """Be the limited process. This never returns into the kernel that it was forked from."""
    try:
        detach(keep=writer)
        limit_resources(limits)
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


def limit_resources(limits: Limits) -> None:
    """Limit this process's time, files, and memory beyond what it has already."""
    import resource  # not at the top, since Windows has no such module

    pages = int(Path("/proc/self/statm").read_bytes().split()[0])
    for kind, most in [
        (resource.RLIMIT_CPU, limits.seconds),
        (resource.RLIMIT_AS, pages * resource.getpagesize() + limits.megabytes * 2**20),
        (resource.RLIMIT_FSIZE, SCRATCH_BYTES),
        (resource.RLIMIT_NOFILE, 256),
        (resource.RLIMIT_CORE, 0),
    ]:
        allowed = resource.getrlimit(kind)[1]
        most = most if allowed == resource.RLIM_INFINITY else min(most, allowed)
        resource.setrlimit(kind, (most, most))


def forbid_processes() -> None:
    """Let this process start threads, but no other process.

    This takes a seccomp filter, because Linux doesn't hold root to RLIMIT_NPROC.
    """
    machine, clone, refused = SYSTEM_CALLS[platform.machine()]
    load, if_equal, if_at_least, if_bit, give = 0x20, 0x15, 0x35, 0x45, 0x06
    allow, refuse = (give, 0, 0, 0x7FFF0000), (give, 0, 0, 0x50000 | errno.ENOSYS)
    # A step is: what to do, how many steps to skip if true, how many if false, and a value.
    steps = [(load, 0, 0, 4), (if_equal, 1, 0, machine), refuse]
    steps += [(load, 0, 0, 0), (if_at_least, 0, 1, 0x40000000), refuse]  # the x32 numbering
    for number in refused:
        steps += [(if_equal, 0, 1, number), refuse]
    steps += [(if_equal, 1, 0, clone), allow]
    steps += [(load, 0, 0, 16), (if_bit, 0, 1, 0x10000), allow, refuse]  # CLONE_THREAD
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    prctl = ctypes.CDLL(None, use_errno=True).prctl
    prctl.argtypes = [ctypes.c_int, ctypes.c_ulong, ctypes.c_char_p, ctypes.c_ulong, ctypes.c_ulong]
    no_new_privileges, set_seccomp, with_filter = 38, 22, 2
    if prctl(no_new_privileges, 1, None, 0, 0) or prctl(set_seccomp, with_filter, program, 0, 0):
        raise OSError(ctypes.get_errno(), "seccomp is not available")
