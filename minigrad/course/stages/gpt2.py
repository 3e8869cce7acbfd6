"""Weights for the last project, in the form in which GPT-2's are published."""

from __future__ import annotations

import numpy as np
from safetensors.numpy import load_file

from minigrad.graph import Array
from minigrad.models.hub import model_file, read_json
from minigrad.models.tokenizer import Tokenizer

MODEL = "distilbert/distilgpt2"
Shapes = dict[str, tuple[int, ...]]


def published_gpt2() -> tuple[dict[str, Array], int, Tokenizer]:
    """Return distilgpt2's weights, its number of heads and its tokeniser.

    If they can't be downloaded, say so, and return those of a tiny random model that reads bytes.
    """
    try:
        heads = read_json(model_file(MODEL, "config.json"))["n_head"]
        return load_file(model_file(MODEL, "model.safetensors")), heads, Tokenizer.load(MODEL)
    except ConnectionError:
        print(f"{MODEL} can't be downloaded, so this is a tiny model with random weights.")
    draw = np.random.default_rng(0).standard_normal
    shapes = gpt_shapes(256, 64, 16, 2)
    weights = {name: draw(shape, np.float32) for name, shape in shapes.items()}
    return weights | {name: weights[name].T for name in transposed(shapes)}, 2, Tokenizer([])


def transposed(shapes: Shapes) -> list[str]:
    """Return the names of the matrices that are published as (in_features, out_features)."""
    return [name for name, shape in shapes.items() if name.startswith("h.") and len(shape) == 2]


def gpt_shapes(vocabulary: int, context: int, width: int, depth: int) -> Shapes:
    """Return the shape of each of a GPT's parameters, by name."""
    layers: Shapes = {"ln_f": (width,)}
    for block in (f"h.{number}" for number in range(depth)):
        layers |= {f"{block}.ln_1": (width,), f"{block}.ln_2": (width,)}
        layers[f"{block}.attn.c_attn"] = (3 * width, width)
        layers[f"{block}.attn.c_proj"] = (width, width)
        layers[f"{block}.mlp.c_fc"] = (4 * width, width)
        layers[f"{block}.mlp.c_proj"] = (width, 4 * width)
    shapes: Shapes = {"wte.weight": (vocabulary, width), "wpe.weight": (context, width)}
    for name, shape in layers.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    return dict(sorted(shapes.items()))
