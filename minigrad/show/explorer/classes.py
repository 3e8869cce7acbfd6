"""The names of a model's outputs, and finding one by what a person types."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from minigrad.show.explorer.prediction import Prediction
from minigrad.show.explorer.torch_models import published_classes


def class_names(model: Any, given: Sequence[object] | None, prediction: Prediction) -> list[str]:
    """Name the classes as the caller says, else as the model says, else by number.

    Names that no longer fit the model are passed over.
    """
    count = len(prediction.shares)
    if prediction.kind == "features":
        return [f"feature {index}" for index in range(count)]
    own = getattr(model, "classes", None)
    for names in (given, own if isinstance(own, list | tuple) else published_classes(model, count)):
        if names is not None and len(names) == count:
            return [str(name) for name in names]
        if names is not None and len(names) == 1 and prediction.is_binary:
            return [f"not {names[0]}", str(names[0])]
    return ["no", "yes"] if prediction.is_binary else [str(index) for index in range(count)]


def class_labels(names: Sequence[str]) -> list[str]:
    """Return the names as a menu lists them: with their numbers, since two may be the same."""
    return [name if name == str(index) else f"{name} ({index})" for index, name in enumerate(names)]


def find_class(names: Sequence[str], text: str) -> int:
    """Return the class that has this label, name or number, or the only one with it in its name."""
    wanted, labels = text.strip().casefold(), class_labels(names)
    folded = [name.casefold() for name in names]
    for found in (
        [index for index, label in enumerate(labels) if label.casefold() == wanted],
        [index for index, name in enumerate(folded) if name == wanted],
        [index for index in range(len(names)) if str(index) == wanted],
        [index for index, name in enumerate(folded) if wanted in name],
    ):
        if len(found) == 1:
            return found[0]
        if found:
            some = ", ".join(labels[index] for index in found[:6])
            raise ValueError(f"{len(found)} classes match {text!r}. Choose one, such as {some}.")
    raise ValueError(f"No class has {text!r} in its name.")
