"""The way in from PyTorch. Only a call of `from_torch` imports it."""

from __future__ import annotations

from typing import Any

from minigrad import nn


def from_torch(model: Any, example: Any) -> nn.Module:
    """Return a minigrad module with the tree, names, weights and modes of a PyTorch model.

    `example` is a batch as the model takes it, an array or a tensor, or a tuple of them for several
    inputs. The result takes any batch size and needs no PyTorch. It is checked against `model` on
    the example, and `model` is left as it was.
    """
    from minigrad.convert.converter import convert

    return convert(model, example)
