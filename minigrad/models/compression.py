"""Making a trained model smaller: measuring it, quantising it, pruning it and distilling it."""

from __future__ import annotations

import copy
import math

import numpy as np

from minigrad import nn
from minigrad.graph import Array, Node, toposort
from minigrad.ops import cross_entropy, softmax, stop_gradient
from minigrad.replaceable import replaceable


@replaceable
def count_costs(output: Node) -> tuple[int, int]:
    """Return two integers: the multiplications that `output` takes, and the bytes of its weights.

    Count the multiplications in the nodes whose `.name` is "matmul" or "conv2d", and no others.
    Every shape is known. The left side of a "matmul" is not transposed, and the second input of a
    "conv2d" is its filters. The weights are the graph's `nn.Parameter` nodes, each counted once.
    """
    multiplications = size = 0
    for node in toposort([output]):
        if isinstance(node, nn.Parameter):
            size += node.data.nbytes
        elif node.op is not None and node.name == "matmul":
            terms = node.inputs[0].shape[-1:]  # type: ignore[index]
            multiplications += math.prod(node.shape + terms)  # type: ignore[arg-type, operator]
        elif node.op is not None and node.name == "conv2d":
            terms = node.inputs[1].shape[1:]  # type: ignore[index]
            multiplications += math.prod(node.shape + terms)  # type: ignore[arg-type, operator]
    return multiplications, size


@replaceable
def quantize(weight: Array, bits: int) -> tuple[Array, Array]:
    """Return an int8 array of levels, and the scales by which to multiply it to get `weight` back.

    Each output channel, `weight[n]`, has a scale of its own. `scales` has the axes of `weight`,
    with size 1 on all but the first. With 2 to 8 `bits`, the levels go from -L to L, where L is
    2 ** (bits - 1) - 1. A channel's largest size gets the level L or -L, and each element gets the
    level nearest to it. A channel of zeros has the scale 1.
    """
    top_level = 2 ** (bits - 1) - 1
    within_a_channel = tuple(range(1, weight.ndim))
    largest = np.abs(weight).max(axis=within_a_channel, keepdims=True)
    scales = np.where(largest > 0, largest / top_level, 1)
    levels = np.round(weight / scales)
    return levels.astype(np.int8), scales


@replaceable
def pruning_masks(weights: list[Array], fraction: float) -> list[Array]:
    """Return a boolean array shaped like each of `weights`: False for an element to be pruned.

    Prune `int(fraction * total)` elements, where `total` counts those of all the arrays. They are
    the ones nearest to 0, whichever arrays they are in. Among equal sizes, choose as you like.
    """
    sizes = np.concatenate([np.abs(weight).ravel() for weight in weights])
    keep = np.ones(len(sizes), dtype=bool)
    keep[np.argsort(sizes)[: int(fraction * len(sizes))]] = False
    masks, start = [], 0
    for weight in weights:
        masks.append(keep[start : start + weight.size].reshape(weight.shape))
        start += weight.size
    return masks


@replaceable
def remove_units(first: nn.Linear, second: nn.Linear, keep: int) -> tuple[nn.Linear, nn.Linear]:
    """Return two new `nn.Linear` layers, like these but with only `keep` units between them.

    `second` reads the outputs of `first`, through a ReLU, and both have biases. A unit's
    importance is the length of its incoming weights times the length of its outgoing weights.
    Keep the most important units, in any order. Leave the given layers as they are.
    """
    incoming, outgoing = first.weight.data, second.weight.data
    importance = np.linalg.norm(incoming, axis=1) * np.linalg.norm(outgoing, axis=0)
    kept = np.argsort(-importance)[:keep]
    new_first, new_second = nn.Linear(incoming.shape[1], keep), nn.Linear(keep, len(outgoing))
    new_first.weight.data = incoming[kept]
    new_first.bias.data = first.bias.data[kept]  # type: ignore[union-attr]
    new_second.weight.data = outgoing[:, kept]
    new_second.bias.data = second.bias.data  # type: ignore[union-attr]
    return new_first, new_second


@replaceable
def distillation_loss(student: Node, teacher: Node, temperature: float) -> Node:
    """Return the node for one number: how badly the scores `student` imitate the scores `teacher`.

    Both are nodes of shape (N, classes). Divide each by `temperature`. The teacher's softmax is
    then the target of the student's mean cross-entropy. Scale that loss so that, at high
    temperatures, its gradient doesn't shrink as the temperature grows. No gradient may reach
    `teacher`.
    """
    targets = stop_gradient(softmax(teacher / temperature))
    return temperature**2 * cross_entropy(student / temperature, targets)


def quantized(model: nn.Module, bits: int = 8) -> nn.Module:
    """Return a copy of a model whose weights are rounded to levels, and still held as floats.

    It shows what quantising does to the results. To save space, store what `quantize` returns.
    """
    if not 2 <= bits <= 8:
        raise ValueError(f"Weights can be quantised to between 2 and 8 bits, not {bits}.")
    model = copy.deepcopy(model)
    for weight in weights_of(model):
        levels, scales = quantize(weight.data, bits)
        weight.data = levels * scales
    return model


def pruned(model: nn.Module, fraction: float) -> nn.Module:
    """Return a copy of a model in which this fraction of the weights, the smallest, are 0."""
    if not 0 <= fraction <= 1:
        raise ValueError(f"The fraction to prune is from 0 to 1, not {fraction}.")
    model = copy.deepcopy(model)
    weights = weights_of(model)
    masks = pruning_masks([weight.data for weight in weights], fraction)
    for weight, mask in zip(weights, masks, strict=True):
        weight.data = weight.data * mask
    return model


def weights_of(model: nn.Module) -> list[nn.Parameter]:
    """Return a model's matrices and filters. Its biases are too small to be worth compressing."""
    weights = [parameter for parameter in model.parameters() if parameter.data.ndim > 1]
    if not weights or not all(np.isfinite(weight.data).all() for weight in weights):
        raise ValueError("To be compressed, a model needs weights, and all must be finite.")
    return weights
