"""Seeing inside a model: `explore` for a notebook, and each of its views as a plain function."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from minigrad.nn import Module
from minigrad.show.explorer.functions import (
    activations,
    figure,
    filters,
    grad_cam,
    layer_gradients,
    layer_shapes,
    occlusion,
    probabilities,
    receptive_field,
    saliency,
    top_images,
    working,
)
from minigrad.show.explorer.gallery import Preprocess
from minigrad.show.explorer.view import View

if TYPE_CHECKING:
    from minigrad.show.widgets.explorer import Explorer

__all__ = [
    "View", "activations", "explore", "figure", "filters", "grad_cam", "layer_gradients",
    "layer_shapes", "occlusion", "probabilities", "receptive_field", "saliency", "top_images",
    "working",
]  # fmt: skip


def explore(
    model: Module,
    images: Any,
    classes: Sequence[object] | None = None,
    preprocess: Preprocess | None = None,
    **settings: Any,
) -> Explorer:
    """Return a widget that shows what `model` makes of `images`, layer by layer.

    `images` is a batch as the model takes it. `classes` names the outputs, if `model.classes`
    doesn't. `preprocess` turns an upload or a drawing, of shape (3, H, W) from 0 to 1, into an
    example like those in `images`; without it, their size, channels and range are copied.
    `settings` choose the first view, as in `View.change`.
    """
    from minigrad.show.widgets.explorer import Explorer

    return Explorer(View(model, images, classes, preprocess, **settings))
