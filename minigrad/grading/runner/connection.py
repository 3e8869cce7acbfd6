"""Starting and stopping a kernel, in the form that nbval drives."""

from __future__ import annotations

import contextlib
import json
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from queue import Empty
from typing import Any

import zmq
from jupyter_client.blocking.client import BlockingKernelClient
from nbval.kernel import RunningKernel

from minigrad.grading.sandbox import bubblewrap, processes

STARTUP_SECONDS = 300


class KernelLost(Exception):
    """The kernel has died, or has stopped answering."""


class GradingKernel(RunningKernel):  # type: ignore[misc]
    """A kernel, in the sandbox if it is `confined`, that has run the code in `setup`."""

    def __init__(self, setup: str, confined: bool) -> None:
        self.home = Path(tempfile.mkdtemp(prefix="minigrad-"))
        link, scratch, log = self.home / "link", self.home / "scratch", self.home / "log"
        link.mkdir()
        scratch.mkdir()
        command, environment = (
            bubblewrap.confined_kernel(link)
            if confined
            else bubblewrap.unconfined_kernel(link, scratch)
        )
        self.kc = BlockingKernelClient()
        self.kc.context.setsockopt(zmq.RECONNECT_IVL, 10)
        with log.open("wb") as errors:
            self.process = subprocess.Popen(
                command,
                env=environment,
                cwd=scratch,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=errors,
                start_new_session=True,
            )
        try:
            address = self.await_address(link / bubblewrap.ADDRESS_FILE)
            if confined:  # the kernel knows the folder of its sockets by another name
                address["ip"] = str(link / bubblewrap.SOCKETS)
            self.kc.load_connection_info(address)
            self.connect(setup)
        except BaseException as error:
            said = log.read_text(encoding="utf-8", errors="replace")[-1000:]
            self.stop()
            if isinstance(error, Exception):
                raise OSError(f"A kernel for grading didn't start. {error} {said}") from error
            raise
        # The sockets stay connected, and with their folder gone nothing inside can write to disk.
        shutil.rmtree(self.home if confined else link)

    def await_address(self, path: Path) -> Any:
        """Wait for the file in which the kernel says where it listens, and return its contents."""
        deadline = time.monotonic() + STARTUP_SECONDS
        while self.is_alive() and time.monotonic() < deadline:
            with contextlib.suppress(OSError, ValueError):  # not there yet, or half written
                return json.loads(path.read_bytes())
            time.sleep(0.01)
        raise KernelLost("It gave no address.")

    def connect(self, setup: str) -> None:
        """Wait until the kernel both answers and publishes, and then run `setup` in it."""
        self.kc.start_channels(stdin=False, hb=False, control=False)
        while True:
            request = self.kc.kernel_info()
            self.await_reply(request, STARTUP_SECONDS)
            with contextlib.suppress(Empty):
                self.await_idle(request, 0.1)
                break
        reply = self.await_reply(self.execute_cell_input(setup, False), STARTUP_SECONDS)
        if reply["status"] != "ok":
            raise KernelLost(f"{reply.get('ename')}: {reply.get('evalue')}")

    def await_reply(self, msg_id: str, timeout: float) -> Any:
        """Wait for the reply to a request, but not for a kernel that has died."""
        deadline = time.monotonic() + timeout
        while self.is_alive() and time.monotonic() < deadline:
            with contextlib.suppress(Empty):
                message = self.kc.get_shell_msg(timeout=0.1)
                if message["parent_header"].get("msg_id") == msg_id:
                    return message["content"]
        raise KernelLost("It stopped answering.")

    def is_alive(self) -> bool:
        """Tell whether the kernel's process is still there."""
        return self.process.poll() is None

    def stop(self) -> None:
        """End the kernel and all that it started, and remove its files."""
        if self.is_alive():
            processes.end(self.process.pid)
        self.process.wait()
        self.kc.context.destroy(linger=0)
        shutil.rmtree(self.home, ignore_errors=True)
