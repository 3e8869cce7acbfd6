"""Showing a text while it is being written."""

from __future__ import annotations

import codecs
from collections.abc import Callable, Sequence

from minigrad.graph import Array
from minigrad.models.sampling import Sampler
from minigrad.models.tokenizer import Tokenizer


class Stream:
    """Passes on each token's text as it is chosen. Part of a character waits for the rest."""

    def __init__(
        self,
        tokenizer: Tokenizer,
        sampler: Sampler,
        hidden: Sequence[int],
        target: bool | Callable[[str], object],
    ) -> None:
        self.tokenizer, self.sampler, self.hidden, self.target = tokenizer, sampler, hidden, target
        self.decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")

    def choose(self, scores: Array) -> Array:
        """Choose the next token, and pass its text on."""
        tokens = self.sampler(scores)
        if tokens[0] not in self.hidden:
            self.send(self.decoder.decode(self.tokenizer.piece(tokens[0])))
        return tokens

    def close(self) -> None:
        """Pass on whatever is still waiting, and end a printed line."""
        self.send(self.decoder.decode(b"", final=True) + ("" if callable(self.target) else "\n"))

    def send(self, text: str) -> None:
        """Print some text, or call the target with it."""
        if not callable(self.target):
            print(text, end="", flush=True)
        elif text:
            self.target(text)
