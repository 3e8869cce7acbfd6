"""GPT-2: chapter 16's transformer, with a smoother activation and one table for tokens."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from minigrad import nn
from minigrad.graph import Array
from minigrad.models.language import LanguageModel, cacheable
from minigrad.models.transformer import Transformer
from minigrad.models.weights import empty_embedding, require_settings, scoring_layer, translate

GELUS = {"gelu_new": "tanh", "gelu_pytorch_tanh": "tanh", "gelu": "none"}
# Their name for each part, and ours.
NAMES = {
    "transformer.": "", "wte.": "tokens.", "wpe.weight": "positions", "h.": "blocks.",
    "ln_1.": "norm1.", "ln_2.": "norm2.", "ln_f.": "norm.", "attn.c_proj.": "attention.output.",
    "attn.": "attention.", "c_fc.": "0.", "c_proj.": "2.", "lm_head.": "head.",
}  # fmt: skip


@cacheable
class GPT2(Transformer):
    """The network that a GPT-2's `config.json` describes. Its weights are still to be loaded."""

    def __init__(self, config: Mapping[str, Any]) -> None:
        LanguageModel.__init__(self)
        require_settings(
            config,
            activation_function=list(GELUS),
            scale_attn_weights=[True],
            scale_attn_by_inverse_layer_idx=[False],
        )
        width, eps = config["n_embd"], config.get("layer_norm_epsilon", 1e-5)

        def block() -> nn.Module:
            mlp = nn.Sequential(
                nn.Linear(None, config.get("n_inner") or 4 * width),
                nn.GELU(GELUS[config.get("activation_function", "gelu_new")]),
                nn.Linear(None, width),
            )
            attention = nn.SelfAttention(width, config["n_head"])
            norm1, norm2 = nn.LayerNorm(width, eps), nn.LayerNorm(width, eps)
            return nn.TransformerBlock.of(norm1, attention, norm2, mlp)

        self.tokens = empty_embedding(config["vocab_size"], width)
        self.positions = nn.Parameter.unfilled((config["n_positions"], width))
        self.blocks = nn.Sequential(*(block() for _ in range(config["n_layer"])))
        self.norm = nn.LayerNorm(width, eps)
        self.head = scoring_layer(self.tokens, config.get("tie_word_embeddings", True))

    @staticmethod
    def rename(name: str, array: Array) -> Iterator[tuple[str, Array]]:
        """Yield our names and arrays for one array of the published file."""
        ours = translate(name, NAMES)
        if ours.endswith(("attention.bias", "attention.masked_bias")):  # causal masks
            return
        if ours.startswith("blocks."):
            array = array.T  # their matrices have the shape (inputs, outputs)
        if "c_attn" not in ours:
            yield ours, array
            return
        for part, third in zip(["query", "key", "value"], np.split(array, 3), strict=True):
            yield ours.replace("c_attn", part), third
