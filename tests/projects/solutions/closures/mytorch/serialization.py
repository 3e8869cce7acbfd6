"""Checkpoints, as JSON. It is bulkier than a pickle, but loading it can never run code."""

import json
from pathlib import Path

import numpy as np

from .autograd import Tensor


def save(state, path):
    """Write dicts and lists of numbers, strings, arrays and tensors to a file."""
    Path(path).write_text(json.dumps(state, default=encode), encoding="utf-8")


def load(path):
    return json.loads(Path(path).read_text(encoding="utf-8"), object_hook=decode)


def encode(value):
    if isinstance(value, Tensor):
        return {"__tensor__": value.data}
    return {"__array__": value.tolist(), "dtype": value.dtype.name}


def decode(fields):
    if "__tensor__" in fields:
        return Tensor(fields["__tensor__"])
    if "__array__" in fields:
        return np.array(fields["__array__"], fields["dtype"])
    return fields
