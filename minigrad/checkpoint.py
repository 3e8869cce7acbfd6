"""Saving a model, and its optimiser, to a safetensors file, and loading them again.

The model's arrays keep their `state_dict` names, and the optimiser's begin with `OPTIMIZER`.
The metadata holds the format's version and a checksum of the arrays.
"""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import safetensors.numpy

from minigrad.files import PathLike, write_atomically
from minigrad.graph import Array
from minigrad.interrupts import uninterrupted
from minigrad.nn import Module
from minigrad.optim import Optimizer
from minigrad.safetensors_file import read_arrays, read_metadata

FORMAT = "1"
OPTIMIZER = ".optimizer."  # no name in a model can start with a dot


class CheckpointError(ValueError):
    """A file is not a checkpoint, is damaged, or doesn't fit the model."""


def save(path: PathLike, model: Module, optimizer: Optimizer | None = None) -> None:
    """Write a checkpoint. If the write is cut short, any earlier file at `path` is left whole."""
    if not isinstance(model, Module):
        raise TypeError("The path comes first, then the model: mg.save(path, model).")
    arrays, metadata = model.state_dict(), {"minigrad_format": FORMAT}
    if optimizer is not None:
        arrays |= {OPTIMIZER + name: array for name, array in optimizer.state_dict().items()}
        metadata["optimizer"] = type(optimizer).__name__
    # safetensors writes an array's memory as it lies, which scrambles a transposed one.
    arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    metadata["sha256"] = checksum(arrays)
    write_atomically(Path(path).expanduser(), safetensors.numpy.save(arrays, metadata))


@uninterrupted()
def load(path: PathLike, model: Module, optimizer: Optimizer | None = None) -> None:
    """Load a checkpoint, or weights in a safetensors file from another library.

    If anything is wrong with the file, neither model nor optimiser changes.
    """
    try:
        arrays, metadata = read(Path(path).expanduser())
        weights = {name: a for name, a in arrays.items() if not name.startswith(OPTIMIZER)}
        memory = {
            name.removeprefix(OPTIMIZER): a for name, a in arrays.items() if name not in weights
        }
        # safetensors' `save_model` stores tied weights once, and notes their other names.
        for name in model.named_state().keys() - weights.keys():
            if metadata.get(name) in weights:
                weights[name] = weights[metadata[name]]
        if optimizer is not None:
            saved, wanted = metadata.get("optimizer", "no optimiser"), type(optimizer).__name__
            if saved != wanted:
                raise ValueError(f"It was saved with {saved}, not with {wanted}.")
            optimizer.check_state(memory)
        model.load_state_dict(weights)
    except ValueError as error:
        raise CheckpointError(f"Can't load {path}. {error}") from None
    if optimizer is not None:
        optimizer.load_state_dict(memory)


def read(path: Path) -> tuple[dict[str, Array], dict[str, str]]:
    """Return a checkpoint's arrays and metadata, once the file is known to be whole."""
    metadata = read_metadata(path)
    if (version := metadata.get("minigrad_format", FORMAT)) != FORMAT:
        raise ValueError(
            f"It has format {version}, and this minigrad reads {FORMAT}: upgrade minigrad."
        )
    arrays = dict(read_arrays(path))
    if "minigrad_format" in metadata and metadata.get("sha256") != checksum(arrays):
        raise ValueError("It is damaged: its contents don't match its checksum.")
    return arrays, metadata


def checksum(arrays: Mapping[str, Array]) -> str:
    """Return a digest of the arrays' names, types, shapes and contents."""
    digest = hashlib.sha256()
    for name in sorted(arrays):
        array = arrays[name]
        digest.update(f"{name} {array.dtype.name} {array.shape}".encode())
        digest.update(array.data)
    return digest.hexdigest()
