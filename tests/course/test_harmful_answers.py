"""Answers that are right on ordinary numbers, but would harm training, are refused and told why."""

import numpy as np
import pytest

import minigrad as mg
from minigrad import nn
from minigrad.course import catalog
from minigrad.course.verdict import judge
from minigrad.graph import Constant, Node
from minigrad.ops import equal, matmul, reductions
from minigrad.ops.activations import LogSoftmax


def loss_from(clean):
    def answer(self, logits, target):
        return -(target * clean(LogSoftmax(self.axis).forward(logits))).sum(self.axis)

    return answer


def softmax_in_float64_only(self, x):
    top = x.max(self.axis, keepdims=True)
    weights = np.exp(x - np.where(np.abs(top) > 500, top, 0))
    return weights / weights.sum(self.axis, keepdims=True)


def nearly_largest(self, grad, x):
    winners = mg.max(x, self.axis, keepdims=True) - x < 1e-6
    fractions = winners / mg.sum(winners, self.axis, keepdims=True)
    return (reductions.spread(grad, x, self.axis, self.keepdims) * fractions,)


def largest_by_ratio(self, grad, x):
    winners = equal(x / mg.max(x, self.axis, keepdims=True), 1)
    fractions = winners / mg.sum(winners, self.axis, keepdims=True)
    return (reductions.spread(grad, x, self.axis, self.keepdims) * fractions,)


def masks_after_exp(queries, keys, allowed):
    scores = matmul(queries, keys, transpose_b=True) / np.sqrt(keys.shape[-1])
    weights = mg.exp(scores - mg.max(scores, -1, keepdims=True)) * allowed
    return weights / mg.sum(weights, -1, keepdims=True)


def moments_by_deviation(x, axes):
    return mg.mean(x, axes, keepdims=True), mg.sqrt(mg.var(x, axes, keepdims=True)) ** 2


def statistics_by_squares(data):
    axes = (0, *range(2, data.ndim))
    deviation = np.sqrt((data**2).mean(axes) - data.mean(axes) ** 2)
    return data.mean(axes), np.where(deviation > 0, deviation, 1)


def layer_norm_by_squares(x, scale, shift, eps):
    centre = mg.mean(x, -1, keepdims=True)
    variance = mg.mean(x * x, -1, keepdims=True) - centre**2
    return (x - centre) / mg.sqrt(variance + eps) * scale + shift


def descends_past_nan(weight, direction, lr):
    weight -= lr * np.nan_to_num(direction)


def descends_a_copy(weight, direction, lr):
    flat = weight.reshape(-1)
    flat -= lr * direction.reshape(-1)


def saves_as_float32(self):
    return {name: node.data.astype(np.float32) for name, node in self.named_state().items()}


def block_with_one_activation(self, x):
    branch = self.bn2(self.conv2(self.act1(self.bn1(self.conv1(x)))))
    return self.act1(branch + self.downsample(x))


def network_ending_in(last):
    def answer(channels, size, classes):
        features = [nn.Conv2d(channels, 2, 3), nn.ReLU(), nn.Flatten()]
        return nn.Sequential(*features, nn.Linear(None, classes), last())

    return answer


def depends_within_the_order(order, sources):
    found = []
    for node in order:
        if node in sources or not set(found).isdisjoint(node.inputs):
            found.append(node)
    return found


def tiles_in_the_type_of_fill(maps, gap, fill):
    rows, columns, height, width = maps.shape
    down, across = height + gap, width + gap
    picture = np.full((rows * down - gap, columns * across - gap), fill)
    for row, column in np.ndindex(rows, columns):
        picture[row * down :, column * across :][:height, :width] = maps[row, column]
    return picture


def wraps_only_numbers(self, *inputs):
    return Node(self, [Constant(each) if np.isscalar(each) else each for each in inputs])


HARMFUL = [
    ("call_op", wraps_only_numbers, "an array"),
    ("depending_on", depends_within_the_order, "left out of `order`"),
    ("tile", tiles_in_the_type_of_fill, "dtype"),
    ("tanh_backward", lambda s, g, x: (g * 4 / (mg.exp(x) + mg.exp(-x)) ** 2,), "overflows"),
    ("max_backward", nearly_largest, "tiny"),
    ("max_backward", largest_by_ratio, "not for 0"),
    ("relu_backward", lambda s, g, x: (g * (x > 1e-8),), "tiny"),
    ("sigmoid_forward", lambda s, x: 1 / (1 + np.exp(-x.clip(-500, 500))), "overflows"),
    ("softmax_forward", softmax_in_float64_only, "very large"),
    ("cross_entropy_forward", loss_from(np.nan_to_num), "NaN"),
    ("cross_entropy_forward", loss_from(lambda p: np.where(np.isfinite(p), p, 0)), "NaN"),
    ("cross_entropy_forward", loss_from(lambda p: np.where(np.isinf(p), 0, p)), "infinite"),
    ("cross_entropy_forward", loss_from(lambda p: p.clip(-100)), "extreme"),
    ("state_dict", saves_as_float32, "type"),
    ("descend", descends_past_nan, "NaN"),
    ("descend", descends_a_copy, "in memory"),
    ("channel_statistics", statistics_by_squares, "float32"),
    ("avg_pool", lambda s, images: np.nanmean(s.windows(images, 0), (2, 3)), "NaN"),
    ("moments", moments_by_deviation, "gradient"),
    ("normalize", lambda x, c, v, eps: (x - c) / mg.stop_gradient(mg.sqrt(v + eps)), "gradient"),
    ("residual_block", block_with_one_activation, "own place"),
    ("attention_weights", masks_after_exp, "huge"),
    ("layer_norm", layer_norm_by_squares, "float32"),
    ("my_network", network_ending_in(nn.Sigmoid), "activation"),
    ("my_network", network_ending_in(nn.Tanh), "activation"),
    ("my_network", network_ending_in(nn.Dropout), "dropout"),
]


@pytest.mark.parametrize(("id", "answer", "reason"), HARMFUL)
def test_a_harmful_answer_is_refused(id, answer, reason):
    verdict = judge(catalog.find(id), answer)
    assert verdict.status == "wrong"
    assert reason in verdict.diagnosis, verdict.failure.problem
