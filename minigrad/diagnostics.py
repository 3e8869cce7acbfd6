"""The words for a run that has gone wrong: what is missing, and where the trouble began."""

from __future__ import annotations

import linecache
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from minigrad.graph import Array, Node


def missing_feed(missing: list[Node], feeds: Mapping[Any, Any]) -> ValueError:
    """Explain which variables have no value, and why if it can be told."""
    names = [node.name for node in missing]
    message = f"No value was fed for {', '.join(map(repr, names[:10]))}."
    if any(isinstance(key, Node) and key.name in names for key in feeds):
        return ValueError(
            f"{message} Another Variable of that name was fed. If you ran the cell that creates "
            "it again, run the cells that build the graph again too."
        )
    given = ", ".join(repr(getattr(key, "name", key)) for key in feeds) or "nothing"
    return ValueError(f"{message} You fed {given}. Add it, as in run({{{names[0]!r}: value}}).")


def running_note(node: Node, inputs: Sequence[Array]) -> str:
    """Say what was running when an op failed."""
    shapes = " and ".join(str(value.shape) for value in inputs)
    return f"{node.name} was running on shapes {shapes}. {whereabouts(node)}"


def whereabouts(node: Node) -> str:
    """Say which layer and which line of the user's code built `node`."""
    if node.origin is None:
        return "It is an input of the graph."
    file, line = node.origin
    layer = "" if node.scope is None else f" by {node.scope},"
    code = linecache.getline(file, line).strip()
    return f"That node was built{layer} at line {line} of {os.path.basename(file)}:\n    {code}"


def first_non_finite(values: Mapping[Node, Array], output: Node) -> Node:
    """Follow a NaN or an infinity in `output` back to the node where it first appears."""
    while True:
        spoilt = [source for source in output.inputs if not np.isfinite(values[source]).all()]
        if not spoilt:
            return output
        # An infinity may be meant, as in a mask. A NaN never is.
        output = next((node for node in spoilt if np.isnan(values[node]).any()), spoilt[0])
