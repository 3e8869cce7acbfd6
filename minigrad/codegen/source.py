"""`to_source`, and the result that it returns."""

from __future__ import annotations

import functools
import importlib
from dataclasses import dataclass
from typing import Any

from minigrad.codegen.capture import capture
from minigrad.codegen.emit import write_file
from minigrad.codegen.fold import Folder
from minigrad.codegen.generalise import with_limits
from minigrad.codegen.members import stored_arrays
from minigrad.codegen.tables import Tables, tabulate
from minigrad.codegen.targets.minigrad import Speller
from minigrad.codegen.targets.pytorch import TorchSpeller
from minigrad.context import looking
from minigrad.graph import Array

TARGETS = {"minigrad": Speller, "torch": TorchSpeller}


@dataclass(eq=False, repr=False)
class Source:
    """A Python file that defines `Model`, with its weights and each class's attribute table."""

    text: str
    arrays: dict[str, Array]
    tables: Tables
    target: str

    @functools.cached_property
    def state_dict(self) -> dict[str, Any]:
        """The weights as `Model().load_state_dict` takes them: `arrays`, or tensors for PyTorch."""
        if self.target != "torch":
            return self.arrays
        try:
            torch = importlib.import_module("torch")
        except ImportError as error:
            error.add_note("Tensors need PyTorch. The same weights are in .arrays, for NumPy.")
            raise
        return {name: torch.tensor(array) for name, array in self.arrays.items()}

    def build(self) -> Any:
        """Run the text, and return a `Model` with the weights loaded."""
        namespace: dict[str, Any] = {"__name__": "model"}
        exec(compile(self.text, "<model>", "exec"), namespace)
        model = namespace["Model"]()
        model.load_state_dict(self.state_dict)
        return model

    def __repr__(self) -> str:
        return self.text

    def _repr_markdown_(self) -> str:
        return f"```python\n{self.text}```"


@looking
def to_source(model: Any, example: Any, target: str = "minigrad") -> Source:
    """Write a model, or the graph behind some nodes, as source for "minigrad" or for "torch".

    For a model, `example` is an input, or a tuple of them. For nodes it is their feeds, whose
    order becomes the order of the arguments of `forward`. If a model's own code reads a shape or
    `self.training`, the source checks for the shapes or the mode that it was written for.

    >>> import minigrad as mg
    >>> x = mg.Variable("x")
    >>> print(to_source(mg.tanh(x) * 2 + x, {x: 1.0}).text.splitlines()[-1].strip())
    return mg.tanh(x) * 2 + x
    """
    if target not in TARGETS:
        raise ValueError(f'target must be "minigrad" or "torch", not {target!r}.')
    graph = capture(model, example)
    if graph.model is not None:
        graph = with_limits(graph)
    speller = TARGETS[target](graph)
    folder = Folder(graph, speller)
    root = folder.fold_all()
    tables = tabulate(folder.blueprints.values(), root)
    text = write_file(folder.blueprints.values(), root, speller)
    return Source(text, stored_arrays(root, graph.dtype), tables, target)
