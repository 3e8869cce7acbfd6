"""The outer half of the sandbox: bubblewrap, which decides what a kernel can see and reach."""

from __future__ import annotations

import functools
import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from minigrad.grading.sandbox.limits import SCRATCH_BYTES, SYSTEM_CALLS

PACKAGE = Path(__file__).parents[2]
# Imports leave little garbage, so the collector waits until the examiner turns it on.
START_KERNEL = "import gc; gc.disable(); from minigrad.grading.runner.kernel import main; main({})"
ADDRESS_FILE, SOCKETS = "kernel.json", "k"
SYSTEM = ["/usr/lib", "/usr/lib64", "/lib", "/lib64", "/etc/ld.so.cache", "/etc/alternatives"]
OTHER_WAYS = (
    'For Windows, macOS and Ubuntu 24.04, see "Where to grade" in docs/instructors.md. '
    "--unconfined does without the sandbox, and is for a throw-away container or machine only."
)
ADVICE = (
    "Submissions are other people's code, so they run only in a sandbox. On Linux, install "
    "bubblewrap (`sudo apt install bubblewrap`, or `conda install -c conda-forge bubblewrap`). "
    f"{OTHER_WAYS}"
)


def require(confined: bool, private: Iterable[Path] = ()) -> None:
    """Raise an error unless kernels can run as asked, with no sight of the `private` paths."""
    if not confined:
        return
    if sys.platform != "linux" or platform.machine() not in SYSTEM_CALLS:
        raise ValueError(f"The sandbox needs Linux, on x86-64 or 64-bit Arm. {ADVICE}")
    if shutil.which("bwrap") is None:
        raise ValueError(f"bubblewrap is not installed. {ADVICE}")
    for path in private:
        for folder in [*visible(), PACKAGE]:
            if path.resolve().is_relative_to(folder.resolve()):
                raise ValueError(f"Move {path} out of {folder}, which submissions can read.")
    command = [*bubblewrap(), *python(), "import minigrad"]
    trial = subprocess.run(command, env=confined_environment(), capture_output=True)
    if trial.returncode:
        reason = trial.stderr.decode(errors="replace").strip()[-500:]
        raise ValueError(f"The sandbox doesn't start here ({reason}). {OTHER_WAYS}")


def confined_kernel(link: Path) -> tuple[list[str], dict[str, str]]:
    """Return the command and the environment for a kernel whose sockets are files in `link`."""
    command = [*bubblewrap("--bind", str(link), "/link"), *python(), START_KERNEL.format("")]
    command += ["-f", f"/link/{ADDRESS_FILE}", "--transport=ipc", f"--ip=/link/{SOCKETS}"]
    return command, confined_environment()


def unconfined_kernel(link: Path, scratch: Path) -> tuple[list[str], dict[str, str]]:
    """Return the same for a kernel with no sandbox, on this computer's own network address."""
    command, settings = unconfined_python(START_KERNEL.format(os.getpid()), scratch)
    command += ["-f", str(link / ADDRESS_FILE), "--transport=tcp", "--ip=127.0.0.1"]
    return command, settings


def confined_python(program: str, numpy_only: bool) -> tuple[list[str], dict[str, str]]:
    """Return the same for a program. With `numpy_only`, no other package is there to be found."""
    hiding = []
    if numpy_only:
        libraries = Path(np.__file__).parents[1]
        folders = {path for path in import_path() if path.name.endswith("-packages")}
        folders |= {libraries, *Path(os.__file__).parent.glob("site-packages")}
        hidden = [*sorted(str(path) for path in folders if path.exists()), "/course/minigrad"]
        hiding += [word for path in hidden for word in ("--tmpfs", path)]
        for path in (libraries / "numpy", libraries / "numpy.libs"):
            hiding += ["--ro-bind-try", str(path), str(path)]
        hiding += [word for path in hidden for word in ("--remount-ro", path)]
    return [*bubblewrap(*hiding), *python(), program], confined_environment()


def unconfined_python(program: str, scratch: Path) -> tuple[list[str], dict[str, str]]:
    """Return the same for a program with no sandbox."""
    # Python can't find its libraries on Windows without these.
    kept = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
    settings = kept | environment(str(scratch), [PACKAGE.parent, *import_path()])
    return [sys.executable, "-P", "-c", program], settings


def bubblewrap(*more: str) -> list[str]:
    """Return the start of a command that runs with no network and only a scratch folder."""
    command = [shutil.which("bwrap") or "bwrap", "--unshare-all", "--unshare-user"]
    command += ["--cap-drop", "ALL", "--die-with-parent", "--new-session", "--hostname", "sandbox"]
    for path in visible():
        command += ["--ro-bind", str(path), str(path)]
    command += ["--ro-bind", str(PACKAGE), "/course/minigrad", "--proc", "/proc", "--dev", "/dev"]
    command += ["--size", str(SCRATCH_BYTES)] if can_limit_size(command[0]) else []
    command += ["--tmpfs", "/scratch", "--chdir", "/scratch", *more]
    for path_inside in ("/proc", "/dev", "/"):
        command += ["--remount-ro", path_inside]
    return command


@functools.cache
def can_limit_size(bwrap: str) -> bool:
    """Tell whether bubblewrap has `--size`, as from 0.7. If not, the folder is only watched."""
    return b"--size" in subprocess.run([bwrap, "--help"], capture_output=True).stdout


def python() -> list[str]:
    """Return the command that runs a text in this interpreter, with only the path it is given."""
    return [str(Path(sys.executable).resolve()), "-S", "-P", "-c"]


def visible() -> list[Path]:
    """Return all that a kernel may read: the interpreter, its packages, and shared libraries.

    No prefix is shown whole, since one may be a home folder or a checkout.
    """
    prefixes = {Path(sys.base_prefix), Path(sys.base_exec_prefix), Path(python()[0]).parents[1]}
    paths = {*map(Path, SYSTEM), Path(python()[0]), *import_path(), *library_path()}
    for prefix in prefixes:
        for folder in (prefix / "lib", prefix / "lib64"):
            paths |= {folder} if prefix != Path.home() else {*folder.glob("*.so*")}
    paths = {path for path in paths if path.exists()}
    return sorted(path for path in paths if paths.isdisjoint(path.parents))


def import_path() -> list[Path]:
    """Return the entries of `sys.path` that hold the standard library or installed packages."""
    standard = Path(os.__file__).parent
    return [
        path
        for path in map(Path, filter(os.path.isabs, sys.path))
        if path == standard
        or path.name in ("lib-dynload", "site-packages", "dist-packages")
        or any(path.glob("numpy-*.dist-info"))
    ]


def library_path() -> list[Path]:
    """Return the extra folders of shared libraries that this interpreter was started with."""
    folders = map(Path, os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep))
    return [path for path in folders if path.is_absolute() and path.name in ("lib", "lib64")]


def confined_environment() -> dict[str, str]:
    """Return the environment of a kernel inside the sandbox."""
    home = {"PYTHONHOME": f"{sys.base_prefix}{os.pathsep}{sys.base_exec_prefix}"}
    return environment("/scratch", [Path("/course"), *import_path()]) | home


def environment(scratch: str, imports: list[Path]) -> dict[str, str]:
    """Return a kernel's whole environment. It holds no secret, and makes runs repeatable."""
    threads = ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "MALLOC_ARENA_MAX"]
    return dict.fromkeys(threads, "1") | {
        "HOME": scratch,
        "USERPROFILE": scratch,
        "TMPDIR": scratch,
        "LD_LIBRARY_PATH": os.pathsep.join(map(str, library_path())),
        "PYTHONPATH": os.pathsep.join(map(str, imports)),
        "PYTHONHASHSEED": "0",
        "PYTHONUTF8": "1",
        "MPLBACKEND": "agg",
    }
