"""The student's process: it runs small programs on their package, and reports what they gave.

This file is run as a script, and needs only NumPy. Requests and replies are lines of JSON. It is
never told what a result should be, so there is nothing here for the package to find or to forge.
"""

from __future__ import annotations

import contextlib
import functools
import importlib.abc
import json
import os
import random
import sys
import traceback
import warnings
from collections.abc import Iterable
from importlib.machinery import ModuleSpec
from types import CodeType, FrameType, ModuleType
from typing import IO, Any

import numpy as np

PACKAGE = "mytorch"
MOST_ELEMENTS = 20_000


class PackageImporter(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Imports the package from texts by path, so that no cache or later edit can come into it."""

    def __init__(self, files: dict[str, str]) -> None:
        self.files = files

    def install(self) -> None:
        """Make the next import of the package start afresh, from these texts."""
        for name in [name for name in sys.modules if name.partition(".")[0] == PACKAGE]:
            del sys.modules[name]
        sys.meta_path[:] = [self, *(f for f in sys.meta_path if not isinstance(f, PackageImporter))]

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        stem = name.replace(".", "/")
        is_package = any(file.startswith(f"{stem}/") for file in self.files)
        file = f"{stem}/__init__.py" if is_package else f"{stem}.py"
        if not is_package and file not in self.files:
            return None
        spec = ModuleSpec(name, self, origin=file, is_package=is_package)
        spec.has_location = True
        return spec

    def exec_module(self, module: ModuleType) -> None:
        file = str(module.__file__)
        exec(compiled(self.files.get(file, ""), file), vars(module))


@functools.lru_cache(256)
def compiled(source: str, file: str) -> CodeType:
    """Compile a file once, though every program imports it again."""
    return compile(source, file, "exec", dont_inherit=True)


class ForbiddenImport(ModuleNotFoundError):
    """An import of something other than NumPy and the standard library."""


class ImportGuard(importlib.abc.MetaPathFinder):
    """Refuses other libraries, just as if they were not installed."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        is_standard = name in sys.stdlib_module_names or name.startswith("_sysconfigdata")
        if path is None and not is_standard and name not in ("numpy", PACKAGE):
            raise ForbiddenImport(name)


class Run:
    """One program's run. It notes which of the student's lines ran, and counts them."""

    def __init__(self, files: dict[str, str], budget: int, replies: IO[str]) -> None:
        self.files, self.budget, self.replies = files, budget, replies
        self.lines: set[tuple[str, int, str]] = set()
        self.results: list[Any] = []

    def on_call(self, frame: FrameType, event: str, argument: Any) -> Any:
        code = frame.f_code
        if code.co_filename not in self.files:
            return None
        self.lines.add((code.co_filename, code.co_firstlineno, code.co_name))  # it has the defaults
        return self.on_line

    def on_line(self, frame: FrameType, event: str, argument: Any) -> Any:
        code = frame.f_code
        if event == "line":
            self.lines.add((code.co_filename, frame.f_lineno, code.co_name))
            self.budget -= 1
            if self.budget < 0:  # an exception would not do, since the student might catch it
                self.results.append(self.error(["TooLong"], "", traceback.extract_stack(frame)))
                self.reply()
                os._exit(0)
        return self.on_line

    def attempt(self, source: str, mode: str, scope: dict[str, Any]) -> bool:
        """Run statements or an expression, and keep the result. Tell whether there was one."""
        sys.settrace(self.on_call)
        try:
            self.results.append(plain(eval(compile(source, "<check>", mode), scope)))
        except BaseException as error:
            sys.settrace(None)
            frames = traceback.extract_tb(error.__traceback__)
            message = str(error)
            if isinstance(error, SyntaxError):
                frames.append(traceback.FrameSummary(error.filename or "", error.lineno or 1, ""))
                message = error.msg
            types = [each.__name__ for each in type(error).__mro__]
            self.results.append(self.error(types, message, frames))
            return False
        finally:
            sys.settrace(None)
        return True

    def error(self, types: list[str], message: str, frames: Iterable[Any]) -> dict[str, Any]:
        own = [(f.filename, f.lineno, f.name) for f in frames if f.filename in self.files]
        return {"error": types, "message": message[:600], "frames": own[-8:]}

    def reply(self) -> None:
        print(json.dumps([self.results, sorted(self.lines)]), file=self.replies, flush=True)


def plain(value: Any) -> Any:
    """Turn a result into data that JSON can hold. A tensor is whatever has `numpy()`."""
    if hasattr(value, "numpy"):
        value = value.numpy()
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, int | float | str):
        return value
    if isinstance(value, list | tuple) and len(value) <= MOST_ELEMENTS:
        items = [plain(item) for item in value]
        return items if isinstance(value, list) else {"tuple": items}
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf" and value.size <= MOST_ELEMENTS:
        return {"array": value.ravel().tolist(), "shape": value.shape}
    return {"other": f"{type(value).__name__}{getattr(value, 'shape', '')}"}


def main() -> None:
    """Read the package, and then answer requests until there are no more."""
    requests, replies = open(os.dup(0), "rb"), open(os.dup(1), "w", encoding="ascii")  # noqa: SIM115
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):  # so that the student's print() and input() can't disturb us
        os.dup2(nowhere, stream)
    sys.stdout = open(nowhere, "w", encoding="utf-8", errors="replace")  # noqa: SIM115
    warnings.simplefilter("ignore")
    importer = PackageImporter(json.loads(requests.readline()))
    __import__("numpy.random")  # before the guard is up, and before any case's budget
    sys.meta_path.insert(0, ImportGuard())
    print("ready", file=replies, flush=True)
    for request in requests:
        program, expressions, budget, afresh = json.loads(request)
        random.seed(0)
        np.random.seed(0)
        if afresh:
            importer.install()
        if expressions:  # only a program that is about the import is charged for it
            with contextlib.suppress(BaseException):
                __import__(PACKAGE)
        run, scope = Run(importer.files, budget, replies), {"__name__": "__main__"}
        if run.attempt(program, "exec", scope):
            for expression in expressions:
                run.attempt(expression, "eval", scope)
        run.reply()


if __name__ == "__main__":
    main()
