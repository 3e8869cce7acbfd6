"""The exercises on making a trained model smaller, and on teaching it something new."""

from __future__ import annotations

import copy
import math
from typing import Any

import numpy as np

import minigrad as mg
from minigrad import nn
from minigrad.course.checks.numerics import float32
from minigrad.course.checks.trial import Trial
from minigrad.course.exercises import Chapter
from minigrad.graph import Array, Node, Variable, toposort
from minigrad.models import adaptation, compression

chapter = Chapter(
    "20_smaller_and_adapted",
    "Smaller, and adapted",
    imports="""import copy
import math
import numpy as np
import minigrad as mg
from minigrad import nn, optim
from minigrad.graph import Node, toposort
from minigrad.ops import cross_entropy, softmax, stop_gradient""",
)
PRODUCTS = ("matmul", "conv2d")


def linear(weight: Any, bias: Any = None) -> nn.Linear:
    """Return a layer with these values, which a card can show."""
    layer = nn.Linear(len(weight[0]), len(weight), bias=bias is not None)
    layer.load_state_dict({"weight": weight} | ({} if bias is None else {"bias": bias}))
    return layer


def require_untouched(trial: Trial, module: nn.Module, before: nn.Module, name: str) -> None:
    """Stop the check unless a module that the answer was given is still like its copy."""

    def look(module: nn.Module) -> Any:
        learns = [parameter.requires_grad for parameter in module.parameters()]
        values = {name: array.tolist() for name, array in module.state_dict().items()}
        return values, learns, [part.training for part in module.modules()]

    with trial.diagnosing(f"the result is right, but `{name}` still belongs to the caller."):
        trial.require(look(module) == look(before), f"Your function changed `{name}`.")


def small_network() -> nn.Sequential:
    return nn.Sequential(nn.Linear(2, 3), nn.ReLU(), nn.Linear(3, 2))


@chapter.exercise(
    "count_costs",
    compression.count_costs,
    kind="builder",
    minutes=12,
    hints=[
        "`toposort([output])` gives each node once, the parameters too.",
        "Each element of a product's result is a sum. Count the elements, and the terms in each.",
        "For a matmul the terms are the last size of its left input. For a convolution they are "
        "the weights of one filter. `node.data.nbytes` gives a parameter's bytes.",
    ],
    use=lambda: mg.models.count_costs(small_network()(Variable("x", (1, 2)))),
)
def costing(trial: Trial) -> None:
    """Products, stacks of them, convolutions of any stride and shared weights are all counted."""

    def check(output: Node) -> None:
        costs = trial.call(output)
        for number, node in enumerate(n for n in toposort([output]) if n.name in PRODUCTS):
            left, right = (source.shape for source in node.inputs)
            trial.given[f"{node.name} {number + 1}"] = f"{left} and {right} give {node.shape}"
        trial.compare(costs, trial.reference(output))

    check(nn.Linear(3, 2)(Variable("x", (1, 3))))
    check(nn.Linear(3, 2)(Variable("x", (5, 3))))
    check(small_network()(Variable("x", (4, 2))))
    check(nn.Conv2d(2, 4, 3)(Variable("x", (1, 2, 5, 5))))
    check(nn.Conv2d(2, 5, (3, 2), stride=2, padding=1)(Variable("x", (3, 2, 7, 8))))
    with trial.diagnosing("it works for matrices, but a product may be of stacks of them."):
        check(Variable("a", (2, 5, 3)) @ Variable("b", (2, 3, 7)))
    with trial.diagnosing(
        "it works while each filter sees every channel. With groups it sees only some, so read "
        "their number from the filters."
    ):
        check(nn.Conv2d(4, 4, 3, groups=4)(Variable("x", (1, 4, 5, 5))))
    with trial.diagnosing("it works for float32, but a weight of another type has another size."):
        check(nn.Linear(3, 2, dtype=np.float16)(Variable("x", (1, 3))))
    with trial.diagnosing("it works until a weight is used twice, or a constant is not a weight."):
        twice = nn.Linear(3, 3)
        check(twice(twice(Variable("x", (1, 3))) * np.ones(3)))


def tally(output: Node, per_node: Any, per_weight: Any) -> tuple[int, int]:
    nodes = toposort([output])
    products = [node for node in nodes if node.name in PRODUCTS]
    weights = [node.data for node in nodes if isinstance(node, nn.Parameter)]
    return sum(map(per_node, products)), sum(map(per_weight, weights))


def multiplications(node: Any) -> int:
    terms = node.inputs[0].shape[-1:] if node.name == "matmul" else node.inputs[1].shape[1:]
    return math.prod(node.shape + terms)


@costing.mistake("that is the number of weights. Each of them takes several bytes.")
def counts_weights(output: Node) -> tuple[int, int]:
    return tally(output, multiplications, np.size)


@costing.mistake("that counts the elements of each result. Each is a sum of many products.")
def counts_results(output: Node) -> tuple[int, int]:
    return tally(output, lambda node: math.prod(node.shape), lambda weight: weight.nbytes)


@costing.mistake("a filter's window spans all of its channels, and only one of them was counted.")
def forgets_the_channels(output: Node) -> tuple[int, int]:
    def count(node: Any) -> int:
        return multiplications(node) // (node.inputs[1].shape[1] if node.name == "conv2d" else 1)

    return tally(output, count, lambda weight: weight.nbytes)


@costing.mistake("each weight was counted as one multiplication, but it is used again and again.")
def uses_each_weight_once(output: Node) -> tuple[int, int]:
    return tally(output, lambda node: math.prod(node.inputs[1].shape), lambda weight: weight.nbytes)


@chapter.exercise(
    "quantize",
    compression.quantize,
    kind="builder",
    minutes=12,
    hints=[
        "Find each channel's scale first. It is the size that one level stands for.",
        "Take the largest absolute value over every axis but the first, with `keepdims=True`. "
        "That many is L levels.",
        "Mend any scale of 0 with `np.where`. Then divide, round with `np.round`, and only then "
        "convert with `.astype(np.int8)`.",
    ],
    use=lambda: mg.models.quantized(small_network()),
)
def quantizing(trial: Trial) -> None:
    """Matrices and filters get the nearest levels, at any width, size and number of bits."""

    def check(weight: Any, bits: int) -> None:
        weight = np.asarray(weight)
        result = trial.call(weight, bits)
        trial.compare(result, trial.reference(weight, bits))
        trial.compare(str(result[0].dtype), "int8", "The type of the levels")

    check([[0.6, -0.2, 0.33], [0.03, 0.012, -0.06]], 3)
    check([[0.6, -0.2, 0.33], [0.03, 0.012, -0.06]], 8)
    check(trial.rng.normal(size=(4, 5)), 4)
    with trial.diagnosing("it works for a matrix, but a channel of filters has three axes."):
        check(trial.rng.normal(size=(3, 2, 2, 2)), 5)
    with trial.diagnosing("it works until a channel is all zeros, whose scale must be 1."):
        check([[0.0, 0.0], [0.9, -0.2]], 3)
    with trial.diagnosing(
        "it works for weights of ordinary size, but not for very small or large ones. A scale is "
        "in proportion to its channel: add nothing to it."
    ):
        check(float32([[9e-12, -2e-12], [9e20, -2e20]]), 4)


def rounded(weight: Array, largest: Array, top: int, rounding: Any = np.round) -> Any:
    scales = np.where(largest > 0, largest / top, 1) * np.ones_like(largest_of(weight))
    return rounding(weight / scales).astype(np.int8), scales


def largest_of(weight: Array) -> Array:
    return weight.max(axis=tuple(range(1, weight.ndim)), keepdims=True)


@quantizing.mistake("converting to integers drops the fraction. Round to the nearest level first.")
def truncates(weight: Array, bits: int) -> Any:
    return rounded(weight, largest_of(abs(weight)), 2 ** (bits - 1) - 1, np.trunc)


@quantizing.mistake("one scale serves all the channels here, which leaves a small one few levels.")
def has_one_scale(weight: Array, bits: int) -> Any:
    return rounded(weight, abs(weight).max(), 2 ** (bits - 1) - 1)


@quantizing.mistake("the element that is furthest from 0 may be negative. Go by size.")
def ignores_negatives(weight: Array, bits: int) -> Any:
    return rounded(weight, largest_of(weight), 2 ** (bits - 1) - 1)


@chapter.exercise(
    "pruning_masks",
    compression.pruning_masks,
    kind="builder",
    minutes=12,
    hints=[
        "Lay the sizes of all the elements in one long array, decide there, and cut it up again.",
        "A threshold can't prune an exact number when sizes are equal. `np.argsort` can.",
        "Make a long array of True, and set it to False at the first positions of the argsort. "
        "Then give each weight its next `weight.size` entries, in its own shape.",
    ],
    use=lambda: mg.models.pruned(small_network(), 0.5),
)
def pruning(trial: Trial) -> None:
    """Exactly the right number go, the smallest of all the arrays, with ties and at either end."""

    def check(arrays: list[Any], fraction: float) -> None:
        weights = [np.asarray(array, float) for array in arrays]
        masks, expected = trial.call(weights, fraction), trial.reference(weights, fraction)
        forms = [[(np.shape(m), str(np.asarray(m).dtype)) for m in ms] for ms in (masks, expected)]
        trial.compare(forms[0], forms[1], "The shape and type of each mask")
        gone, wanted = (
            np.sort(np.concatenate([abs(w[~m]) for w, m in zip(weights, each, strict=True)]))
            for each in (masks, expected)
        )
        trial.compare(gone, wanted, "The list of the sizes that are pruned")

    check([[[4, 1], [2, 3]]], 0.5)
    check([[[-4, 1], [2, -3]]], 0.25)
    check([[[9, -8], [7, 6]], [[1, -2, 3, 5]]], 0.5)
    check([trial.rng.normal(size=shape) for shape in [(3, 4), (2, 2, 2, 2), (4, 3)]], 0.7)
    with trial.diagnosing("it works while the count is a whole number. Otherwise, round it down."):
        check([[[1, 2, 3, 4, 5]]], 0.35)
    with trial.diagnosing(
        "it works while the sizes differ. With equal ones, a threshold prunes too many or too few."
    ):
        check([[[1, -1], [1, 5]], [[1, 1]]], 0.5)
    with trial.diagnosing("it works in between, but not when nothing or everything is pruned."):
        check([[[1, 2]]], 0.0)
        check([[[1, 2]]], 1.0)


def smallest(values: list[Array], fraction: float) -> list[Array]:
    ranks = np.argsort(np.argsort(np.concatenate(values, axis=None)))
    parts = np.split(ranks >= int(fraction * len(ranks)), np.cumsum([v.size for v in values]))
    return [part.reshape(value.shape) for part, value in zip(parts, values, strict=False)]


@pruning.mistake("the most negative weights were pruned, and those matter a lot. Go by size.")
def goes_by_value(weights: list[Array], fraction: float) -> list[Array]:
    return smallest(weights, fraction)


@pruning.mistake("each array lost the same fraction. Compare the elements of all the arrays.")
def prunes_each_alone(weights: list[Array], fraction: float) -> list[Array]:
    return [smallest([abs(weight)], fraction)[0] for weight in weights]


@pruning.mistake("True marks what is pruned here. It should mark what is kept.")
def marks_the_pruned(weights: list[Array], fraction: float) -> list[Array]:
    return [~mask for mask in smallest([abs(weight) for weight in weights], fraction)]


@chapter.exercise(
    "remove_units",
    compression.remove_units,
    kind="builder",
    minutes=15,
    hints=[
        "Unit n has row n of the first layer's weights, element n of its bias, and column n of the "
        "second layer's weights.",
        "`np.linalg.norm` takes an `axis`. `np.argsort` puts the smallest first.",
        "Make two layers of the new sizes, and assign to the `.data` of their four parameters. The "
        "second layer's bias belongs to its outputs, so all of it stays.",
    ],
    use=lambda: mg.models.remove_units(nn.Linear(2, 3), nn.Linear(3, 2), 2),
)
def removing(trial: Trial) -> None:
    """The pair computes what the most important units did, and the old layers stay as they were."""

    def check(first: Any, second: Any, keep: int) -> None:
        before, x = copy.deepcopy([first, second]), trial.rng.normal(size=(3, first.in_features))
        layers, expected = trial.call(first, second, keep), trial.reference(*before, keep)
        trial.given = {"keep": keep, "x": x.round(2)}
        for name, layer in [("first", before[0]), ("second", before[1])]:
            trial.given |= {f"{name}.{key}": array for key, array in layer.state_dict().items()}
        is_pair = isinstance(layers, tuple) and [type(each) for each in layers] == [nn.Linear] * 2
        trial.require(is_pair, "Return two nn.Linear layers.", actual=layers)
        shapes = [
            [p.shape for each in pair for p in each.parameters()] for pair in (layers, expected)
        ]
        trial.compare(shapes[0], shapes[1], "The list of the parameters' shapes")
        with trial.diagnosing("the second layer's bias belongs to its outputs: keep all of it."):
            trial.compare(layers[1].bias.data, expected[1].bias.data, "The second layer's bias")
        outputs = [b(np.maximum(a(x.round(2)), 0)) for a, b in (layers, expected)]
        trial.compare(outputs[0], outputs[1], "What the new layers make of x", 1e-4)
        require_untouched(trial, first, before[0], "first")
        require_untouched(trial, second, before[1], "second")

    check(linear([[4], [1], [2]], [9, 8, 7]), linear([[0.1, 1, 3]], [0.5]), 1)
    check(linear([[4], [1], [2]], [9, 8, 7]), linear([[0.1, 1, 3]], [0.5]), 2)
    for keep in (2, 3, 5, 9):
        weights = trial.rng.normal(size=(2, 9, 4)) * trial.rng.uniform(0.3, 3, (2, 9, 1))
        check(linear(weights[0], np.full(9, 4.0)), linear(weights[1].T, np.arange(4.0)), keep)


def narrowed(first: Any, second: Any, kept: Array, has_biases: bool = True) -> Any:
    biases = first.bias.data[kept] * has_biases, second.bias.data
    weights = first.weight.data[kept], second.weight.data[:, kept]
    return tuple(map(linear, weights, biases))


def by_importance(first: Any, second: Any) -> Array:
    lengths = np.linalg.norm(first.weight.data, axis=1), np.linalg.norm(second.weight.data, axis=0)
    return np.argsort(lengths[0] * lengths[1])


@removing.mistake("the least important units were kept. `np.argsort` puts the smallest first.")
def keeps_the_weakest(first: Any, second: Any, keep: int) -> Any:
    return narrowed(first, second, by_importance(first, second)[:keep])


@removing.mistake("only the incoming weights were measured. A unit that nothing reads is useless.")
def looks_at_one_side(first: Any, second: Any, keep: int) -> Any:
    return narrowed(first, second, np.argsort(-np.linalg.norm(first.weight.data, axis=1))[:keep])


@removing.mistake("the right weights were kept, but the units' biases were lost.")
def loses_the_biases(first: Any, second: Any, keep: int) -> Any:
    return narrowed(first, second, by_importance(first, second)[-keep:], has_biases=False)


@chapter.exercise(
    "distillation_loss",
    compression.distillation_loss,
    kind="builder",
    minutes=10,
    hints=[
        "`cross_entropy` takes scores, and targets that may be probabilities.",
        "The temperature shrinks the gradient twice: once by the chain rule, and once because both "
        "softmaxes come closer to even, and so to each other.",
        "The targets are `softmax(teacher / temperature)`, behind `stop_gradient`. Multiply the "
        "cross-entropy by the square of the temperature.",
    ],
    use=lambda: mg.models.distillation_loss(Variable("s"), Variable("t"), 2.0),
)
def distilling(trial: Trial) -> None:
    """The loss and its gradients are right at any temperature, and for very large scores."""
    student, teacher = Variable("student"), Variable("teacher")

    def check(ours: Any, theirs: Any, temperature: float) -> None:
        feeds = {student: np.asarray(ours), teacher: np.asarray(theirs)}
        loss, expected = (
            function(student, teacher, temperature) for function in (trial.call, trial.reference)
        )
        trial.compare_graphs(loss, expected, feeds, tolerance=1e-4)
        for name, node in [("student", student), ("teacher", teacher)]:
            grads = [trial.value(mg.gradients(each, node), feeds) for each in (loss, expected)]
            trial.compare(grads[0], grads[1], f"The gradient of `{name}`", 1e-4)

    check([[1.0, 0.0]], [[0.0, 2.0]], 1.0)
    check([[1.0, 0.0]], [[0.0, 2.0]], 2.0)
    check(trial.rng.normal(size=(3, 4)), trial.rng.normal(size=(3, 4)), 3.0)
    with trial.diagnosing(
        "it works for ordinary scores, but not for very large ones. `cross_entropy` is safe there."
    ):
        check(float32([[900, 0]]), float32([[0, 900]]), 2.0)


@distilling.mistake("the loss was not scaled, so its gradient fades as the temperature rises.")
def is_not_scaled(student: Node, teacher: Node, temperature: float) -> Node:
    targets = mg.stop_gradient(mg.softmax(teacher / temperature))
    return mg.cross_entropy(student / temperature, targets)


@distilling.mistake("the temperature shrinks the gradient twice over, and this undoes that once.")
def is_scaled_once(student: Node, teacher: Node, temperature: float) -> Node:
    return temperature * is_not_scaled(student, teacher, temperature)


@distilling.mistake("the value is right, but training would now move the teacher too.")
def trains_the_teacher(student: Node, teacher: Node, temperature: float) -> Node:
    targets = mg.softmax(teacher / temperature)
    return temperature**2 * mg.cross_entropy(student / temperature, targets)


@chapter.exercise(
    "with_new_head",
    adaptation.with_new_head,
    kind="builder",
    minutes=8,
    hints=[
        "`copy.deepcopy` copies a model with all its parameters.",
        "`getattr` and `setattr` reach an attribute by its name. Mind the order: what is frozen?",
        "Copy, call `requires_grad_(False)` and `eval()`, and last put in a new `nn.Linear` with "
        "the old one's `in_features`.",
    ],
    use=lambda: mg.models.with_new_head(small_network(), "2", 3),
)
def heading(trial: Trial) -> None:
    """Only the new head can learn, the body is as it was, and the original is untouched."""
    parts = {"first": nn.Linear(2, 4), "norm": nn.BatchNorm1d(4), "last": nn.Linear(4, 2)}
    for model, name, classes in [(small_network(), "2", 5), (nn.Sequential(parts), "last", 2)]:
        before, head = copy.deepcopy(model), [f"{name}.weight", f"{name}.bias"]
        new = trial.call(model, name, classes)
        trial.require(isinstance(new, nn.Module), "Return a module.", actual=new)
        state, old = new.state_dict(), before.state_dict()
        shape = (classes, old[head[0]].shape[1])
        trial.compare(np.shape(state.get(head[0], 0)), shape, "The shape of the head's weights")
        is_new = not np.array_equal(state[head[0]], old[head[0]])
        trial.require(is_new, "The head still has its old weights.")
        body = [{key: a for key, a in each.items() if key not in head} for each in (state, old)]
        trial.compare(body[0], body[1], "The rest of the model")
        learning = [key for key, parameter in new.named_parameters() if parameter.requires_grad]
        trial.compare(learning, head, "The list of the parameters that can learn")
        training = [key for key, part in new.named_children() if part.training and key != name]
        trial.compare(training, [], "The list of the old layers that are in training mode")
        require_untouched(trial, model, before, "model")


def beheaded(model: Any, name: str, classes: int) -> Any:
    setattr(model, name, nn.Linear(getattr(model, name).in_features, classes))
    return model


@heading.mistake("the new head was frozen with the rest. Freeze first, and then put it in.")
def freezes_the_head(model: Any, name: str, classes: int) -> Any:
    return beheaded(copy.deepcopy(model), name, classes).requires_grad_(False).eval()


@heading.mistake("the old layers are frozen but still training, so a batch norm would drift.")
def stays_in_training(model: Any, name: str, classes: int) -> Any:
    return beheaded(copy.deepcopy(model).requires_grad_(False), name, classes)


@chapter.exercise(
    "lora_layer",
    adaptation.lora_layer,
    kind="builder",
    minutes=15,
    hints=[
        "Define a subclass of `nn.Module`, in the function or above it, and return an instance.",
        "The detour is a product of two matrices. The gradient of each is in proportion to the "
        "other, so what would happen if both started at 0?",
        "Leave `down` with its random weights, and set those of `up` to zeros. Freeze with "
        "`base.requires_grad_(False)`. `forward` adds `self.up(self.down(x))` to `self.base(x)`.",
    ],
    use=lambda: mg.models.add_lora(small_network()),
)
def adapting(trial: Trial) -> None:
    """It starts as its base, only the detour can learn, and it does, for any shape of input."""
    for base, rank, batch in [
        (linear([[1, 2, 3], [0, 1, 0]], [1, 0]), 1, (2,)),
        (nn.Linear(4, 5, False), 2, (2, 3)),
    ]:
        outputs, inputs = base.weight.data.shape
        x = trial.rng.integers(1, 4, (*batch, inputs)).astype(np.float32)
        plain, layer = base(x), trial.call(base, rank)
        trial.given["x"] = x
        trial.require(isinstance(layer, nn.Module), "Return an instance of a module.", actual=layer)
        trial.require(getattr(layer, "base", None) is base, "Its `.base` is not the given layer.")
        learning = {key: p.shape for key, p in layer.named_parameters() if p.requires_grad}
        wanted = {"down.weight": (rank, inputs), "up.weight": (outputs, rank)}
        trial.compare(learning, wanted, "The shape of each parameter that can learn")
        trial.compare(layer(x), plain, "Its first output", 1e-5)
        pair = [layer.down.weight, layer.up.weight]
        grads = mg.Executor(mg.gradients(layer(mg.constant(x)), pair)).run()
        trial.require(any(map(np.any, grads)), "Both of the detour's gradients are 0.")
        down, up = (trial.rng.integers(-2, 3, parameter.shape) + 0.5 for parameter in pair)
        layer.down.weight.data, layer.up.weight.data = down, up
        trial.given |= {"down.weight, once trained": down, "up.weight, once trained": up}
        trial.compare(layer(x), plain + x @ down.T @ up.T, "Its output once trained", 1e-4)


class Detour(nn.Module):
    def __init__(self, base: Any, rank: int, scales: tuple[float, float]) -> None:
        super().__init__()
        self.base = base
        self.down = nn.Linear(base.in_features, rank, bias=False)
        self.up = nn.Linear(rank, base.out_features, bias=False)
        self.down.weight.data *= scales[0]
        self.up.weight.data *= scales[1]

    def forward(self, x: Node) -> Node:
        return self.base(x) + self.up(self.down(x))


@adapting.mistake(
    "both matrices start at 0, and each one's gradient is in proportion to the other."
)
def starts_both_at_zero(base: Any, rank: int) -> nn.Module:
    return Detour(base.requires_grad_(False), rank, (0, 0))


@adapting.mistake("both matrices start at random, which spoils the model before training begins.")
def starts_at_random(base: Any, rank: int) -> nn.Module:
    return Detour(base.requires_grad_(False), rank, (1, 1))


@adapting.mistake("the base was not frozen, so all of its weights would be trained as well.")
def trains_the_base(base: Any, rank: int) -> nn.Module:
    return Detour(base, rank, (1, 0))


@chapter.exercise(
    "merge_layer",
    adaptation.merge_layer,
    kind="builder",
    minutes=8,
    hints=[
        "Two linear layers in a row, with nothing between, are one linear layer.",
        "A layer's weights have the shape (outputs, inputs). Only one order of the detour's two "
        "matrices gives that shape.",
        "Add `up` times `down` to the base's weights, in a new layer. Copy any bias.",
    ],
    use=lambda: mg.models.merge_lora(mg.models.add_lora(small_network())),
)
def merging(trial: Trial) -> None:
    """One plain layer has the corrected weights and the bias, if any, and the old ones remain."""

    def check(base: nn.Linear, down: Any, up: Any) -> None:
        layer = Detour(base, len(down), (1, 1))
        layer.down, layer.up = linear(down), linear(up)
        before = copy.deepcopy(layer)
        merged = trial.call(layer)
        trial.given = {f"layer.{name}": array for name, array in before.state_dict().items()}
        trial.require(isinstance(merged, nn.Linear), "Return an nn.Linear.", actual=merged)
        expected = trial.reference(before).state_dict()
        trial.compare(merged.state_dict(), expected, "The new layer's state_dict", 1e-5)
        require_untouched(trial, layer, before, "layer")

    check(linear([[1, 0], [0, 1]], [5, 6]), [[1, 2]], [[3], [10]])
    check(nn.Linear(4, 3), trial.rng.normal(size=(2, 4)), trial.rng.normal(size=(3, 2)))
    with trial.diagnosing("it works for a base with a bias. If it has none, so should yours."):
        check(linear([[1, 0], [0, 1]]), [[1, 2]], [[3], [10]])


def bias_of(layer: Any) -> Any:
    return None if layer.base.bias is None else layer.base.bias.data


@merging.mistake("that is the correction alone. The base's weights belong in it too.")
def drops_the_base(layer: Any) -> nn.Linear:
    return linear(layer.up.weight.data @ layer.down.weight.data, bias_of(layer))


@merging.mistake("the weights are right, but the base's bias was left behind.")
def drops_the_bias(layer: Any) -> nn.Linear:
    return linear(layer.base.weight.data + layer.up.weight.data @ layer.down.weight.data)
