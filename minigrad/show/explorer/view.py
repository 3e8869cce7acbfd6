"""What the explorer is looking at. It knows nothing of pictures on a screen, or of Jupyter."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from minigrad.data import as_digit
from minigrad.graph import Array
from minigrad.show.explorer.classes import class_names, find_class
from minigrad.show.explorer.fields import Unit, require_unit
from minigrad.show.explorer.layers import Layer, require_index
from minigrad.show.explorer.probe import Probe
from minigrad.show.explorer.ranking import find_peaks, strongest
from minigrad.show.explorer.samples import Preprocess, Samples, Statistics, as_picture
from minigrad.show.explorer.snapshot import Snapshot
from minigrad.show.explorer.torch_models import expects_standardized, usual_statistics

MODES = (
    "activations", "attention", "output", "filters", "optimised input", "top images", "gradients",
    "saliency", "integrated gradients", "Grad-CAM",
)  # fmt: skip
MAPS_ON_A_PAGE, UNITS_ON_A_PAGE = 54, 144
SETTINGS = (
    "sample", "target", "layer", "mode", "by_activity", "shared_scale", "channel", "pixel", "patch",
    "page",
)  # fmt: skip


class View:
    """A model, a picture, and the choices of the person who is looking.

    `probe` is the run on show. `untouched` is the run with nothing covered or switched off.
    """

    def __init__(
        self,
        model: Any,
        images: Any,
        classes: Sequence[object] | None = None,
        preprocess: Preprocess | None = None,
        standardized_by: Statistics | None = None,
        **settings: Any,
    ) -> None:
        self.model, self.given_classes, self.preprocess = model, classes, preprocess
        self.samples = Samples(images, standardized_by, usual_statistics(model))
        self.off: dict[str, set[int]] = {}
        self.covers: list[tuple[int, int]] = []
        self.sample: int | None = 0
        self.original = as_picture(self.samples.examples[0])
        self.take_snapshot()
        count = len(self.probe.prediction.probabilities())
        if classes is not None and len(classes) not in (count, len(self.classes)):
            raise ValueError(
                f"classes needs one name for each output: {count}, not {len(classes)}."
            )
        self.target: int | None = None
        self.pointed: Unit | None = None  # the element of a map that the pointer is over
        self.pointed_patch: tuple[int, int] | None = None
        self.go_to_first_view()
        self.change(**settings)

    def take_snapshot(self) -> None:
        """Run the model as it is now. Channels stay off only if their layer is as it was."""
        probe = Probe(Snapshot(self.model, self.samples.examples[0]), self.original[None])
        shapes = {layer.name: probe.shape(layer) for layer in probe.layers}
        for name in list(self.off):
            if shapes.get(name) != self.probe.shape(self.probe.layer(name)):
                del self.off[name]
        self.untouched, self._peaks = probe, dict[str, Array]()
        self.classes = class_names(self.model, self.given_classes, probe.prediction)
        self.rerun()

    def go_to_first_view(self) -> None:
        """Open on the last attention, or else on the first convolution."""
        attention = [layer for layer in self.probe.layers if layer.is_attention]
        convolutions = [layer for layer in self.probe.layers if "conv2d" in layer.kind.lower()]
        self.mode = "attention" if attention else "activations"
        self.by_activity, self.is_layer_chosen = False, False
        self.go_to((attention[-1:] or convolutions or self.probe.layers)[0].name)
        # Where a few channels or pixels outshine the rest, one scale would leave most maps blank.
        sizes = np.abs(np.nan_to_num(self.maps()))
        is_faint = np.quantile(sizes, 0.99, axis=(1, 2)) < sizes.max() / 3
        self.shared_scale = not attention and is_faint.mean().item() <= 0.25
        self.by_activity = len(sizes) > 8 and not (attention or self.shared_scale)
        self.go_to(self.layer)

    def go_to(self, layer: str) -> None:
        """Move to the first page of a layer."""
        self.layer, self.page = layer, 0
        self.pixel: tuple[int, int] | None = None
        self.patch: tuple[int, int] | None = None
        self.channel = int(self.order()[0])

    def catch_up(self) -> bool:
        """Follow the model, if it has changed since it was run here, and tell whether it had."""
        if not self.probe.snapshot.is_stale():
            return False
        shape, count = self.probe.shape(self.chosen_layer()), len(self.classes)
        try:
            self.take_snapshot()
        except Exception as error:
            raise RuntimeError(
                f"This picture is out of date. The model now fails: {error}"
            ) from error
        self.pointed = self.pointed_patch = None
        self.target = self.target if len(self.classes) == count else None
        if self.layer not in (layer.name for layer in self.probe.layers):
            self.go_to_first_view()
        elif self.probe.shape(self.probe.layer(self.layer)) != shape:
            self.go_to(self.layer)
        self.mode = self.mode if self.mode in self.modes() else MODES[0]
        return True

    def change(self, **settings: Any) -> None:
        """Set any of `SETTINGS`. A `target` or a `pixel` of None follows the strongest."""
        if unknown := set(settings) - set(SETTINGS):
            raise TypeError(f"There is no setting {min(unknown)!r}. Use: {', '.join(SETTINGS)}.")
        self.pointed = self.pointed_patch = None
        self.catch_up()
        for name in (name for name in SETTINGS if name in settings):
            setattr(self, name, self.checked(name, settings[name]))
            if name == "sample":
                self.load(as_picture(self.samples.examples[self.sample]))
            elif name == "layer":
                self.go_to(self.layer)
                self.is_layer_chosen = True
                if self.mode == "output" or (self.mode == "attention" and not self.is_attention()):
                    self.mode = "activations"
            elif name == "mode":
                self.follow_mode()
            elif name == "by_activity":
                self.page, self.channel = 0, int(self.order()[0])
            elif name == "channel":
                self.page = list(self.order()).index(self.channel) // self.page_size()

    def follow_mode(self) -> None:
        """Move to a layer that suits the mode, if this one doesn't."""
        if self.mode == "attention" and not self.is_attention():
            here = self.probe.layers.index(self.chosen_layer())
            found = [n for n, layer in enumerate(self.probe.layers) if layer.is_attention]
            self.go_to(self.probe.layers[min(found, key=lambda n: abs(n - here))].name)
        elif self.mode == "Grad-CAM" and not self.is_layer_chosen and self.has_maps():
            self.go_to(self.probe.grad_cam_layer(self.target).name)

    def checked(self, name: str, value: Any) -> Any:
        """Return a setting in its usual form, or explain what is wrong with it."""
        counts = {"sample": len(self.samples), "channel": len(self.maps()), "page": self.pages()}
        if name in counts:
            return require_index(value, counts[name], name)
        if name == "layer":
            return self.probe.layer(value).name
        if name == "mode" and value not in self.modes():
            raise ValueError(f"This model has no mode {value!r}. Use: {', '.join(self.modes())}.")
        if name == "target" and isinstance(value, str):
            return find_class(self.classes, value) if value.strip() else None
        if name == "target" and value is not None:
            return self.probe.prediction.target(value)
        if name in ("pixel", "patch") and value is not None:
            row, column = value
            return require_unit(self.maps(), (0, row, column))[1:]
        return value

    def modes(self) -> list[str]:
        """Return those of `MODES` that make sense for this model."""
        applies = {
            "attention": any(layer.is_attention for layer in self.probe.layers),
            "output": self.probe.prediction.kind != "classes",
        }
        return [mode for mode in MODES if applies.get(mode, True)]

    def load(self, picture: Array) -> None:
        """Run the model on a new picture, of shape (C, H, W). Channels that are off stay off."""
        self.untouched = Probe(self.probe.snapshot, picture[None])
        self.original, self.covers = picture, []
        self.rerun()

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
        self.picture = self.original.copy()
        for row, column in self.covers:
            self.picture[:, *self.cover_around(row, column)] = self.samples.blank()
        probe = self.untouched
        probe = Probe(probe.snapshot, self.picture[None]) if self.covers else probe
        self.probe: Probe = probe.switched_off(self.off) if self.off else probe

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
        self.off, self.covers = {}, []
        self.rerun()

    def is_off(self, channel: int) -> bool:
        """Tell whether a channel of the chosen layer is switched off."""
        return channel in self.off.get(self.layer, ())

    def is_attention(self) -> bool:
        """Tell whether the chosen layer holds attention weights."""
        return self.probe.layer(self.layer).is_attention

    def has_maps(self) -> bool:
        """Tell whether any layer tells one place from another."""
        return any(self.probe.maps(layer)[0].size > 1 for layer in self.probe.layers)

    def chosen_layer(self) -> Layer:
        """Return the layer on show. Attention is that of the patch pointed at, or else chosen."""
        layer, patch = self.probe.layer(self.layer), self.pointed_patch or self.patch
        return self.probe.from_patch(layer, patch) if layer.is_attention and patch else layer

    def maps(self) -> Array:
        """Return the chosen layer's value, as (C, H, W)."""
        return self.probe.maps(self.chosen_layer())

    def order(self) -> Array:
        """Return the layer's channels as they are laid out. Switching one off doesn't move it."""
        maps = self.untouched.maps(self.untouched.layer(self.layer))
        if not self.by_activity:
            return np.arange(len(maps))

        def rank() -> Array:
            activity = np.abs(maps).mean(axis=(1, 2)) if maps[0].size > 1 else maps.ravel()
            return strongest(activity, len(maps))

        return self.untouched.cached("order", self.layer, rank)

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
        self._peaks = self._peaks or find_peaks(self.probe.snapshot, self.samples)
        return self._peaks[self.layer][:, self.channel]

    def summary(self) -> str:
        """Say in words what the model makes of the picture, and what has been done to either."""
        prediction = self.probe.prediction
        best, shares = prediction.target(None), prediction.shares
        text = {
            "classes": f"The model says {self.classes[best]} ({shares[best]:.1%}).",
            "map": f"The model gives {shares[best]:.1%} of the map to class {self.classes[best]}.",
            "features": f"The model gives {len(shares)} features for each patch, and no classes.",
        }[prediction.kind]
        if self.target not in (None, best) and prediction.kind != "features":
            text += f" It gives {self.classes[self.target]} {percent(shares[self.target])}."
        if not self.samples.black.any() and expects_standardized(self.model, len(shares)):
            text += " Its published weights expect standardised images, and these are not."
        for layer, channels in self.off.items():
            text += f" Off in layer {layer}: {', '.join(map(str, sorted(channels)))}."
        return text + (f" Covers: {len(self.covers)}." if self.covers else "")


def percent(share: float) -> str:
    """Write a probability. A small one keeps a digit, so that it can be seen to move."""
    return f"{100 * share:.1g}%" if 0 < share < 0.001 else f"{share:.1%}"
