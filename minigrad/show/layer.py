"""`Show`: a layer that draws whatever passes through it."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from minigrad.context import is_quiet
from minigrad.graph import Array, Node, as_array
from minigrad.nn import Module
from minigrad.ops.effects import Tap
from minigrad.shapes import Shape, ShapeError
from minigrad.show.map_grid import draw_grid
from minigrad.show.output import hide_as_result, notebook_shell, png_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_PICTURES = 20  # from one Show in one cell; later ones each take the place of the last


class Show(Module):
    """Draws values of shape (N, C, H, W) as a grid of samples by channels, and passes them on.

    Call it on an array, or put it in a graph or a `Sequential`. `samples` and `channels` say how
    many to draw, or list which. With `shared_scale=False`, each map is coloured by its own range.

    In a notebook each call adds a picture, until a cell has `MOST_PICTURES` of them. In a script
    it draws on a matplotlib figure, for `plt.show()`. It is silent during training.
    """

    def __init__(
        self,
        title: str = "",
        samples: int | Sequence[int] = 8,
        channels: int | Sequence[int] = 32,
        shared_scale: bool = True,
    ) -> None:
        super().__init__()
        if not isinstance(title, str):
            raise TypeError("Make a Show first, then call it: mg.Show()(maps).")
        self.title, self.samples, self.channels = title, samples, channels
        self.shared_scale = shared_scale
        self._cell, self._calls = "", 0  # the last run of a cell that it drew in, and how often

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if len(args) == 1 and not isinstance(args[0], Node):
            self.draw(as_array(args[0]))
            hide_as_result(args[0])
            return args[0]
        return super().__call__(*args, **kwargs)

    def forward(self, x: Node) -> Node:
        if x.shape is not None:
            require_maps(x.shape)
        return x if is_quiet.get() else Tap(self.draw)(x)

    def figure(self, maps: Any, figure: Figure | None = None) -> Figure:
        """Return the picture of `maps` as a figure, without displaying it."""
        from matplotlib.figure import Figure

        maps = as_array(maps)
        require_maps(maps.shape)
        samples = choose(self.samples, maps.shape[0], "sample")
        channels = choose(self.channels, maps.shape[1], "channel")
        title = " × ".join(map(str, maps.shape))
        if len(channels) < maps.shape[1]:
            title += f", {len(channels)} of the channels"
        title = f"{self.title}  ({title})" if self.title else title
        figure = Figure() if figure is None else figure
        draw_grid(
            figure, maps[np.ix_(samples, channels)], samples, channels, title, self.shared_scale
        )
        return figure

    def draw(self, maps: Array) -> None:
        """Display `maps`."""
        if is_quiet.get():
            return
        shell = notebook_shell()
        if shell is None:
            import matplotlib.pyplot as plt

            require_maps(maps.shape)
            figure = self.figure(maps, plt.figure(f"Show {id(self):x}", clear=True))
            figure.canvas.draw_idle()
            return
        from IPython.display import display

        cell = shell.parent_header.get("msg_id")
        self._cell, self._calls = cell, self._calls + 1 if cell == self._cell else 1
        figure, is_extra = self.figure(maps), self._calls > MOST_PICTURES
        if is_extra:
            note = f"Call {self._calls}, in place of call {MOST_PICTURES}"
            figure.text(0, 0, note, fontsize=9, va="bottom", color="#b91c1c")
        alt = self.title or "feature maps"
        display(
            {"image/png": b64encode(png_of(figure)).decode(), "text/plain": f"<{alt}>"},
            raw=True,
            metadata={"image/png": {"alt": alt}},
            display_id=f"{cell} {id(self)} {min(self._calls, MOST_PICTURES)}",
            update=is_extra,
        )

    def extra_repr(self) -> str:
        return repr(self.title) if self.title else ""


def require_maps(shape: Shape) -> None:
    """Refuse a value that isn't a batch of maps."""
    if len(shape) != 4 or 0 in shape:
        raise ShapeError(
            f"Show draws values of shape (samples, channels, height, width), not {shape}.\n"
            "maps[None] adds an axis of samples. In a model, put Show before nn.Flatten()."
        )


def choose(wanted: int | Sequence[int], available: int, noun: str) -> list[int]:
    """Return the first `wanted` positions, or those that `wanted` lists."""
    chosen = list(range(min(wanted, available)) if isinstance(wanted, int) else wanted)
    if not chosen or not all(0 <= position < available for position in chosen):
        raise ValueError(f"Can't show {noun}s {wanted}: they run from 0 to {available - 1}.")
    return chosen
