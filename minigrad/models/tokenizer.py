"""`Tokenizer`: from text to tokens and back, by byte-pair encoding."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import regex

from minigrad.files import PathLike
from minigrad.models.bpe import Pair, apply_merges, apply_merges_by_heap, learn_merges, single_bytes
from minigrad.models.chat_format import ChatFormat
from minigrad.models.tokenizer_file import GPT2_WORDS, read_tokenizer

LONG_WORD = 100  # bytes


class Tokenizer:
    """Cuts text into words, and each word into the pieces that its `merges` make.

    `pieces[token]` is the `bytes` that a token stands for. Unless they are given, they are the
    256 single bytes, then the result of each merge, then the `special` texts. Those are never
    cut or merged. Each of the `patterns` in turn cuts the text, and `prefix` starts every text.

    >>> tokenizer = Tokenizer.train("low lower lowest", vocabulary=258)
    >>> tokenizer.encode("slow")
    [115, 257]
    >>> tokenizer.split("slow")
    ['s', 'low']
    """

    def __init__(
        self,
        merges: Sequence[Pair],
        pieces: Sequence[bytes] | None = None,
        *,
        special: Iterable[str] = (),
        patterns: Sequence[str] = (GPT2_WORDS,),
        prefix: Sequence[int] = (),
        keeps_known_words: bool = False,
        chat_format: Callable[..., str] | None = None,
    ) -> None:
        self.special = sorted(special, key=len, reverse=True)  # so that the longest match wins
        if pieces is None:
            pieces = single_bytes(bytes(range(256))) + [left + right for left, right in merges]
            pieces += [text.encode() for text in self.special]
        self.pieces = list(pieces)
        self.tokens = {piece: token for token, piece in enumerate(self.pieces)}
        self.ranks = {(left, right): rank for rank, (left, right) in enumerate(merges)}
        self.patterns = [regex.compile(pattern) for pattern in patterns]
        self.prefix, self.keeps_known_words = list(prefix), keeps_known_words
        self.chat_format = chat_format

    @classmethod
    def train(cls, text: str, vocabulary: int, **settings: Any) -> Tokenizer:
        """Learn merges from a text until there are `vocabulary` tokens, besides special ones."""
        if vocabulary < 256:
            raise ValueError(f"A vocabulary starts with the 256 bytes, so {vocabulary} is too few.")
        words = Counter(word.encode() for word in cls([], **settings).words(text))
        return cls(learn_merges(dict(words), vocabulary - 256), **settings)

    @classmethod
    def load(cls, source: PathLike) -> Tokenizer:
        """Read the tokeniser of a model on the Hugging Face hub, or in a folder."""
        return cls(**read_tokenizer(source), chat_format=ChatFormat(source))

    def __len__(self) -> int:
        return len(self.pieces)

    def __repr__(self) -> str:
        return f"<Tokenizer of {len(self):,} tokens>"

    def words(self, text: str) -> Iterator[str]:
        """Cut a text into the words that no token crosses. A space goes with the word after it."""
        words = iter([text])
        for pattern in self.patterns:
            words = cut(pattern, words)
        return words

    def encode(self, text: str, *, prefix: bool = True) -> list[int]:
        """Return the tokens of a text. Some models want a `prefix`, a token that marks a start."""
        if not isinstance(text, str):
            raise TypeError(f"encode takes one str, not a {type(text).__name__}.")
        tokens = list(self.prefix) if prefix else []
        encode_word = functools.cache(self.encode_word)
        special = regex.compile("|".join(map(regex.escape, self.special)) or "(?!)")
        for part in cut(special, [text]):
            if part in self.special:
                tokens.append(self.tokens[part.encode()])
            else:
                for word in self.words(part):
                    tokens += encode_word(word)
        return tokens

    def encode_word(self, word: str) -> list[int]:
        """Return the tokens of one word. A byte that has no token is left out."""
        data = b"".join(byte for byte in single_bytes(word.encode()) if byte in self.tokens)
        if self.keeps_known_words and data in self.tokens:
            return [self.tokens[data]]
        merge = apply_merges if len(data) < LONG_WORD else apply_merges_by_heap
        return [self.tokens[piece] for piece in merge(data, self.ranks)]

    def decode(self, tokens: Iterable[int]) -> str:
        """Return the text of some tokens. Bytes that make no whole character come out as �."""
        return b"".join(map(self.piece, tokens)).decode(errors="replace")

    def split(self, text: str) -> list[str]:
        """Return the text of each of a text's tokens, to look at."""
        return [self.label(token) for token in self.encode(text)]

    def label(self, token: int) -> str:
        """Return one token's text, with any part of a character spelled out as bytes."""
        return self.piece(token).decode(errors="backslashreplace")

    def piece(self, token: int) -> bytes:
        """Return the bytes that a token stands for."""
        if getattr(token, "ndim", 0) or isinstance(token, list):
            raise TypeError("This takes one row of tokens. For the first of a batch, add [0].")
        if not 0 <= token < len(self):
            raise ValueError(f"There is no token {token}: they go from 0 to {len(self) - 1}.")
        return self.pieces[token]

    def format_chat(self, messages: Sequence[Mapping[str, str]]) -> str:
        """Write a conversation as the model was trained to read it, up to where its reply starts.

        Each message is a dict with a "role" ("system", "user" or "assistant") and a "content".
        """
        if self.chat_format is None:
            raise ValueError("This tokeniser has no chat format. Give it one as `chat_format`.")
        return self.chat_format(messages)

    def encode_chat(self, messages: Sequence[Mapping[str, str]]) -> list[int]:
        """Return the tokens of `format_chat(messages)`, which has any prefix in it already."""
        return self.encode(self.format_chat(messages), prefix=False)


def cut(pattern: regex.Pattern[str], texts: Iterable[str]) -> Iterator[str]:
    """Yield each match of a pattern, and each stretch of text between two matches."""
    for text in texts:
        end = 0
        for match in pattern.finditer(text):
            if match.start() > end:
                yield text[end : match.start()]
            yield match.group()
            end = match.end()
        if end < len(text):
            yield text[end:]
