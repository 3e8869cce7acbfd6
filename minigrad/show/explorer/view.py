"""What the explorer is looking at. It knows nothing of pictures on a screen, or of Jupyter."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from minigrad.data import as_digit
from minigrad.graph import Array
from minigrad.nn import Module
from minigrad.show.explorer.fields import Unit, require_unit
from minigrad.show.explorer.layers import require_index
from minigrad.show.explorer.probe import Probe
from minigrad.show.explorer.ranking import find_peaks, strongest
from minigrad.show.explorer.samples import Preprocess, Samples, Statistics, as_picture

MODES = ("activations", "filters", "gradients", "saliency", "Grad-CAM", "top images")
MAPS_ON_A_PAGE, UNITS_ON_A_PAGE = 64, 144
SETTINGS = (
    "sample", "layer", "mode", "target", "by_activity", "shared_scale", "channel", "pixel", "page",
)  # fmt: skip


class View:
    """A model, a picture, and the choices of the person who is looking.

    `probe` is the run on show. `untouched` is the run with nothing covered or switched off.
    """

    def __init__(
        self,
        model: Module,
        images: Any,
        classes: Sequence[object] | None = None,
        preprocess: Preprocess | None = None,
        standardized_by: Statistics | None = None,
        **settings: Any,
    ) -> None:
        self.model, self.preprocess = model, preprocess
        self.samples = Samples(images, standardized_by)
        self.weights: dict[str, Array] = {}  # as they were when the model was last run
        self._peaks: dict[str, Array] = {}
        self.off: dict[str, set[int]] = {}
        self.covers: list[tuple[int, int]] = []
        self.sample: int | None = 0
        self.load(as_picture(self.samples.examples[0]))
        self.classes = class_names(model, classes, len(self.probe.scores))
        weighted = [each for each in self.probe.layers if each.kind.lower() == "conv2d"]
        self.layer = (weighted or self.probe.layers)[0].name
        self.mode, self.by_activity, self.shared_scale = MODES[0], False, True
        self.channel = self.page = 0
        self.target: int | None = None
        self.pixel: tuple[int, int] | None = None
        self.pointed: Unit | None = None  # what the pointer is over, if it is over a map
        self.change(**settings)

    def change(self, **settings: Any) -> None:
        """Set any of `SETTINGS`. A `target` or a `pixel` of None follows the strongest."""
        if unknown := set(settings) - set(SETTINGS):
            raise TypeError(f"There is no setting {min(unknown)!r}. Use: {', '.join(SETTINGS)}.")
        self.pointed = None
        if self.is_stale():
            self.rerun()
        for name in (name for name in SETTINGS if name in settings):
            setattr(self, name, self.checked(name, settings[name]))
            if name == "sample":
                self.load(as_picture(self.samples.examples[self.sample]))
            elif name == "layer":
                self.page, self.pixel, self.channel = 0, None, int(self.order()[0])
            elif name in ("channel", "by_activity"):
                self.page = list(self.order()).index(self.channel) // self.page_size()

    def checked(self, name: str, value: Any) -> Any:
        """Return a setting in its usual form, or explain what is wrong with it."""
        counts = {"sample": len(self.samples), "channel": len(self.maps()), "page": self.pages()}
        if name in counts:
            return require_index(value, counts[name], name)
        if name == "layer":
            return self.probe.layer(value).name
        if name == "mode" and value not in MODES:
            raise ValueError(f"There is no mode {value!r}. Use: {', '.join(MODES)}.")
        if name == "target" and value is not None:
            return self.probe.target(value)
        if name == "pixel" and value is not None:
            row, column = value
            return require_unit(self.maps(), (0, row, column))[1:]
        return value

    def load(self, picture: Array) -> None:
        """Run the model on a new picture, of shape (C, H, W). Channels that are off stay off."""
        self.untouched = Probe(self.model, picture[None], self.samples.shape)
        self.original, self.covers = picture, []
        self.rerun()

    def is_stale(self) -> bool:
        """Tell whether the model has been trained or loaded since it was last run here."""
        now = self.model.named_state()
        return not all(np.array_equal(now[name].data, self.weights.get(name, ())) for name in now)

    def load_photo(self, photo: Array) -> None:
        """Look at a photo, of shape (3, H, W) from 0 to 1."""
        self.load(self.samples.adopt(photo, self.preprocess))
        self.sample = None

    def load_drawing(self, ink: Array) -> None:
        """Look at a drawing, 0 for paper and 1 for ink. For a reader of digits it is centred."""
        is_digit = self.samples.is_light_on_dark and self.original.shape == (1, 28, 28)
        if is_digit and self.preprocess is None:
            self.load(self.samples.from_levels(as_digit(ink)))
            self.sample = None
        else:
            self.load_photo(np.stack([1 - ink] * 3))

    def rerun(self) -> None:
        """Run the model with the covers laid on and the channels switched off."""
        if self.is_stale():
            self.weights, self._peaks = self.model.state_dict(), {}
            self.untouched = Probe(self.model, self.original[None], self.samples.shape)
        self.picture = self.original.copy()
        for row, column in self.covers:
            self.picture[:, *self.cover_around(row, column)] = self.samples.blank()
        self.probe = self.untouched
        self.thumbnails: dict[str, Any] = {}  # kept for the painter until the next run
        if self.covers or self.off:
            self.probe = Probe(self.model, self.picture[None], self.samples.shape, self.off)

    def cover_around(self, row: int, column: int) -> tuple[slice, slice]:
        """Return the rows and the columns that a cover centred on this pixel hides."""
        reach = min(self.picture.shape[1:]) // 8
        down, across = (slice(max(at - reach, 0), at + reach + 1) for at in (row, column))
        return down, across

    def toggle_cover(self, row: int, column: int) -> None:
        """Cover the picture around a pixel, or lift the covers that hide it."""

        def hides(cover: tuple[int, int]) -> bool:
            down, across = self.cover_around(*cover)
            return down.start <= row < down.stop and across.start <= column < across.stop

        others = [cover for cover in self.covers if not hides(cover)]
        self.covers = others if others != self.covers else [*others, (row, column)]
        self.rerun()

    def switch(self, off: bool) -> None:
        """Switch the chosen channel off, or on again."""
        channels = self.off.pop(self.layer, set()) - {self.channel}
        if off or channels:
            self.off[self.layer] = channels | {self.channel} if off else channels
        self.rerun()

    def restore(self) -> None:
        """Lift every cover and switch every channel on."""
        self.off = {}
        self.load(self.original)

    def is_off(self, channel: int) -> bool:
        """Tell whether a channel of the chosen layer is switched off."""
        return channel in self.off.get(self.layer, ())

    def maps(self) -> Array:
        """Return the chosen layer's value, as (C, H, W)."""
        return self.probe.maps(self.probe.layer(self.layer))

    def order(self) -> Array:
        """Return the layer's channels as they are laid out. Switching one off doesn't move it."""
        maps = self.untouched.maps(self.untouched.layer(self.layer))
        if self.by_activity:
            return strongest(np.abs(maps).mean(axis=(1, 2)), len(maps))
        return np.arange(len(maps))

    def page_size(self) -> int:
        """Return the number of channels on a full page."""
        return MAPS_ON_A_PAGE if self.maps()[0].size > 1 else UNITS_ON_A_PAGE

    def pages(self) -> int:
        """Return the number of pages that the layer's channels fill."""
        return -(-len(self.maps()) // self.page_size())

    def on_page(self) -> Array:
        """Return the channels on the chosen page."""
        return self.order()[self.page * self.page_size() :][: self.page_size()]

    def unit(self) -> Unit:
        """Return the element to explain: the one pointed at, else chosen, else strongest."""
        if self.pointed is not None:
            return self.pointed
        values = self.maps()[self.channel]
        row, column = self.pixel or divmod(int(values.argmax()), values.shape[1])
        return self.channel, row, column

    def peaks(self) -> Array:
        """Return the chosen channel's peak on each image. One run serves every channel."""
        self._peaks = self._peaks or find_peaks(self.model, self.samples)
        return self._peaks[self.layer][:, self.channel]

    def summary(self) -> str:
        """Say in words what the model makes of the picture, and what has been done to either."""
        best = self.probe.target(None)
        name, shares = self.classes[best], self.probe.probabilities()
        text = f"The model says {name} ({shares[best]:.1%})."
        if len(shares) == 1:
            text = f"The model gives {name} a probability of {shares[0]:.1%}."
        for layer, channels in self.off.items():
            text += f" Off in layer {layer}: {', '.join(map(str, sorted(channels)))}."
        return text + (f" Covers: {len(self.covers)}." if self.covers else "")


def class_names(model: Module, classes: Sequence[object] | None, count: int) -> list[str]:
    """Name a model's outputs as the caller says, else as the model says, else by number."""
    if classes is None:
        own = getattr(model, "classes", None)
        classes = own if isinstance(own, list | tuple) and len(own) == count else range(count)
    if len(classes) != count:
        raise ValueError(f"classes needs one name for each output: {count}, not {len(classes)}.")
    return [str(name) for name in classes]
