"""Limiting what an answer prints and displays while it is checked."""

from __future__ import annotations

import io
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO

from minigrad.graph import Node
from minigrad.show.output import notebook_shell

MOST_CHARACTERS = 3000
LINE, DISPLAY = 30, 300  # what a new line and a display count as, in characters


class OutputCap:
    """Lets the start of the output through, if `echo` is on, and drops the rest."""

    def __init__(self, echo: bool) -> None:
        self.echo, self.used = echo, 0

    @property
    def is_reached(self) -> bool:
        """Whether output is now being dropped."""
        return self.used > MOST_CHARACTERS

    @contextmanager
    def applied(self) -> Iterator[None]:
        """Cap the output of a `with` block."""
        spell = Node.__str__

        # Spelling out every node of a deep graph takes minutes, and nobody would see it.
        def spell_if_seen(node: Node) -> str:
            return repr(node) if self.is_reached else spell(node)

        with ExitStack() as stack:
            stack.enter_context(redirect_stdout(CappedStream(self, sys.stdout)))
            stack.enter_context(redirect_stderr(CappedStream(self, sys.stderr)))
            stack.enter_context(attribute_set(Node, "__str__", spell_if_seen))
            if shell := notebook_shell():
                publish = shell.display_pub.publish

                def publish_if_seen(*args: Any, **kwargs: Any) -> None:
                    self.used += DISPLAY
                    if self.echo and not self.is_reached:
                        publish(*args, **kwargs)

                stack.enter_context(attribute_set(shell.display_pub, "publish", publish_if_seen))
            yield


class CappedStream(io.StringIO):
    """A text stream that passes on as much as its cap allows."""

    def __init__(self, cap: OutputCap, stream: TextIO) -> None:
        super().__init__()
        self.cap, self.stream = cap, stream

    def write(self, text: str) -> int:
        if not self.cap.is_reached:
            shown = []
            for line in text[: MOST_CHARACTERS + 1].splitlines(keepends=True):
                shown.append(line)
                self.cap.used += len(line) + LINE * line.endswith("\n")
                if self.cap.used > MOST_CHARACTERS:
                    shown.append("\n[The rest of what your answer printed is left out.]\n")
                    break
            if self.cap.echo:
                self.stream.write("".join(shown))
        return len(text)


@contextmanager
def attribute_set(owner: Any, name: str, value: Any) -> Iterator[None]:
    """Give an attribute another value for the length of a `with` block."""
    before = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, before)
