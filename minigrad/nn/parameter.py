"""The leaves that belong to a model: parameters, which are learned, and buffers, which are kept."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from minigrad.graph import Array, Stored, as_array
from minigrad.shapes import Shape


class State(Stored):
    """A leaf whose `data` may change between runs. It is a private copy, of a fixed `dtype`."""

    __slots__ = ("_data", "dtype")

    def __init__(self, data: Any, dtype: DTypeLike = np.float32) -> None:
        self.dtype = np.dtype(np.float32 if dtype is None else dtype)
        self._data: Array | None = None
        super().__init__(as_array(data), type(self).__name__.lower())
        self.scope = None

    @classmethod
    def unfilled(cls, shape: Shape | None, dtype: DTypeLike = np.float32) -> Self:
        """Return one that has no data yet, and whose `shape` is only partly known."""
        state = cls(0, dtype)
        state._data, state.shape = None, shape
        return state

    def __getstate__(self) -> tuple[None, dict[str, Any]]:
        # For copy.deepcopy, which would otherwise read `data` even from a parameter that has none.
        slots = [name for kind in type(self).__mro__ for name in vars(kind).get("__slots__", ())]
        return None, {
            name: getattr(self, name) for name in slots if name not in ("data", "__weakref__")
        }

    @property
    def is_filled(self) -> bool:
        """Whether there is data yet. A lazy layer has none until it meets its first input."""
        return self._data is not None

    @property
    def data(self) -> Array:
        """The current value. Change it in place, or assign a new array."""
        if self._data is None:
            raise RuntimeError(
                f"{self.name!r} has no values yet, because its layer is waiting to see its first "
                "input. Run the model on one batch, or load weights into it."
            )
        return self._data

    @data.setter
    def data(self, value: Any) -> None:
        if value is not self._data:
            self.adopt(np.array(as_array(value), dtype=self.dtype, order="C"))

    def adopt(self, array: Array) -> None:
        """Take an array that nobody else holds as the data, with no copy."""
        self._data = np.asarray(array, dtype=self.dtype, order="C")
        self.shape = self._data.shape


class Buffer(State):
    """An array that is saved with a model but not learned, such as a running mean."""

    __slots__ = ()


class Parameter(State):
    """An array that training changes. It is float32 unless `dtype` says otherwise.

    `Parameter(data, False)` is frozen, as in PyTorch.
    """

    __slots__ = ("_grad", "requires_grad")

    def __init__(
        self, data: Any, dtype: DTypeLike | bool = np.float32, requires_grad: bool = True
    ) -> None:
        super().__init__(data, np.float32 if isinstance(dtype, bool) else dtype)
        self.requires_grad = dtype if isinstance(dtype, bool) else requires_grad
        self.grad = None

    @property
    def grad(self) -> Array | None:
        """The gradient from the latest step, or None. No later step changes this array."""
        return self._grad

    @grad.setter
    def grad(self, value: Any) -> None:
        self._grad = None if value is None else np.array(value, dtype=self.dtype, order="C")
