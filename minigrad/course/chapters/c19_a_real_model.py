"""The exercises that run a published chat model."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from minigrad import nn
from minigrad.course.chapters.c16_attention import (
    batch,
    compare_on_sequences,
    wavy,
    with_fixed_weights,
)
from minigrad.course.checks.copies import copy_of
from minigrad.course.checks.gradient_rules import compare_backward
from minigrad.course.checks.numerics import float32
from minigrad.course.checks.trial import Trial
from minigrad.course.exercises import Chapter
from minigrad.course.small_llama import small_llama
from minigrad.graph import Array, Node, Variable, constant
from minigrad.models import Chat, LanguageModel, Tokenizer, Transformer
from minigrad.models.decoding import write_tokens
from minigrad.models.llama import GatedMLP, GroupedAttention, rotate
from minigrad.nn.attention import attention_weights, causal_mask, join_heads, sizes, split_heads
from minigrad.nn.kv_cache import cached_attention
from minigrad.nn.rms_norm import rms_norm
from minigrad.ops import concatenate, mean, sigmoid, sqrt, stack, var

chapter = Chapter(
    "19_a_real_model",
    "A real model",
    imports="""import time
import numpy as np
import minigrad as mg
from minigrad.graph import constant
from minigrad.models.decoding import CachedReader
from minigrad.models.llama import rotate
from minigrad.nn.attention import attention_weights, join_heads, sizes, split_heads
from minigrad.ops import concatenate, cos, mean, sigmoid, sin, sqrt, stack
from minigrad.show.widgets.text_explorer import TextExplorer""",
)


def run_a_llama() -> object:
    return small_llama()(np.array([[1, 2]]))


def chat_once() -> object:
    return Chat(small_llama(), count=2).say("Hi")


@chapter.exercise(
    "rms_norm",
    rms_norm,
    kind="builder",
    minutes=5,
    hints=[
        "Nothing is subtracted. Only the size of each vector changes.",
        "Take the mean of `x * x` along axis -1, with `keepdims=True`.",
        "Add `eps` to that mean, divide `x` by the square root, and multiply by `scale`.",
    ],
    use=run_a_llama,
)
def normalising(trial: Trial) -> None:
    """Each vector is divided by its own size, even one that is all zeros."""
    cases = [(np.array([[1.0, 7.0], [2.0, 2.0]]), 0.0), (np.array([[1.0, 7.0]]), 75.0)]
    for value, eps in [*cases, (trial.rng.normal(size=(3, 4, 5)), 0.1), (float32([[0, 0]]), 1e-5)]:
        scale = Variable("scale", value.shape[-1:])
        feeds: dict[Node, Array] = {scale: np.arange(1, value.shape[-1] + 1, dtype=value.dtype)}
        args = (batch("x", value, feeds), scale, eps)
        graphs = trial.call(*args), rms_norm(*args)
        trial.compare_graphs(*graphs, feeds)
    compare_backward(trial, *graphs, feeds)


@normalising.mistake("`var` subtracts the mean first. Use the mean of the squares themselves.")
def uses_the_variance(x: Node, scale: Node, eps: float) -> Node:
    return x / sqrt(var(x, -1, True) + eps) * scale


@normalising.mistake("`eps` is added to the mean of the squares, inside the square root.")
def eps_outside(x: Node, scale: Node, eps: float) -> Node:
    return x / (sqrt(mean(x * x, -1, True)) + eps) * scale


@normalising.mistake("without `keepdims=True`, the sizes line up with the wrong axis.")
def drops_the_axis(x: Node, scale: Node, eps: float) -> Node:
    return x / sqrt(mean(x * x, -1) + eps) * scale


@chapter.exercise(
    "gated_mlp",
    GatedMLP.forward,
    kind="builder",
    minutes=5,
    hints=[
        "Both `self.gate` and `self.up` are applied to `x` itself, side by side.",
        "With g for the gate's result, SiLU is `g * sigmoid(g)`.",
        "Multiply the SiLU of the gate's result by `self.up(x)`, and give that to `self.down`.",
    ],
    use=run_a_llama,
)
def gating(trial: Trial) -> None:
    """The gate goes through SiLU and scales the other branch, for huge inputs too."""
    layer = filled(GatedMLP(4, 3))
    compare_on_sequences(trial, layer)
    feeds: dict[Node, Array] = {}
    args = (layer, batch("x", 1000 * wavy(1, 3, 4), feeds))
    graphs = trial.call(*args), trial.reference(*args)
    with trial.diagnosing("it works for small numbers, but `exp` overflows. Use `sigmoid`."):
        trial.compare_graphs(*graphs, feeds)
        compare_backward(trial, *graphs, feeds)


def filled(layer: Any) -> Any:
    """Give fixed weights to a layer that waits to see vectors of four features."""
    layer(Variable("x", (1, 1, 4)))
    return with_fixed_weights(layer)


@gating.mistake("the gate went through a plain sigmoid. SiLU multiplies that by the number itself.")
def plain_sigmoid(self: GatedMLP, x: Node) -> Node:
    return self.down(sigmoid(self.gate(x)) * self.up(x))


@gating.mistake("SiLU was applied to the result of `self.up`. It belongs on that of `self.gate`.")
def swaps_the_branches(self: GatedMLP, x: Node) -> Node:
    return self.down(self.up(x) * sigmoid(self.up(x)) * self.gate(x))


@chapter.exercise(
    "rotate",
    rotate,
    kind="builder",
    minutes=15,
    hints=[
        "The angles form a table of shape (length, d // 2): each position times each speed.",
        "(1, 0) turns into (cos, sin), and (0, 1) into (-sin, cos). The point (a, b) is a times "
        "the first plus b times the second.",
        "`x[..., :half]` holds every first coordinate, and `x[..., half:]` every second. Work out "
        "the new first and second coordinates, and `concatenate` them along the last axis.",
    ],
    use=run_a_llama,
)
def rotating(trial: Trial) -> None:
    """Each plane turns at its own speed, at any positions, and for batches of heads."""

    def check(value: Array, places: Sequence[int], rates: Sequence[float]) -> None:
        positions = Variable("positions", (len(places),))
        speeds = Variable("speeds", (len(rates),))
        feeds: dict[Node, Array] = {positions: np.array(places), speeds: np.array(rates)}
        args = (batch("x", value, feeds), positions, speeds)
        trial.compare_graphs(trial.call(*args), rotate(*args), feeds)

    check(np.array([[[1.0, 2.0], [1.0, 2.0]]]), [0, 1], [np.pi / 2])
    check(np.tile([1.0, 2.0, 3.0, 4.0], (1, 3, 1)), [0, 1, 2], [np.pi / 2, np.pi])
    with trial.diagnosing("it works for the positions from 0 on. Use those that you are given."):
        check(np.array([[[1.0, 2.0]]]), [3], [np.pi / 2])
    with trial.diagnosing("it works for three axes, but there may be more. Index with `...`."):
        check(trial.rng.normal(size=(2, 3, 5, 8)), range(7, 12), [1, 0.3, 0.1, 0.03])


right_rotation = copy_of(rotate)


@rotating.mistake("the points turn clockwise. A quarter turn should take (1, 0) to (0, 1).")
def turns_clockwise(x: Node, positions: Node, speeds: Node) -> Node:
    return right_rotation(x, positions, -speeds)


@rotating.mistake("neighbouring features were paired. Feature i goes with feature i + d // 2.")
def pairs_neighbours(x: Node, positions: Node, speeds: Node) -> Node:
    order = np.arange(sizes(x)[-1]).reshape(-1, 2).T.ravel()
    return right_rotation(x[..., order], positions, speeds)[..., np.argsort(order)]


@rotating.mistake("the second coordinate was worked out from the new first one. Use the old one.")
def overwrites_the_first(x: Node, positions: Node, speeds: Node) -> Node:
    half = sizes(x)[-1] // 2
    first = right_rotation(x, positions, speeds)[..., :half]
    second = right_rotation(concatenate([first, x[..., half:]], -1), positions, speeds)[..., half:]
    return concatenate([first, second], -1)


@chapter.exercise(
    "grouped_attend",
    GroupedAttention.attend,
    kind="builder",
    minutes=15,
    hints=[
        "Split first, then rotate, since each head is turned by itself. The positions are "
        "`constant(np.arange(length))`.",
        "With 4 heads and 2 of keys, `keys[:, np.array([0, 0, 1, 1])]` gives each head its own.",
        "Split the three projections, and rotate the queries and the keys. Repeat the keys and "
        "the values by indexing. Then go on as in chapter 16, with `join_heads` at the end.",
    ],
    use=run_a_llama,
)
def attending(trial: Trial) -> None:
    """It is right for any grouping, batch and mask, and the weights pass through `maps`."""
    masks = [causal_mask(3), ~np.eye(3, dtype=bool), causal_mask(3)]
    for (heads, key_heads), allowed in zip([(2, 2), (3, 1), (6, 2)], masks, strict=True):
        layer = filled(GroupedAttention(4, heads, key_heads, nn.Buffer([1.0, 0.25])))
        for parameter in layer.parameters():
            parameter.data = parameter.data / 2  # so that no weight of the softmax is near 1
        compare_on_sequences(trial, layer, allowed)
    seen: list[tuple[int, ...]] = []
    layer.maps.register_forward_hook(lambda module, inputs, output: seen.append(output.shape))
    x = Variable("x", (1, 3, 4))
    trial.value(trial.call(layer, x, allowed), {x: wavy(1, 3, 4)})
    problem = "The weights should pass through `self.maps` once, as (N, heads, length, length)."
    trial.require(seen == [(1, 6, 3, 3)], problem)


def attend_with(
    self: GroupedAttention, x: Node, allowed: Array, turned: str, partners: Any
) -> Node:
    """Attend, rotating those of q, k and v that `turned` names."""
    positions = constant(np.arange(sizes(x)[0]))
    parts = {"q": split_heads(self.query(x), self.heads)}
    parts["k"] = split_heads(self.key(x), self.key_heads)[:, partners]
    parts["v"] = split_heads(self.value(x), self.key_heads)[:, partners]
    parts |= {name: rotate(parts[name], positions, self.speeds) for name in turned}
    weights = self.maps(attention_weights(parts["q"], parts["k"], allowed))
    return self.output(join_heads(weights @ parts["v"]))


def runs(self: GroupedAttention) -> Array:
    return np.arange(self.heads) * self.key_heads // self.heads


@attending.mistake("nothing was rotated, so the layer knows nothing of positions.")
def rotates_nothing(self: GroupedAttention, x: Node, allowed: Array) -> Node:
    return attend_with(self, x, allowed, "", runs(self))


@attending.mistake("the values were rotated too. Only the queries and the keys are.")
def rotates_the_values(self: GroupedAttention, x: Node, allowed: Array) -> Node:
    return attend_with(self, x, allowed, "qkv", runs(self))


@attending.mistake("the heads of keys were dealt out in turn, 0 1 0 1. They go in runs, 0 0 1 1.")
def deals_in_turn(self: GroupedAttention, x: Node, allowed: Array) -> Node:
    return attend_with(self, x, allowed, "qk", np.arange(self.heads) % self.key_heads)


@chapter.exercise(
    "layer_scores",
    LanguageModel.layer_scores,
    kind="builder",
    minutes=8,
    hints=[
        "`for block in self.blocks` gives the blocks in order.",
        "Each block needs the whole sequence. Only what you set aside is cut to `x[:, -1]`.",
        "After each block, put the scores for `x[:, -1]` in a list, and leave `x` as it is. "
        "Finish with `stack(..., axis=1)`.",
    ],
    use=lambda: small_llama().layer_scores(constant(np.array([[1, 2]]))),
)
def reading_layers(trial: Trial) -> None:
    """Each block's output is scored at the last position, and goes on unchanged to the next."""
    model = with_fixed_weights(Transformer(vocabulary=3, context=4, width=4, heads=1, depth=2))
    for value in [np.array([[2, 0]]), trial.rng.integers(3, size=(3, 4))]:
        feeds: dict[Node, Array] = {}
        args = (model, batch("tokens", value, feeds))
        trial.compare_graphs(trial.call(*args), trial.reference(*args), feeds)


def outputs_of(self: LanguageModel, tokens: Node) -> list[Node]:
    return [self.blocks[: n + 1](self.embed(tokens)) for n in range(len(self.blocks))]


@reading_layers.mistake("`self.head` expects vectors that have been through `self.norm`.")
def omits_the_norm(self: LanguageModel, tokens: Node) -> Node:
    return stack([self.head(x[:, -1]) for x in outputs_of(self, tokens)], 1)


@reading_layers.mistake("every block was given the embeddings. Each needs the last one's output.")
def restarts(self: LanguageModel, tokens: Node) -> Node:
    return stack([self.unembed(block(self.embed(tokens))[:, -1]) for block in self.blocks], 1)


@reading_layers.mistake("every position was scored. Take only the last.")
def scores_every_position(self: LanguageModel, tokens: Node) -> Node:
    return stack([self.unembed(x) for x in outputs_of(self, tokens)], 1)


@chapter.exercise(
    "cached_attention",
    cached_attention,
    kind="kernel",
    minutes=20,
    hints=[
        "Let `end` be `start` plus the number of new tokens. Write the rows from `start` to `end`, "
        "and then use only the rows up to `end`. `cache[..., a:b, :]` is a view of some rows.",
        "The scores have the shape (..., new, end). Row i belongs to the position `start + i`, so "
        "it may read the columns up to that. `.swapaxes(-1, -2)` transposes the last two axes.",
        "Store, multiply the queries by the stored keys, and divide by the root of d. Hide the "
        "future with `np.where` and `-np.inf`. Take a safe softmax, and average the stored values.",
    ],
    use=chat_once,
)
def caching(trial: Trial) -> None:
    """The caches and the result are right for one new token or many, with shared heads too."""

    def check(queries: Array, keys: Array, values: Array, room: int) -> None:
        """The queries are those of the last few of these keys and values."""
        start = keys.shape[-2] - queries.shape[-2]
        caches = np.full((2, 2, *keys.shape[:-2], room, keys.shape[-1]), np.nan, keys.dtype)
        caches[..., :start, :] = keys[..., :start, :], values[..., :start, :]
        theirs, ours = caches
        new = queries, keys[..., start:, :], values[..., start:, :]
        expected = cached_attention(*new, ours[0], ours[1], start)
        given = [array.copy() for array in new]
        result = trial.call(*given, *theirs, start, mutates=True)
        problem = "Your function changed `queries`, `keys` or `values`. Change only the caches."
        trial.require(all(map(np.array_equal, given, new)), problem)
        for name, actual, wanted in zip(["key_cache", "value_cache"], theirs, ours, strict=True):
            filled = np.s_[..., : keys.shape[-2], :]
            trial.compare(actual[filled], wanted[filled], f"The filled part of `{name}`")
        trial.compare(result, expected, tolerance=1e-5)

    keys, values = np.log([[1.0], [3.0], [4.0]]), np.array([[10.0], [20.0], [50.0]])
    check(np.ones((1, 1)), keys[:2], values[:2], room=2)
    check(np.ones((3, 1)), keys, values, room=3)
    check(np.ones((2, 1)), keys, values, room=3)
    drawn = trial.rng.normal(size=(3, 2, 4))
    check(drawn[0], drawn[1], drawn[2], room=2)
    with trial.diagnosing(
        "it works if the caches are full. Leave their unused rows out by slicing."
    ):
        check(np.ones((1, 1)), keys[:2], values[:2], room=4)
    with trial.diagnosing("it works for two axes, but there may be more in front. Use `...`."):
        shared = trial.rng.normal(size=(2, 2, 2, 1, 5, 4))
        check(trial.rng.normal(size=(2, 2, 3, 2, 4)), shared[0], shared[1], room=7)
    with trial.diagnosing(
        "it works for ordinary scores, but not for huge ones. Hide a key with -inf, and then "
        "subtract each row's largest score."
    ):
        check(float32([[1], [1]]), float32([[-1e12], [500]]), float32([[10], [20]]), room=2)


right_attention = copy_of(cached_attention)


@caching.mistake("the caches were not changed. Assign to their rows, as in `cache[..., a:b, :] =`.")
def writes_to_copies(queries: Array, keys: Array, values: Array, *stored: Any) -> Array:
    key_cache, value_cache, start = stored
    return right_attention(queries, keys, values, key_cache.copy(), value_cache.copy(), start)


def read_with(mask: Any, queries: Array, keys: Array, values: Array, *stored: Any) -> Array:
    """Attend to the caches under `mask(new, end)`."""
    right_attention(queries, keys, values, *stored)
    (new, d), end = queries.shape[-2:], stored[2] + queries.shape[-2]
    scores = queries @ stored[0][..., :end, :].swapaxes(-1, -2) / d**0.5
    scores = np.where(mask(new, end), scores, -np.inf)
    weights = np.exp(scores - scores.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True) @ stored[1][..., :end, :]


@caching.mistake("when several tokens come at once, the earlier ones must not read the later ones.")
def has_no_mask(*args: Any) -> Array:
    return read_with(lambda new, end: True, *args)


@caching.mistake("the mask treats the first new token as position 0. It is at position `start`.")
def masks_from_zero(*args: Any) -> Array:
    return read_with(lambda new, end: np.tri(new, end, dtype=bool), *args)


@caching.mistake("the scores were not divided by the square root of d.")
def unscaled(queries: Array, *others: Any) -> Array:
    return right_attention(queries * queries.shape[-1] ** 0.5, *others)


@caching.mistake("an operator such as `/=` changes the caller's array. `/` makes a new one.")
def scales_in_place(queries: Array, *others: Any) -> Array:
    result = right_attention(queries, *others)
    queries /= queries.shape[-1] ** 0.5
    return result


class Counting:
    """A model whose next token is one more than a row's latest, and which notes how it is used."""

    def __init__(self) -> None:
        self.text: list[Array] = []
        self.choices = 0

    def read(self, tokens: Array) -> Array:
        """Score 1 for the digit after each row's latest, and 0 for the others."""
        if np.ndim(tokens) != 2:
            raise ValueError(f"`read` takes the shape (N, length), not {np.shape(tokens)}.")
        self.text += list(np.array(tokens).T)
        return np.eye(10)[(self.text[-1] + 1) % 10]

    def choose(self, scores: Array) -> Array:
        """Take the token with the highest score."""
        self.choices += 1
        return scores.argmax(axis=-1)


@chapter.exercise(
    "write_tokens",
    write_tokens,
    kind="builder",
    minutes=15,
    hints=[
        "The first call of `read` gets the prompts. Each later one gets only the latest tokens, as "
        "a column of shape (N, 1).",
        "`np.isin(latest, stop)` tells which rows have finished, and `np.where` can keep their "
        "token in place of the one that was chosen.",
        "Choose the first tokens before the loop. While fewer than `count` are written and some "
        "row is unfinished, read the latest and choose again. Join them with `np.stack`.",
    ],
    use=chat_once,
)
def writing(trial: Trial) -> None:
    """Each token is read once and chosen once, and rows stop by themselves or all together."""

    def check(prompts: Any, count: int, stop: list[int]) -> None:
        theirs, ours = Counting(), Counting()
        expected = write_tokens(ours.read, ours.choose, np.array(prompts), count, stop)
        result = trial.call(theirs.read, theirs.choose, np.array(prompts), count, stop)
        trial.compare(result, expected)
        trial.require(np.asarray(result).dtype.kind in "iu", "Tokens must be integers.")
        given, due = ([int(column[0]) for column in each.text] for each in (theirs, ours))
        trial.compare(given, due, "The list of all that `read` was given for row 0")
        problem = f"`choose` should be called {ours.choices} times, not {theirs.choices}."
        trial.require(theirs.choices == ours.choices, problem)

    check([[1, 2]], 3, [])
    check([[1, 2]], 1, [])
    check([[1, 2]], 5, [4])
    check([[1, 2]], 5, [3])
    with trial.diagnosing("a stop token in the prompt ends nothing. Only a written one does."):
        check([[1, 2]], 3, [2])
    check([[0], [2]], 6, [3, 9])
    check([[0], [7], [2]], 4, [8, 4])


right_tokens = copy_of(write_tokens)


@writing.mistake("the prompts were returned too. Return only the new tokens.")
def keeps_the_prompts(read: Any, choose: Any, prompts: Array, count: int, stop: Any) -> Array:
    return np.hstack([prompts, right_tokens(read, choose, prompts, count, stop)])


@writing.mistake("`read` remembers. After the prompts, give it only the latest token of each row.")
def reads_everything_again(read: Any, choose: Any, prompts: Array, count: int, stop: Any) -> Array:
    pieces = []

    def reread(tokens: Array) -> Array:
        pieces.append(tokens)
        return read(np.hstack(pieces))

    return right_tokens(reread, choose, prompts, count, stop)


@writing.mistake("the last token was read too, which runs the whole model for nothing.")
def reads_once_more(read: Any, choose: Any, prompts: Array, count: int, stop: Any) -> Array:
    written = right_tokens(read, choose, prompts, count, stop)
    read(written[:, -1:])
    return written


@writing.mistake("it ends as soon as any row has finished. Wait for all of them.")
def stops_with_the_first(read: Any, choose: Any, prompts: Array, count: int, stop: Any) -> Array:
    written = [choose(read(prompts))]
    while len(written) < count and not np.isin(written[-1], stop).any():
        written.append(choose(read(written[-1][:, None])))
    return np.stack(written, axis=1)


def initials(messages: Sequence[Mapping[str, str]]) -> str:
    """Write a conversation briefly, with each role's first letter."""
    return "".join(f"{each['role'][0]}:{each['content']} " for each in messages) + "a:"


class Scripted(Chat):
    """A chat whose model always says "ok", and which keeps the text of each prompt."""

    def __init__(self, system: str | None, turns: str, room: int) -> None:
        model = Transformer(1, room + 2, width=1, heads=1, depth=0)
        model.tokenizer = Tokenizer([], chat_format=initials)
        super().__init__(model, system, count=2)
        roles = ["user", "assistant"] * len(turns)
        self.messages = [{"role": r, "content": c} for r, c in zip(roles, turns, strict=False)]
        self.prompts: list[str] = []

    def write(self, prompt: list[int]) -> list[int]:
        self.prompts.append(self.tokenizer.decode(prompt))
        if len(prompt) > self.room:
            raise OverflowError(
                f"The prompt has {len(prompt)} tokens, and the room is {self.room}."
            )
        return self.tokenizer.encode("ok")

    def __repr__(self) -> str:
        return "<a Chat with a token for each character, whose model always says 'ok'>"


@chapter.exercise(
    "chat_say",
    Chat.say,
    kind="builder",
    minutes=15,
    hints=[
        "Work on a list of your own, and change `self.messages` in the last lines.",
        "A question and its reply are two messages, so `earlier[2:]` forgets the oldest exchange.",
        "Encode the system's messages, the earlier ones and the question. While that is too long "
        "and there are earlier ones, drop two and encode again. Then write, decode and record.",
    ],
    use=chat_once,
)
def chatting(trial: Trial) -> None:
    """The model sees as much of the conversation as fits, and nothing is lost from the record."""

    def check(system: str | None, turns: str, room: int) -> None:
        theirs, ours = Scripted(system, turns, room), Scripted(system, turns, room)
        given = {"self.system": ours.system, "self.messages": [*ours.messages], "self.room": room}
        trial.given = {"self": theirs, **given, "text": "hi"}
        result, expected = trial.run(say_hi, theirs), say_hi(ours)
        trial.compare(theirs.prompts, ours.prompts, "The list of prompts given to `self.write`")
        trial.compare(result, expected)
        trial.compare(theirs.messages, ours.messages, "`self.messages`")
        trial.compare(theirs.system, ours.system, "`self.system`")

    for case in [(None, "", 50), (None, "AB", 50), ("S", "AB", 50)]:
        check(*case)
    for room in [27, 26, 23, 12]:
        check("S", "ABCD", room)
    with trial.diagnosing(
        "it works if the prompt can be made to fit. If it can't, `self.write` is still called and "
        "raises an error, and then `self.messages` must be as it was."
    ):
        check("S", "AB", 5)


def say_hi(chat: Chat) -> str:
    with suppress(OverflowError):
        return chat.say("hi")
    return "an error from `self.write`"


def reply_to(self: Chat, text: str, shown: list[dict[str, str]], step: int = 2) -> str:
    """Reply to `text` after the messages `shown`, forgetting `step` of them at a time."""
    question = [{"role": "user", "content": text}]
    while shown and len(self.tokenizer.encode_chat(self.system + shown + question)) > self.room:
        shown = shown[step:]
    prompt = self.tokenizer.encode_chat(self.system + shown + question)
    reply = self.tokenizer.decode(self.write(prompt))
    self.messages += [*question, {"role": "assistant", "content": reply}]
    return reply


@chatting.mistake("the model saw only the new message. It has no memory but what the prompt holds.")
def forgets_everything(self: Chat, text: str) -> str:
    return reply_to(self, text, [])


@chatting.mistake("one message was left out at a time. A question and its reply go together.")
def forgets_by_halves(self: Chat, text: str) -> str:
    return reply_to(self, text, self.messages, step=1)


@chatting.mistake("the reply was not recorded, so the model won't know what it has said.")
def records_only_the_question(self: Chat, text: str) -> str:
    reply = reply_to(self, text, self.messages)
    self.messages.pop()
    return reply
