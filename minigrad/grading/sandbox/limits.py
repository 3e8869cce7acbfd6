"""The limits that a process on Linux puts on itself before it runs a student's code.

This file is also run where minigrad can't be imported, so it needs only the standard library.
"""

from __future__ import annotations

import ctypes
import errno
import platform
import struct
from pathlib import Path

SCRATCH_BYTES = 64 * 2**20

# For each machine: its id in seccomp, the number of `clone`, and the system calls to refuse. Those
# start a process (clone3, fork, vfork) or hold memory that no limit counts (memfd_create, shmget).
SYSTEM_CALLS = {
    "x86_64": (0xC000003E, 56, [435, 57, 58, 319, 29]),
    "aarch64": (0xC00000B7, 220, [435, 279, 194]),
}


def limit_resources(seconds: int, megabytes: int) -> None:
    """Limit this process's time, files, and memory beyond what it has already."""
    import resource  # not at the top, since Windows has no such module

    pages = int(Path("/proc/self/statm").read_bytes().split()[0])
    for kind, most in [
        (resource.RLIMIT_CPU, seconds),
        (resource.RLIMIT_AS, pages * resource.getpagesize() + megabytes * 2**20),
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
