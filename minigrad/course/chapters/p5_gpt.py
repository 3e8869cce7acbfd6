"""Project 5: the parts of a transformer, GPT-2, generating text, and published weights."""

from __future__ import annotations

import textwrap
from typing import Any

import numpy as np

import minigrad as mg
from minigrad.course.chapters import p4_vision
from minigrad.course.chapters.p2_tensors import for_huge_scores
from minigrad.course.chapters.p3_training import NAMES, repeatable
from minigrad.course.chapters.p4_vision import CONSTANT_STATISTICS, normalized
from minigrad.course.stages.cases import Case
from minigrad.course.stages.gpt2 import Shapes, gpt_shapes, transposed
from minigrad.course.stages.oracle import (
    Cases,
    Formula,
    Generator,
    between,
    given,
    gradients_of,
    keeps_float32,
    operation,
    sample,
    value_of,
)
from minigrad.course.stages.stage import Project
from minigrad.graph import Array, Node

project = Project("p5_gpt", "GPT", after=16, base=p4_vision.project)

SCORES = """class Fixed(nn.Module):  # whatever it reads, it gives the same scores
    context = 4
    def forward(self, tokens):
        return torch.zeros(*tokens.shape, 1) + torch.tensor({})
"""
COUNTER = """class Counter(nn.Module):  # its favourite token is the one it has read, plus {0}
    context = 3
    def forward(self, tokens):
        scores = torch.tensor(np.eye(20)[(tokens.numpy() + {0}) % 20], requires_grad=True) * 99
        seen.append([tokens, self.training, scores.requires_grad])
        return scores
seen = []
"""


def gelu(x: Node) -> Node:
    """GELU, in its tanh form."""
    return x * (1 + mg.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x**3))) / 2


def attend(
    q: Node, k: Node, v: Node, axes: int, scale: float, mask: Any = 0, over: int = -1
) -> Node:
    """Attention on nodes with so many `axes`. `mask` is added to the scores."""
    turned = mg.transpose(k, (*range(axes - 2), axes - 1, axes - 2))
    return mg.softmax(q @ turned * scale + mask, over) @ v


def causal(length: int) -> Array:
    """Return the mask that hides the future."""
    return np.triu(np.full((length, length), -1e30), 1)


@project.stage(
    "p5_parts",
    "Three small parts",
    minutes=25,
    names=["nn.Embedding", "nn.LayerNorm", "nn.functional.gelu"],
    hints=[
        "None of the three needs a new rule. An embedding is indexing, and your indexing already "
        "adds up the gradients of a token that comes twice.",
        "Layer norm is batch norm's training mode over another axis, with no running averages. If "
        "your rule takes the axes as an argument, it serves both.",
        "Write `x * x * x` in `gelu`. NumPy is many times slower at `x ** 3`.",
    ],
)
def parts(rng: Generator) -> Cases:
    """the first values, results and gradients of `Embedding`, `LayerNorm` and `gelu`."""
    expected: dict[str, Any] = {"model.weight.shape": (200, 50), NAMES: ["weight"]}
    expected["model.weight.numpy().mean()"] = between(-0.06, 0.06)
    expected["model.weight.numpy().std()"] = between(0.95, 1.05)
    expected["model.weight.numpy().dtype.name"] = "float32"
    yield Case("a new `Embedding`", "torch.manual_seed(0)\nmodel = nn.Embedding(200, 50)", expected)
    yield repeatable("`Embedding`", "nn.Embedding(3, 2).weight.numpy()")
    for tokens in ([2, 0], [[1, 2, 1], [0, 1, 2]]):
        yield from operation(
            rng,
            f"layer(torch.tensor({tokens}))",
            lambda table, tokens=tokens: table[np.array(tokens)],
            {"layer.weight": (4, 2)},
            setup="layer = nn.Embedding(4, 2)",
            about="`Embedding`",
        )
    expected = {"model.weight": np.ones(3), "model.bias": np.zeros(3), NAMES: ["bias", "weight"]}
    yield Case("a new `LayerNorm`", "model = nn.LayerNorm(3)", expected)
    mistakes: dict[str, Formula] = {
        "the variance is divided by n - 1, and not by n.": lambda x: normalized(
            x, -1, correction=4 / 3
        ),
        "it standardises over the first axis, and not the last.": lambda x: normalized(x, 0),
        CONSTANT_STATISTICS: lambda x: normalized(x, -1, constant=True),
    }
    call = "nn.LayerNorm(4)(x)"
    yield from operation(rng, call, lambda x: normalized(x, -1), {"x": (2, 4)}, mistakes=mistakes)
    yield from operation(
        rng,
        "layer(x)",
        lambda w, b, x: normalized(x, -1, 0.5) * w + b,
        {"layer.weight": (3,), "layer.bias": (3,), "x": (2, 2, 3)},
        setup="layer = nn.LayerNorm(3, eps=0.5).eval()",
        about="`LayerNorm` with a weight, a bias and an `eps`",
    )
    tiny = {"x": given(sample(rng, 1, 4).value / 500)}
    yield operation(rng, call, lambda x: normalized(x, -1), tiny, about="the default `eps`")[0]
    yield keeps_float32(call, "x = torch.randn(2, 4)")
    call = 'F.gelu(x, approximate="tanh")'
    yield from operation(rng, call, gelu, {"x": (8,)})
    yield from operation(rng, call, gelu, {"x": given([-100.0, -2.0, 0.0, 1.0, 100.0])})
    yield keeps_float32(call, "x = torch.ones(2)")


@project.stage(
    "p5_attention",
    "Attention",
    minutes=20,
    names=["nn.functional.scaled_dot_product_attention"],
    hints=[
        "It is two products with a softmax between them. Count axes from the end, with -1 and -2, "
        "and any leading axes look after themselves.",
        "To hide a position, make its score minus infinity before the softmax. Its weight is then "
        "exactly 0, and the others still add up to 1.",
        "Add a constant tensor to the scores, with 0 on and below the diagonal. `np.triu` and "
        "`np.full` will make it. Mind its type, and don't multiply 0 by infinity.",
    ],
)
def attention(rng: Generator) -> Cases:
    """values and gradients, with and without the mask, for batches, heads and huge scores."""
    call, scale = "F.scaled_dot_product_attention(q, k, v{})", 2**-0.5
    mistakes: dict[str, Formula] = {
        "the scores are not scaled.": lambda q, k, v: attend(q, k, v, 2, 1),
        "the scores are divided by the width, not by its square root.": lambda q, k, v: attend(
            q, k, v, 2, 1 / 2
        ),
        "the softmax is over the queries, not the keys.": lambda q, k, v: attend(
            q, k, v, 2, scale, over=0
        ),
    }
    yield from operation(
        rng,
        call.format(""),
        lambda q, k, v: attend(q, k, v, 2, scale),
        {"q": (3, 2), "k": (4, 2), "v": (4, 1)},
        about="attention",
        mistakes=mistakes,
    )
    call = call.format(", is_causal=True")
    mistakes = {
        "the mask has no effect.": lambda q, k, v: attend(q, k, v, 2, scale),
        "the mask hides the past, and not the future.": lambda q, k, v: attend(
            q, k, v, 2, scale, causal(3).T
        ),
    }
    for shape in [(3, 2), (1, 2), (2, 3, 2), (2, 3, 4, 2)]:

        def formula(q: Node, k: Node, v: Node, shape: tuple[int, ...] = shape) -> Node:
            return attend(q, k, v, len(shape), scale, causal(shape[-2]))

        inputs, about = dict.fromkeys("qkv", shape), f"causal attention for the shape {shape}"
        yield from operation(rng, call, formula, inputs, about=about, mistakes=mistakes)
        mistakes = {}
    huge = {"q": given([[100.0], [100.0]]), "k": given([[-100.0], [100.0]]), "v": sample(rng, 2, 1)}
    cases = operation(
        rng, call, lambda q, k, v: attend(q, k, v, 2, 1, causal(2)), huge, about="attention"
    )
    yield from for_huge_scores(cases[:1])
    yield keeps_float32(call, "q = k = v = torch.ones(3, 2)")


def gpt(weights: dict[str, Any], tokens: Array, heads: int, slip: str = "") -> Node:
    """Return GPT-2's scores, or with `slip` those of a GPT that has one thing wrong."""

    def linear(x: Node, name: str) -> Node:
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def norm(x: Node, name: str) -> Node:
        return normalized(x, -1) * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    length, width = tokens.shape[1], len(weights["ln_f.bias"])
    size, mask = width // heads, 0 if slip == "mask" else causal(length)
    x = mg.constant(0) + weights["wte.weight"][tokens]
    x = x if slip == "positions" else x + weights["wpe.weight"][:length]
    for block in sorted({name[:3] for name in weights if name.startswith("h.")}):
        qkv, mixed = linear(norm(x, f"{block}.ln_1"), f"{block}.attn.c_attn"), []
        for start in range(0, width, size):
            q, k, v = (qkv[..., at : at + size] for at in range(start, 3 * width, width))
            mixed.append(attend(q, k, v, 3, size**-0.5, mask))
        joined = mg.concatenate(mixed, 1 if slip == "heads" else -1)
        x = x + linear(mg.reshape(joined, (-1, length, width)), f"{block}.attn.c_proj")
        hidden = linear(norm(x, f"{block}.ln_2"), f"{block}.mlp.c_fc")
        x = x + linear(mg.relu(hidden) if slip == "gelu" else gelu(hidden), f"{block}.mlp.c_proj")
    return (x if slip == "ln_f" else norm(x, "ln_f")) @ weights["wte.weight"].T


SLIPS = {
    "mask": "the attention is not causal.",
    "positions": "the embeddings of the positions are never added.",
    "heads": "the heads are joined by a reshape alone. Swap the axes back first.",
    "gelu": "the MLP uses ReLU, and not GELU.",
    "ln_f": "the last layer norm, `ln_f`, is never applied.",
}


def assigning(name: str, value: object) -> str:
    """Return an assignment of a long list or dict, in lines that fit a card."""
    return textwrap.fill(f"{name} = {value}", 88, subsequent_indent="    ") + "\n"


def random_weights(rng: Generator, shapes: Shapes) -> tuple[str, dict[str, Array]]:
    """Return code that makes the dict `weights` from the dict `shapes`, and what it makes."""
    seed = int(rng.integers(1000))
    code = (
        f"rng = np.random.default_rng({seed})\n"
        "weights = {n: rng.standard_normal(shapes[n], np.float32) / 2 for n in sorted(shapes)}\n"
    )
    draw = np.random.default_rng(seed).standard_normal
    return code, {name: draw(shapes[name], np.float32).astype(float) / 2 for name in sorted(shapes)}


@project.stage(
    "p5_model",
    "The model",
    minutes=40,
    names=["GPT"],
    hints=[
        "Make a small module for each level of the names: the attention, the MLP, the block and "
        "the whole. The names in the state dict then come from the names of your attributes.",
        "Follow the shapes. `c_attn` gives (N, length, 3 × width). Slice that into three, reshape "
        "each to (N, length, heads, size), and swap axes 1 and 2, to make the heads a batch.",
        "After the attention, swap those axes back before you reshape. A reshape alone has the "
        "right shape and the wrong numbers. The scores are `x @ self.wte.weight.T`.",
    ],
)
def model(rng: Generator) -> Cases:
    """parameters' names, shapes and first values, and the scores and gradients."""
    made = "model = torch.GPT(vocabulary=5, context=4, width=6, heads={}, depth={})\n"
    shapes = gpt_shapes(5, 4, 6, 1)
    code = made.format(2, 1) + assigning("wanted", list(shapes)) + "yours = set(model.state_dict())"
    keys: dict[str, Any] = {"sorted(set(wanted) - yours)": [], "sorted(yours - set(wanted))": []}
    yield Case("the names in the state dict", code, keys)
    yield Case("the attribute `context`", made.format(2, 1), {"model.context": 4})
    expected: dict[str, Any] = {f'state["{name}"].shape': shape for name, shape in shapes.items()}
    yield Case("a parameter's shape", f"{made.format(2, 1)}state = model.state_dict()", expected)
    count = {"len(list(model.parameters()))": len(gpt_shapes(5, 4, 6, 3))}
    yield Case("the parameters of three blocks", made.format(2, 3), count)
    expected = {f"model.{t}.weight.numpy().std()": between(0.017, 0.023) for t in ("wte", "wpe")}
    code = "torch.manual_seed(0)\nmodel = torch.GPT(100, 100, 16, 2, 1)"
    yield Case("the first values of the embeddings", code, expected)
    for heads, depth, tokens in [
        (1, 1, [[3]]),
        (1, 1, [[3, 0, 4]]),
        (2, 1, [[3, 0, 4]]),
        (3, 2, [[3, 0, 3, 1], [2, 2, 4, 0]]),
    ]:
        drawing, weights = random_weights(rng, gpt_shapes(5, 4, 6, depth))
        code = (
            f"{made.format(heads, depth)}"
            f"shapes = {{name: t.shape for name, t in model.state_dict().items()}}\n{drawing}"
            "model.load_state_dict({name: torch.tensor(w) for name, w in weights.items()})\n"
            f"y = model(torch.tensor({tokens}))"
        )
        scores = {
            slip: mg.Executor(gpt(weights, np.array(tokens), heads, slip)).run()
            for slip in ["", *SLIPS]
        }
        about = f"the scores with `heads={heads}, depth={depth}`, for the tokens {tokens}"
        yield Case(about, code, {"y": scores[""]}, {t: {"y": scores[s]} for s, t in SLIPS.items()})
    seed, names = sample(rng, 2, 4, 5), ["wte.weight", "wpe.weight", "h.0.attn.c_attn.weight"]
    grads = gradients_of(
        lambda *nodes: gpt(weights | dict(zip(names, nodes, strict=True)), np.array(tokens), heads),
        seed.value / 8,
        *(weights[name] for name in names),
    )
    code += f"\n(y * {seed} / 8).sum().backward()\nnamed = dict(model.named_parameters())"
    expected = {"[name for name, p in named.items() if p.grad is None]": []}
    expected |= {f'named["{name}"].grad': grad for name, grad in zip(names, grads, strict=True)}
    yield Case("the model's gradients", code, expected)
    yield keeps_float32("model(torch.tensor([[1, 2]]))", made.format(2, 1).strip())


@project.stage(
    "p5_generation",
    "Writing",
    minutes=25,
    names=["generate"],
    hints=[
        "Keep the tokens in a Python list. Each time round, make a tensor of shape (1, length) "
        "from the end of it, and look only at the scores for the last position.",
        "`np.argsort` of the negated scores lists the tokens from best to worst. Keep the first "
        "`top_k`, and take the softmax of just their scores.",
        "To draw with your own `rand`: take the running total of the probabilities, and find "
        "where a random number falls in it, with `np.searchsorted`.",
    ],
)
def generation(rng: Generator) -> Cases:
    """greedy choices, a long text, the model's mode, temperature, `top_k` and the seed."""
    step, first = int(rng.integers(1, 5)), int(rng.integers(4))
    prompt, following = [9, first], [first + step * n for n in range(1, 5)]
    start = f"{COUNTER.format(step)}prompt = {prompt}\n"
    code = f"{start}new = torch.generate(Counter(), prompt, 1, temperature=0)"
    signs: dict[str, dict[str, Any]] = {
        "it reads the scores of the first position, and not of the last.": {"new": [9 + step]},
        "the prompt is returned too. Return only the new tokens.": {"new": prompt + following[:1]},
    }
    expected: dict[str, Any] = {"new": following[:1], "type(new[0]).__name__": "int"}
    yield Case("one greedy token", code, expected | {"prompt": prompt}, signs)
    signs = {
        "`model.eval()` is never called.": {"seen[0][1:]": [True, False]},
        "the model runs outside `no_grad`, and builds graphs.": {"seen[0][1:]": [False, True]},
    }
    yield Case("the mode in `generate`", code, {"seen[0][1:]": [False, False]}, signs)
    code, text = code.replace("prompt, 1,", "prompt, 4,"), prompt + following
    windows = [np.array([text[max(0, end - 3) : end]]) for end in range(2, 6)]
    yield Case("four greedy tokens", code, {"new": following})
    yield Case("what the model is shown", code, {"[each[0] for each in seen]": windows})
    yield Case(
        "asking for no tokens", f"{start}new = torch.generate(Counter(), prompt, 0)", {"new": []}
    )
    scores = rng.permutation([-4.0, -3.0, -2.0, -5.0])
    start = f"{SCORES.format(scores.tolist())}torch.manual_seed(0)\n"
    for arguments, temperature, top_k, draws in [
        ("", 1, 4, 300),
        (", temperature=3", 3, 4, 300),
        (", temperature=3, top_k=2", 3, 2, 80),
        (", top_k=1", 1, 1, 20),
        (", temperature=0.001, top_k=9", 0.001, 4, 10),
    ]:
        allowed = scores >= np.sort(scores)[-top_k]
        chances = value_of(mg.softmax, np.where(allowed, scores / temperature, -1e30))
        room = 5.5 * np.sqrt(chances * (1 - chances) / draws) + 1e-6  # standard errors
        shares = {
            f"new.count({token}) / {draws}": between(max(0, chance - gap), min(1, chance + gap))
            for token, (chance, gap) in enumerate(zip(chances, room, strict=True))
        }
        call = f"torch.generate(Fixed(), [0], {draws}{arguments})"
        yield Case("how often each token is drawn", f"{start}new = {call}", shares)
    yield repeatable("`generate`", "torch.generate(Fixed(), [0], 20)", SCORES.format([0.0] * 6))


@project.stage(
    "p5_pretrained",
    "Real weights",
    minutes=20,
    names=["load_gpt2"],
    hints=[
        "Build a state dict with your own names and shapes, make a `GPT` of the right size, and "
        "let `load_state_dict` tell you what still doesn't fit.",
        "The two embeddings give the vocabulary, the context and the width. For the depth, count "
        "the names that end with `ln_1.weight`.",
        "Transpose by name and never by shape, because `attn.c_proj.weight` is square. And mind "
        "that `h.0.attn.c_attn.bias` ends with `attn.bias` too.",
    ],
)
def pretrained(rng: Generator) -> Cases:
    """small models in the published form, with and without the prefix and the masks."""
    tokens = np.array([[3, 0, 4]])
    for sizes, heads, is_wrapped in [((5, 3, 4, 1), 2, False), ((7, 4, 6, 2), 3, True)]:
        shapes = gpt_shapes(*sizes)
        turned = transposed(shapes)
        shapes |= {name: shapes[name][::-1] for name in turned}
        drawing, weights = random_weights(rng, shapes)
        code = assigning("shapes", shapes) + drawing
        if is_wrapped:
            code += (
                'for block in range(2):\n    weights[f"h.{block}.attn.bias"] = '
                "np.tril(np.ones((1, 1, 4, 4), np.float32))\n"
                'weights = {"transformer." + name: w for name, w in weights.items()}\n'
            )
        code += f"names = sorted(weights)\nmodel = torch.load_gpt2(weights, heads={heads})\n"
        code += f"y = model(torch.tensor({tokens.tolist()}))"
        right = weights | {name: weights[name].T for name in turned}
        square = right | {name: weights[name] for name in turned if "attn.c_proj" in name}
        y, wrong = mg.Executor([gpt(each, tokens, heads) for each in (right, square)]).run()
        signs = {"the square matrix `attn.c_proj.weight` is not transposed.": {"y": wrong}}
        expected = {"y": y, "model.context": sizes[1], "sorted(weights) == names": True}
        yield Case("a model from published weights", code, expected, signs)
    code = (
        "state = torch.GPT(5, 3, 2, heads=1, depth=11).state_dict()\n"
        'weights = {n: t.numpy().T if n[0] == "h" else t.numpy() for n, t in state.items()}'
    )
    count = {"len(torch.load_gpt2(weights, 1).state_dict())": len(gpt_shapes(5, 3, 2, 11))}
    yield Case("a model of 11 blocks", code, count)
