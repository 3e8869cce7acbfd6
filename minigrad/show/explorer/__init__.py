"""Seeing inside a model: `explore` for a notebook, and each of its views as a plain function."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from minigrad.show.explorer.functions import (
    activations,
    attention,
    figure,
    filters,
    grad_cam,
    integrated_gradients,
    layer_gradients,
    layer_shapes,
    occlusion,
    optimized_input,
    probabilities,
    receptive_field,
    saliency,
    save_html,
    top_images,
    working,
)
from minigrad.show.explorer.samples import Preprocess, Statistics
from minigrad.show.explorer.view import View

if TYPE_CHECKING:
    from minigrad.show.widgets.explorer import Explorer

__all__ = [
    "View", "activations", "attention", "explore", "figure", "filters", "grad_cam",
    "integrated_gradients", "layer_gradients", "layer_shapes", "occlusion", "optimized_input",
    "probabilities", "receptive_field", "saliency", "save_html", "top_images", "working",
]  # fmt: skip


def explore(
    model: Any,
    images: Any,
    classes: Sequence[object] | None = None,
    preprocess: Preprocess | None = None,
    standardized_by: Statistics | None = None,
    **settings: Any,
) -> Explorer:
    """Return a widget that shows what `model` makes of `images`, layer by layer.

    `model` is minigrad's or PyTorch's, and `images` a batch as it takes them. `classes` names the
    outputs, if the model doesn't. `settings` choose the first view, as in `View.change`.

    An upload or a drawing is given the size, channels and range of `images`. If they are
    `(photos - mean) / std`, for photos from 0 to 1, pass `standardized_by=(mean, std)`. For
    anything else, `preprocess` turns an array of shape (3, H, W), from 0 to 1, into one example.
    """
    from minigrad.show.widgets.explorer import Explorer

    return Explorer(View(model, images, classes, preprocess, standardized_by, **settings))
