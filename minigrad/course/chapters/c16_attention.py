"""The exercises that build a transformer."""

from __future__ import annotations

from typing import Any

import numpy as np

from minigrad import nn
from minigrad.course.checks.cases import counting
from minigrad.course.checks.gradient_rules import compare_backward
from minigrad.course.checks.numerics import float32
from minigrad.course.checks.trial import Trial
from minigrad.course.exercises import Chapter
from minigrad.graph import Array, Node, Variable
from minigrad.nn.attention import attention_weights, causal_mask, sizes, split_heads
from minigrad.ops import matmul, mean, reshape, softmax, sqrt, transpose, var, where

chapter = Chapter(
    "16_attention",
    "Attention",
    imports="""import numpy as np
import minigrad as mg
from minigrad import nn, optim
from minigrad.nn.attention import attention_weights, sizes, split_heads
from minigrad.ops import matmul, mean, reshape, softmax, sqrt, transpose, var, where""",
)


def embed_tokens(tokens: Node, table: Node, positions: Node) -> Node:
    """Return a node of shape (N, length, width): each token's vector plus its position's.

    All three arguments are nodes. `tokens` holds integers, in the shape (N, length), and
    `sizes(tokens)` is (length,). `table` has a row of `width` numbers for each possible token,
    and `positions` has one for each position: at least `length` rows, and perhaps more.
    """
    (length,) = sizes(tokens)
    return table[tokens] + positions[:length]


def layer_norm(x: Node, scale: Node, shift: Node, eps: float) -> Node:
    """Return the node `x` with each vector along its last axis normalised, scaled and shifted.

    Subtract the vector's mean, and divide by the square root of its variance plus `eps`, where
    the variance is the mean of the squared differences from the mean, as `var` computes it. Then
    multiply by `scale` and add `shift`, two nodes with one element for each feature.
    """
    centred = x - mean(x, -1, keepdims=True)
    return centred / sqrt(var(x, -1, keepdims=True) + eps) * scale + shift


def run_a_block() -> object:
    return nn.TransformerBlock(4, 2)(np.ones((1, 3, 4)))


def batch(name: str, value: Array, feeds: dict[Node, Array]) -> Node:
    """Return a variable for `value` whose first size is unknown, and enter it into `feeds`."""
    variable = Variable(name, (None, *value.shape[1:]))
    feeds[variable] = value
    return variable


def wavy(*shape: int) -> Array:
    """Return fixed numbers with no pattern that a wrong answer could profit from."""
    return np.sin(np.arange(np.prod(shape)) ** 2.0).reshape(shape)


def with_fixed_weights(layer: Any) -> Any:
    """Give a layer float64 weights that are the same for every seed, and unlike one another."""
    for number, parameter in enumerate(layer.astype(np.float64).parameters()):
        parameter.data = np.cos(number + 3 * wavy(*parameter.shape))
    return layer


def compare_on_sequences(trial: Trial, layer: Any, *masks: Array) -> None:
    """Check a method of `layer` on batches of three positions with four features each."""
    compare_on_batch(trial, layer, wavy(1, 3, 4), *masks)
    with trial.diagnosing(
        "it works for one sequence, but not for a batch. N is unknown, so write -1 for it, and "
        "keep its axis first."
    ):
        compare_on_batch(trial, layer, trial.rng.normal(size=(5, 3, 4)), *masks)


def compare_on_batch(trial: Trial, layer: Any, value: Array, *masks: Array) -> None:
    feeds: dict[Node, Array] = {}
    args = (layer, batch("x", value, feeds), *masks)
    result = trial.call(*args)
    trial.given["its weights"] = "arbitrary"
    trial.compare_graphs(result, trial.reference(*args), feeds)


@chapter.exercise(
    "embed_tokens",
    embed_tokens,
    kind="study",
    minutes=8,
    hints=[
        "A node can be indexed as an array can, and the index may be a node of integers.",
        "Indexing the table by all of the tokens at once gives the shape (N, length, width).",
        "Add the first `length` rows of `positions` to `table[tokens]`. Broadcasting repeats them "
        "for each sequence of the batch.",
    ],
)
def embedding(trial: Trial) -> None:
    """Each token gets its own row and its position's, in sequences of any length that fits."""
    table, positions = Variable("table", (4, 2)), Variable("positions", (3, 2))
    rows = {table: np.arange(8.0).reshape(4, 2), positions: 100 * np.arange(1.0, 7).reshape(3, 2)}

    def check(value: Array) -> None:
        feeds: dict[Node, Array] = dict(rows.items())
        args = (batch("tokens", value, feeds), table, positions)
        trial.compare_graphs(trial.call(*args), embed_tokens(*args), feeds)

    check(np.array([[2, 0, 2]]))
    check(trial.rng.integers(3, size=(5, 3)))
    with trial.diagnosing(
        "it works for a sequence as long as `positions`. A shorter one takes only the first rows."
    ):
        check(np.array([[3, 1]]))


@embedding.mistake("the positions were left out, so a token looks the same wherever it stands.")
def omits_positions(tokens: Node, table: Node, positions: Node) -> Node:
    return table[tokens]


@embedding.mistake(
    "`positions` was indexed by the tokens. Position 0 gets row 0, whatever is there."
)
def looks_positions_up(tokens: Node, table: Node, positions: Node) -> Node:
    return table[tokens] + positions[tokens]


@embedding.mistake("a sequence may be shorter than `positions`. Take only the rows that it needs.")
def adds_every_position(tokens: Node, table: Node, positions: Node) -> Node:
    return table[tokens] + positions


@embedding.mistake("one row of `positions` was picked. You need a slice: the first `length` rows.")
def one_position(tokens: Node, table: Node, positions: Node) -> Node:
    return table[tokens] + positions[sizes(tokens)[0]]


@embedding.mistake("`sizes(tokens)` is a tuple of one number. Take the number out of it.")
def slices_by_a_tuple(tokens: Node, table: Node, positions: Node) -> Node:
    return table[tokens] + positions[: sizes(tokens)]


@chapter.exercise(
    "causal_mask",
    causal_mask,
    kind="builder",
    minutes=5,
    hints=[
        "Write it out for three positions. Row 0 has one True, and row 2 has three.",
        "Entry [i, j] is a comparison of i with j. Broadcasting can make all of them at once.",
        "Compare `np.arange(length)` as a column with the same as a row.",
    ],
    use=run_a_block,
)
def masking(trial: Trial) -> None:
    """Each position may read itself and the past, and nothing else."""
    for length in [3, 1, int(trial.rng.integers(4, 12))]:
        mask = trial.call(length)
        trial.compare(mask, causal_mask(length))
        with trial.diagnosing(
            "the pattern is right, but it is made of numbers. The mask should be of True and False."
        ):
            trial.require(mask.dtype == bool, f"The mask holds {mask.dtype}, not booleans.")


@masking.mistake("this hides the past. The row is the position that reads.")
def hides_the_past(length: int) -> Array:
    return np.tri(length, dtype=bool).T


@masking.mistake("a position may read itself. Otherwise the first would have nothing to read.")
def hides_the_present(length: int) -> Array:
    return np.tri(length, k=-1, dtype=bool)


@masking.mistake("True marks what may be read, not what is hidden.")
def marks_the_hidden(length: int) -> Array:
    return ~np.tri(length, dtype=bool)


@chapter.exercise(
    "attention_weights",
    attention_weights,
    kind="builder",
    minutes=15,
    hints=[
        "One matrix product gives every score. `.T` would reverse the batch's axes too, so use "
        "`matmul` with `transpose_b=True`.",
        "Which score does the softmax turn into a weight of exactly 0?",
        "Divide the product by `np.sqrt(d)`. Use `where` to put `-np.inf` in place of each score "
        "that isn't allowed, and take the softmax along the last axis.",
    ],
    use=run_a_block,
)
def weighing(trial: Trial) -> None:
    """The weights are right with and without a mask, for batches of heads, and for huge scores."""

    def check(q: Array, k: Array, allowed: Array) -> tuple[Node, Node, dict[Node, Array]]:
        feeds: dict[Node, Array] = {}
        args = (batch("queries", q, feeds), batch("keys", k, feeds), allowed)
        graphs = trial.call(*args), attention_weights(*args)
        trial.compare_graphs(*graphs, feeds)
        return *graphs, feeds

    queries, keys = np.array([[[2.0, 0, 0, 0], [0, 1, 0, 0]]]), np.eye(3, 4)[None]
    every, some = np.full((2, 3), True), np.array([[True, False, True], [False, True, True]])
    check(queries, keys, every)
    check(trial.rng.normal(size=(1, 2, 9)), trial.rng.normal(size=(1, 3, 9)), every)
    with trial.diagnosing(
        "it works while every key may be read. A hidden key needs a weight of exactly 0, and the "
        "others must still sum to 1."
    ):
        check(queries, keys, some)
    with trial.diagnosing(
        "it works for three axes, but there may be more in front. Count the axes from the end."
    ):
        drawn = trial.rng.normal(size=(2, 3, 2, 4, 5))
        check(drawn[0], drawn[1], causal_mask(4))
    with trial.diagnosing(
        "it works for ordinary scores, but not for huge ones. Hide a key with -inf, which no score "
        "can lose to, and leave the exponentials to `softmax`."
    ):
        check(np.full((1, 2, 4), -1e6), keys, some)
        huge = check(float32([[[0, 2000, 0, 0], [0, 2000, 0, 0]]]), float32(keys), some)
    with trial.diagnosing(
        "the weights are right, but the gradient isn't. Arithmetic on -inf gives NaN on the way "
        "back, so put it in last, just before the softmax."
    ):
        compare_backward(trial, *huge)


def scores_of(queries: Node, keys: Node) -> Node:
    return matmul(queries, keys, transpose_b=True) / np.sqrt(sizes(keys)[-1])


@weighing.mistake("the scores were not divided by the square root of d.")
def unscaled(queries: Node, keys: Node, allowed: Array) -> Node:
    return softmax(where(allowed, matmul(queries, keys, transpose_b=True), -np.inf))


@weighing.mistake("masking after the softmax leaves weights that don't sum to 1. Mask the scores.")
def masks_afterwards(queries: Node, keys: Node, allowed: Array) -> Node:
    return softmax(scores_of(queries, keys)) * allowed


@weighing.mistake("a score of 0 still gets a weight, since exp(0) is 1. Which score gets none?")
def masks_with_zero(queries: Node, keys: Node, allowed: Array) -> Node:
    return softmax(scores_of(queries, keys) * allowed)


@weighing.mistake("the softmax ran over the queries. Each query's weights must sum to 1.")
def normalises_columns(queries: Node, keys: Node, allowed: Array) -> Node:
    return softmax(where(allowed, scores_of(queries, keys), -np.inf), -2)


@weighing.mistake("`allowed` had no effect. A key that may not be read gets a weight of 0.")
def ignores_the_mask(queries: Node, keys: Node, allowed: Array) -> Node:
    return softmax(scores_of(queries, keys))


@weighing.mistake("the mask was read the wrong way round. True marks a key that may be read.")
def inverts_the_mask(queries: Node, keys: Node, allowed: Array) -> Node:
    return softmax(where(allowed, -np.inf, scores_of(queries, keys)))


@weighing.mistake("the scores were divided by d. Divide by its square root.")
def divides_by_d(queries: Node, keys: Node, allowed: Array) -> Node:
    return softmax(where(allowed, scores_of(queries, keys) / np.sqrt(sizes(keys)[-1]), -np.inf))


@weighing.mistake("these are the masked scores. The weights are their softmax.")
def returns_the_scores(queries: Node, keys: Node, allowed: Array) -> Node:
    return where(allowed, scores_of(queries, keys), -np.inf)


@weighing.mistake(
    "`.T` reverses all the axes, the batch's too. `matmul` has a flag that swaps just the last two."
)
def reverses_every_axis(queries: Node, keys: Node, allowed: Array) -> Node:
    return softmax(where(allowed, queries @ keys.T / np.sqrt(sizes(keys)[-1]), -np.inf))


@weighing.mistake(
    "a hidden key was read, because the other scores were lower still than the number that hides "
    "it. Only -inf loses to every score."
)
def masks_weakly(queries: Node, keys: Node, allowed: Array) -> Node:
    return softmax(where(allowed, scores_of(queries, keys), -1e4))


@chapter.exercise(
    "split_heads",
    split_heads,
    kind="builder",
    minutes=10,
    hints=[
        "A reshape keeps the elements in order, so it can cut an axis in two but can't move one.",
        "First cut the last axis into (heads, width // heads). Write -1 for N.",
        "Reshape to (-1, length, heads, width // heads), then transpose to swap the middle axes.",
    ],
    use=run_a_block,
)
def splitting(trial: Trial) -> None:
    """Each head gets its own run of features from every position, at any batch size."""
    cases = [(counting(1, 3, 4), 2), (counting(2, 3, 4), 1), (counting(1, 2, 6), 2)]
    for value, heads in [*cases, (trial.rng.normal(size=(3, 5, 6)), 3)]:
        feeds: dict[Node, Array] = {}
        x = batch("x", value, feeds)
        trial.compare_graphs(trial.call(x, heads), split_heads(x, heads), feeds)


@splitting.mistake("a reshape alone mixes up the positions. Cut the last axis, then transpose.")
def only_reshapes(x: Node, heads: int) -> Node:
    length, width = sizes(x)
    return reshape(x, (-1, heads, length, width // heads))


@splitting.mistake("the features were dealt out in turn. A head takes a run of neighbours.")
def deals_features(x: Node, heads: int) -> Node:
    return transpose(reshape(x, (-1, sizes(x)[0], sizes(x)[1] // heads, heads)), (0, 3, 1, 2))


@splitting.mistake("the heads must come before the positions. Swap those two axes.")
def leaves_heads_inside(x: Node, heads: int) -> Node:
    return reshape(x, (-1, sizes(x)[0], heads, sizes(x)[1] // heads))


@splitting.mistake("the heads come before the batch. The batch axis stays first.")
def heads_first(x: Node, heads: int) -> Node:
    return transpose(leaves_heads_inside(x, heads), (2, 0, 1, 3))


@splitting.mistake("`/` gives a float, and a size must be an integer. Use `//`.")
def divides_exactly(x: Node, heads: int) -> Node:
    return reshape(x, (-1, sizes(x)[0], heads, sizes(x)[1] / heads))  # type: ignore[arg-type]


BYPASSES_MAPS = (
    "the output is right, but the values must be averaged by what `self.maps(weights)` returns. "
    "That is how the weights can be looked at."
)


@chapter.exercise(
    "attend",
    nn.SelfAttention.attend,
    kind="builder",
    minutes=20,
    hints=[
        "Write down the shape after each step. The weights are (N, heads, length, length), and "
        "the values (N, heads, length, width // heads).",
        "`weights @ values` is the averaging. To undo the split, undo its steps in reverse order.",
        "Split `self.query(x)`, `self.key(x)` and `self.value(x)`. Multiply `self.maps(weights)` "
        "by the values. Swap the middle axes back, reshape to (-1, length, width), and apply "
        "`self.output`.",
    ],
    use=run_a_block,
)
def attending(trial: Trial) -> None:
    """The output is right for any batch, heads and mask, and the weights pass through `maps`."""
    for heads, allowed in [(2, causal_mask(3)), (4, ~np.eye(3, dtype=bool))]:
        layer = with_fixed_weights(nn.SelfAttention(4, heads))
        compare_on_sequences(trial, layer, allowed)
    seen: list[tuple[int, ...]] = []
    layer.maps.register_forward_hook(lambda module, inputs, output: seen.append(output.shape))
    x = Variable("x", (1, 3, 4))
    trial.value(trial.call(layer, x, allowed), {x: wavy(1, 3, 4)})
    problem = "The weights of all the heads should pass through `self.maps`, once."
    with trial.diagnosing(BYPASSES_MAPS):
        trial.require(seen == [(1, 4, 3, 3)], problem)


def read_by_heads(self: nn.SelfAttention, inputs: list[Node], allowed: Array) -> Node:
    q, k, v = (split_heads(each, self.heads) for each in inputs)
    return self.maps(attention_weights(q, k, allowed)) @ v


def projected(self: nn.SelfAttention, x: Node) -> list[Node]:
    return [self.query(x), self.key(x), self.value(x)]


def side_by_side(read: Node, x: Node) -> Node:
    return reshape(transpose(read, (0, 2, 1, 3)), (-1, *sizes(x)))


@attending.mistake("a reshape alone mixes up the positions. Swap the heads' axis back first.")
def merges_by_reshaping(self: nn.SelfAttention, x: Node, allowed: Array) -> Node:
    return self.output(reshape(read_by_heads(self, projected(self, x), allowed), (-1, *sizes(x))))


@attending.mistake("the heads' results were never mixed. Finish with `self.output`.")
def omits_the_output(self: nn.SelfAttention, x: Node, allowed: Array) -> Node:
    return side_by_side(read_by_heads(self, projected(self, x), allowed), x)


@attending.mistake(BYPASSES_MAPS)
def bypasses_maps(self: nn.SelfAttention, x: Node, allowed: Array) -> Node:
    q, k, v = (split_heads(each, self.heads) for each in projected(self, x))
    return self.output(side_by_side(attention_weights(q, k, allowed) @ v, x))


@attending.mistake("the queries and the keys have changed places.")
def swaps_queries_and_keys(self: nn.SelfAttention, x: Node, allowed: Array) -> Node:
    q, k, v = projected(self, x)
    return self.output(side_by_side(read_by_heads(self, [k, q, v], allowed), x))


@attending.mistake("the weights averaged the keys. They should average the values.")
def averages_the_keys(self: nn.SelfAttention, x: Node, allowed: Array) -> Node:
    q, k, _ = projected(self, x)
    return self.output(side_by_side(read_by_heads(self, [q, k, k], allowed), x))


@chapter.exercise(
    "layer_norm",
    layer_norm,
    kind="study",
    minutes=8,
    hints=[
        "Each position of each sequence has its own mean and its own variance.",
        "Reduce along axis -1 with `keepdims=True`, so that the result broadcasts against `x`.",
        "Divide `x` less its mean by `sqrt(variance + eps)`. Multiply by `scale`; add `shift`.",
    ],
)
def normalising(trial: Trial) -> None:
    """Each vector is normalised by itself, even one that is constant or far from zero."""

    def check(value: Array, eps: float) -> tuple[Node, Node, dict[Node, Array]]:
        features = counting(value.shape[-1]).astype(value.dtype)
        scale, shift = Variable("scale", features.shape), Variable("shift", features.shape)
        feeds: dict[Node, Array] = {scale: features + 1, shift: 10 * features}
        args = (batch("x", value, feeds), scale, shift, eps)
        graphs = trial.call(*args), layer_norm(*args)
        trial.compare_graphs(*graphs, feeds)
        return *graphs, feeds

    check(np.array([[1.0, 3.0], [10.0, 50.0]]), 0.0)
    check(trial.rng.normal(size=(3, 5)), 0.0)
    with trial.diagnosing(
        "it works for two axes, but there may be more. The features are always on the last."
    ):
        check(trial.rng.normal(size=(3, 4, 5)), 0.0)
    with trial.diagnosing(
        "it works when `eps` is 0. Add the `eps` that you are given to the variance, inside the "
        "root."
    ):
        check(np.array([[1.0, 3.0]]), 3.0)
        constant = check(np.ones((1, 2)), 1e-4)
    with trial.diagnosing(
        "it works near 0, but in float32 the squares of large numbers lose their small "
        "differences. Subtract the mean before you square, as `var` does."
    ):
        check(float32([[10_000, 10_001]]), 0.0)
    with trial.diagnosing(
        "the values are right, but the gradient isn't for a constant vector. A square root has no "
        "slope at 0, so take one only after adding `eps`."
    ):
        compare_backward(trial, *constant)


def standardised(x: Node, eps: float, axis: int | None = -1) -> Node:
    return (x - mean(x, axis, True)) / sqrt(var(x, axis, True) + eps)


@normalising.mistake("the statistics were taken over the batch. Take them along the last axis.")
def over_the_batch(x: Node, scale: Node, shift: Node, eps: float) -> Node:
    return standardised(x, eps, 0) * scale + shift


@normalising.mistake("without `keepdims=True`, the statistics line up with the wrong axis.")
def drops_the_axis(x: Node, scale: Node, shift: Node, eps: float) -> Node:
    return (x - mean(x, -1)) / sqrt(var(x, -1) + eps) * scale + shift


@normalising.mistake("`eps` is added to the variance, inside the square root.")
def eps_outside(x: Node, scale: Node, shift: Node, eps: float) -> Node:
    return (x - mean(x, -1, True)) / (sqrt(var(x, -1, True)) + eps) * scale + shift


@normalising.mistake("you divided by the variance. The deviation is its square root.")
def divides_by_variance(x: Node, scale: Node, shift: Node, eps: float) -> Node:
    return (x - mean(x, -1, True)) / (var(x, -1, True) + eps) * scale + shift


@normalising.mistake("the statistics were taken over the whole array. Each vector has its own.")
def over_everything(x: Node, scale: Node, shift: Node, eps: float) -> Node:
    return standardised(x, eps, None) * scale + shift


@normalising.mistake("`shift` was added before the scaling. Add it last.")
def shifts_first(x: Node, scale: Node, shift: Node, eps: float) -> Node:
    return (standardised(x, eps) + shift) * scale


@normalising.mistake("the vectors are normalised, but not yet scaled and shifted.")
def never_scales(x: Node, scale: Node, shift: Node, eps: float) -> Node:
    return standardised(x, eps)


@chapter.exercise(
    "transformer_block",
    nn.TransformerBlock.forward,
    kind="builder",
    minutes=6,
    hints=[
        "Each update is one line, and both have the same form.",
        "Only the layer sees the normalised copy. The sum uses `x` itself.",
        "Replace `x` with `x` plus the attention of its first norm. Return that `x` plus the "
        "`mlp` of its second norm.",
    ],
    use=run_a_block,
)
def block(trial: Trial) -> None:
    """Both updates are applied in turn, each with its own norm and its residual connection."""
    compare_on_sequences(trial, with_fixed_weights(nn.TransformerBlock(4, 2)))


@block.mistake("each layer's result replaced `x`. It should be added to `x`.")
def has_no_residuals(self: nn.TransformerBlock, x: Node) -> Node:
    return self.mlp(self.norm2(self.attention(self.norm1(x))))


@block.mistake("the result was added to the normalised copy. Add it to `x` as it was before.")
def adds_to_the_norm(self: nn.TransformerBlock, x: Node) -> Node:
    for norm, layer in [(self.norm1, self.attention), (self.norm2, self.mlp)]:
        x = norm(x) + layer(norm(x))
    return x


@block.mistake("the second update worked on the original `x`. It needs the result of the first.")
def updates_in_parallel(self: nn.TransformerBlock, x: Node) -> Node:
    return x + self.attention(self.norm1(x)) + self.mlp(self.norm2(x))


@block.mistake(
    "the norms come after the sums. Here each layer's input is normalised, and the sum is not."
)
def normalises_afterwards(self: nn.TransformerBlock, x: Node) -> Node:
    x = self.norm1(x + self.attention(x))
    return self.norm2(x + self.mlp(x))


@block.mistake(
    "the second update was added to the original `x`, so the first one is lost from the sum."
)
def adds_to_the_start(self: nn.TransformerBlock, x: Node) -> Node:
    return x + self.mlp(self.norm2(x + self.attention(self.norm1(x))))


@block.mistake("the second layer's result replaced `x`. It should be added, as the first one's is.")
def one_residual(self: nn.TransformerBlock, x: Node) -> Node:
    return self.mlp(self.norm2(x + self.attention(self.norm1(x))))
