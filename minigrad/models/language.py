"""`LanguageModel`: what all transformers that predict the next token have in common."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from minigrad import nn
from minigrad.graph import Array, Node, as_array
from minigrad.models.decoding import CachedReader, Rereader, write_tokens
from minigrad.models.sampling import Sampler
from minigrad.models.stream import Stream
from minigrad.models.tokenizer import Tokenizer
from minigrad.nn.attention import sizes
from minigrad.ops import stack
from minigrad.ops.losses import ClassesLast
from minigrad.replaceable import replaceable
from minigrad.shapes import Shape, ShapeError

# The classes that a cache is known to suit. Their subclasses may do anything, and don't count.
CACHEABLE: set[type] = {
    nn.Dropout, nn.Embedding, nn.GELU, nn.Identity, nn.LayerNorm, nn.Linear, nn.ReLU, nn.RMSNorm,
    nn.SelfAttention, nn.Sequential, nn.SiLU, nn.TransformerBlock,
}  # fmt: skip
Kind = TypeVar("Kind", bound=type)


def cacheable(kind: Kind) -> Kind:
    """Declare that a class of module mixes positions only in the attention of `nn.attention`."""
    CACHEABLE.add(kind)
    return kind


class LanguageModel(nn.Module):
    """Maps integer tokens of shape (N, length) to scores of shape (N, length, vocabulary).

    The scores at a position are for the token that follows it, and depend on no later token.
    A sequence may have any length up to `context`. A subclass makes the parts that are named here.
    """

    tokens: nn.Embedding
    blocks: nn.Sequential
    norm: nn.Module
    head: nn.Module
    context: int
    tokenizer: Tokenizer | None = None
    end_tokens: Sequence[int] = ()

    def forward(self, tokens: Node) -> Node:
        self.check_shape((tokens.shape[0] if tokens.shape else None, *sizes(tokens)))
        return ClassesLast()(self.unembed(self.blocks(self.embed(tokens))))

    def embed(self, tokens: Node) -> Node:
        """Return the vectors that enter the first block."""
        return self.tokens(tokens)

    def unembed(self, x: Node) -> Node:
        """Return the scores that the vectors `x` give to each token."""
        return self.head(self.norm(x))

    def check_shape(self, shape: Shape) -> None:
        """Refuse tokens that are not a batch of sequences, or don't fit in the context."""
        if len(shape) != 2 or not 0 < (shape[1] or 0) <= self.context:
            raise ShapeError(
                f"This {type(self).__name__} expects tokens of shape (batch, length), with a "
                f"length from 1 to its context of {self.context}, but got the shape {shape}."
            )

    @replaceable
    def layer_scores(self, tokens: Node) -> Node:
        """Return a node with the scores for the next token that each block's output would give.

        `tokens` is a node of shape (N, length). `self.embed(tokens)` enters the first of
        `self.blocks`, and each block feeds the next. Take the last position of each block's
        output, and pass it through `self.norm` and `self.head`, as the model does after its last
        block. The result has the shape (N, number of blocks, vocabulary).
        """
        x = self.embed(tokens)
        last_positions = []
        for block in self.blocks:
            x = block(x)
            last_positions.append(x[:, -1])
        return self.head(self.norm(stack(last_positions, axis=1)))

    def generate(
        self,
        prompts: Any,
        count: int,
        *,
        temperature: float | None = None,
        top_p: float = 1.0,
        top_k: int | None = None,
        stop: int | Sequence[int] | None = None,
        stream: bool | Callable[[str], object] = False,
        cache: bool | None = None,
        slide: bool = False,
    ) -> Array:
        """Continue each row of `prompts` by `count` tokens, and return those.

        It takes the likeliest token, unless given a `temperature`, `top_p` or `top_k` to draw with.
        It ends early once every row has written a `stop` token, by default one of `end_tokens`.
        A row that ends before the others repeats that token.

        `stream` prints the text as it comes, or hands it to a function. With `slide`, a text may
        outgrow the context, and its start is forgotten. A `cache` is kept whenever `can_cache()`.
        """
        if isinstance(prompts, str):
            raise TypeError("generate takes tokens. To continue a text, call complete(text).")
        prompts, choose = as_array(prompts), Sampler(temperature, top_p, top_k)
        stop = list(self.end_tokens) if stop is None else np.ravel(stop).tolist()
        self.check_shape(prompts[..., -self.context :].shape if slide else prompts.shape)
        if prompts.dtype.kind not in "iu":
            raise TypeError(f"Tokens are integers, but these prompts hold {prompts.dtype}.")
        if count <= 0:
            return prompts[:, :0].astype(int)
        room = self.context + 1 - prompts.shape[1]
        if count > room and not slide:
            raise ShapeError(
                f"After a prompt of {prompts.shape[1]} tokens, the context of {self.context} has "
                f"room to write {room}, not {count}. Ask for fewer, or pass slide=True to forget "
                "the start of the text."
            )
        keeps_cache = count <= room and (self.can_cache() if cache is None else cache)
        read = CachedReader(self) if keeps_cache else Rereader(self)
        if not stream:
            return write_tokens(read, choose, prompts, count, stop)
        if len(prompts) != 1:
            raise ValueError(f"Only one text can be streamed, but these are {len(prompts)}.")
        text = Stream(self.require_tokenizer(), choose, self.end_tokens, stream)
        written = write_tokens(read, text.choose, prompts, count, stop)
        text.close()
        return written

    def complete(self, text: str, count: int = 50, **settings: Any) -> str:
        """Return the text that the model writes after `text`. The settings are `generate`'s."""
        tokenizer = self.require_tokenizer()
        written = self.generate(np.array([tokenizer.encode(text)], int), count, **settings)
        return tokenizer.decode(token for token in written[0] if token not in self.end_tokens)

    def can_cache(self) -> bool:
        """Tell whether a cache is sure to change nothing but the speed.

        An unknown layer might mix positions, and a hook expects to see the whole text.
        """
        return all(
            type(module) in CACHEABLE
            and not (module._hooks and module._hooks.forward)
            and (not isinstance(module, nn.SelfAttention) or module.can_cache())
            for module in self.modules()
        )

    def require_tokenizer(self) -> Tokenizer:
        """Return the model's tokeniser, or say how to give it one."""
        if self.tokenizer is None:
            raise ValueError("This model knows only numbers. Assign a Tokenizer to its .tokenizer.")
        return self.tokenizer
