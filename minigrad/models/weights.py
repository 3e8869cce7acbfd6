"""What GPT-2 and Llama share in being built from a published configuration and its weights."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from minigrad import nn


def require_settings(config: Mapping[str, Any], **supported: Sequence[Any]) -> None:
    """Refuse a setting that would make the model compute something that ours doesn't."""
    for name, values in supported.items():
        if name in config and config[name] not in values:
            raise ValueError(
                f"This model has {name}={config[name]!r}, and minigrad supports only "
                f"{' or '.join(map(repr, values))}."
            )


def empty_embedding(vocabulary: int, width: int) -> nn.Embedding:
    """Return a table with no values yet. Drawing random ones would take twice its memory."""
    table = nn.Embedding(0, width)
    table.num_embeddings, table.weight = vocabulary, nn.Parameter.unfilled((vocabulary, width))
    return table


def scoring_layer(table: nn.Embedding, tied: bool) -> nn.Linear:
    """Return the layer that scores each token. If `tied`, its weights are the table itself."""
    layer = nn.Linear(None, table.num_embeddings, bias=False)
    if tied:
        layer.weight = table.weight
    return layer


def translate(name: str, names: Mapping[str, str]) -> str:
    """Replace the parts of a dotted name that `names` lists."""
    return re.sub(rf"\b(?:{'|'.join(map(re.escape, names))})", lambda part: names[part[0]], name)
