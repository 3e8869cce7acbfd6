"""The Llama family: a transformer with RMS norm, rotary positions, grouped heads and gated MLPs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from minigrad import nn
from minigrad.graph import Array, Node, constant
from minigrad.models.language import LanguageModel, cacheable
from minigrad.models.weights import empty_embedding, require_settings, scoring_layer, translate
from minigrad.nn.attention import attention_weights, join_heads, sizes, split_heads
from minigrad.ops import concatenate, cos, sigmoid, sin
from minigrad.replaceable import replaceable

# Their name for each part, and ours.
NAMES = {
    "model.": "", "embed_tokens.": "tokens.", "layers.": "blocks.", "input_layernorm.": "norm1.",
    "post_attention_layernorm.": "norm2.", "self_attn.": "attention.", "q_proj.": "query.",
    "k_proj.": "key.", "v_proj.": "value.", "o_proj.": "output.", "gate_proj.": "gate.",
    "up_proj.": "up.", "down_proj.": "down.", "lm_head.": "head.",
}  # fmt: skip


@cacheable
class GatedMLP(nn.Module):
    """A two-layer network in which one set of hidden units decides how much of another passes."""

    def __init__(self, width: int, hidden: int, bias: bool = False) -> None:
        super().__init__()
        self.gate, self.up = nn.Linear(None, hidden, bias), nn.Linear(None, hidden, bias)
        self.down = nn.Linear(None, width, bias)

    @replaceable
    def forward(self, x: Node) -> Node:
        """Return the network's output for the node `x`.

        The layers `self.gate` and `self.up` each widen `x`. The first result goes through SiLU,
        which multiplies a number by its own sigmoid, and then scales the second, element by
        element. `self.down` narrows that again.
        """
        gate = self.gate(x)
        return self.down(gate * sigmoid(gate) * self.up(x))


@replaceable
def rotate(x: Node, positions: Node, speeds: Node) -> Node:
    """Return the node `x`, of shape (..., length, d), with each vector turned by its position.

    Feature i and feature i + d // 2 are the two coordinates of a point in a plane, in that order.
    The point turns anticlockwise about the origin, by `speeds[i]` radians for each step of
    position. `positions` is a node of shape (length,), and `speeds` one of shape (d // 2,).
    """
    half = sizes(x)[-1] // 2
    across, up = x[..., :half], x[..., half:]
    angles = positions[:, None] * speeds
    cosines, sines = cos(angles), sin(angles)
    new_across = across * cosines - up * sines
    new_up = across * sines + up * cosines
    return concatenate([new_across, new_up], axis=-1)


@cacheable
class GroupedAttention(nn.SelfAttention):
    """Causal attention with rotary positions, in which `heads` queries share `key_heads` keys.

    A head has two features for each of the `speeds`.
    """

    def __init__(
        self, width: int, heads: int, key_heads: int, speeds: nn.Buffer, bias: bool = False
    ) -> None:
        nn.Module.__init__(self)
        if key_heads < 1 or heads % key_heads:
            raise ValueError(f"{heads} heads can't share {key_heads} heads of keys equally.")
        self.heads, self.key_heads, self.causal, self.speeds = heads, key_heads, True, speeds
        d = 2 * len(speeds.data)
        self.query = nn.Linear(None, heads * d, bias)
        self.key, self.value = (nn.Linear(None, key_heads * d, bias) for _ in range(2))
        self.maps = nn.Identity()
        self.output = nn.Linear(None, width, bias)

    @replaceable
    def attend(self, x: Node, allowed: Array) -> Node:
        """Return the layer's output for the node `x`. Both have the shape (N, length, width).

        This is chapter 16's `attend`, with `self.maps` and `self.output`, and two changes.
        The queries and the keys are rotated by the node `self.speeds`, at the positions from 0 on.
        And the keys and values are split into only `self.key_heads` heads. Each of those serves
        an equal run of neighbours among the `self.heads` heads of queries. N may be unknown.
        """
        positions = constant(np.arange(sizes(x)[0]))
        queries = split_heads(self.query(x), self.heads)
        keys = split_heads(self.key(x), self.key_heads)
        values = split_heads(self.value(x), self.key_heads)
        queries = rotate(queries, positions, self.speeds)
        keys = rotate(keys, positions, self.speeds)
        partners = np.arange(self.heads) // (self.heads // self.key_heads)
        weights = self.maps(attention_weights(queries, keys[:, partners], allowed))
        return self.output(join_heads(weights @ values[:, partners]))

    def project(self, x: Node, positions: Node) -> list[Node]:
        queries = rotate(split_heads(self.query(x), self.heads), positions, self.speeds)
        keys = rotate(split_heads(self.key(x), self.key_heads), positions, self.speeds)
        return [queries, keys, split_heads(self.value(x), self.key_heads)]

    def extra_repr(self) -> str:
        return f"heads={self.heads}, key_heads={self.key_heads}"


@cacheable
class Llama(LanguageModel):
    """The network that a Llama's `config.json` describes. Its weights are still to be loaded."""

    def __init__(self, config: Mapping[str, Any]) -> None:
        super().__init__()
        require_settings(config, hidden_act=["silu"])
        width, heads = config["hidden_size"], config["num_attention_heads"]
        key_heads, eps = (
            config.get("num_key_value_heads") or heads,
            config.get("rms_norm_eps", 1e-6),
        )
        speeds = nn.Buffer(rotary_speeds(config.get("head_dim") or width // heads, config))

        def block() -> nn.Module:
            return nn.TransformerBlock.of(
                nn.RMSNorm(width, eps),
                GroupedAttention(
                    width, heads, key_heads, speeds, bool(config.get("attention_bias"))
                ),
                nn.RMSNorm(width, eps),
                GatedMLP(width, config["intermediate_size"], bool(config.get("mlp_bias"))),
            )

        self.context = config["max_position_embeddings"]
        self.tokens = empty_embedding(config["vocab_size"], width)
        self.blocks = nn.Sequential(*(block() for _ in range(config["num_hidden_layers"])))
        self.norm = nn.RMSNorm(width, eps)
        self.head = scoring_layer(self.tokens, config.get("tie_word_embeddings", False))

    @staticmethod
    def rename(name: str, array: Array) -> Iterator[tuple[str, Array]]:
        """Yield our name for one array of the published file, unless we work it out ourselves."""
        if not name.endswith("inv_freq"):
            yield translate(name, NAMES), array


def rotary_speeds(d: int, config: Mapping[str, Any]) -> Array:
    """Return the radians by which each of a head's planes turns from one position to the next."""
    rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
    kind = rope.get("rope_type") or rope.get("type") or "default"
    require_settings({"rope_type": kind}, rope_type=["default", "linear", "llama3"])
    speeds = rope.get("rope_theta", config.get("rope_theta", 10_000)) ** -(np.arange(0, d, 2) / d)
    if kind != "llama3":
        return speeds / (rope["factor"] if kind == "linear" else 1)
    # To stretch its context, Llama 3 slows the planes that made few turns in the original one.
    turns = speeds * rope["original_max_position_embeddings"] / (2 * np.pi)
    limits = rope["low_freq_factor"], rope["high_freq_factor"]
    return speeds * np.interp(turns, limits, [1 / rope["factor"], 1])
