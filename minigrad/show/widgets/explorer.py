"""The explorer's controls. Each one changes the `View`, which is then painted afresh."""

from __future__ import annotations

import functools
import io
import itertools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ipywidgets as widgets

from minigrad.data import load_image
from minigrad.files import PathLike, write_atomically
from minigrad.graph import Array
from minigrad.show.explorer.painting import WIDTH, paint
from minigrad.show.explorer.panels import dimensions
from minigrad.show.explorer.view import MODES, View
from minigrad.show.widgets.canvas import Canvas
from minigrad.show.widgets.dashboard import Dashboard, button
from minigrad.show.widgets.pad import Pad
from minigrad.show.widgets.upload import Upload


class Explorer(Dashboard):
    """The widget that `mg.explore` returns. `view` holds its state, and `change` alters it."""

    def __init__(self, view: View) -> None:
        self.view, self.is_refreshing = view, False
        self.controls = make_controls(view)
        for name, control in self.controls.items():
            control.observe(functools.partial(self.on_control, name), "value")
        self.canvas = Canvas(self.on_pointer, width=WIDTH)
        self.status = widgets.Label().add_class("minigrad-status")
        self.upload = Upload(self.on_file, self.say)
        self.pad = Pad(lambda ink: self.attempt(lambda: view.load_drawing(ink)))
        self.pad.layout.display = "none"
        buttons = [
            self.upload,
            button("Draw", self.toggle_pad, width=120),
            button("Undo changes", lambda: self.attempt(self.undo), width=120),
            button("Save PNG", self.on_save, width=120),
        ]
        first = [self.controls[name] for name in ("layer", "mode", "target", "shared_scale")]
        second = [self.controls[name] for name in ("channel", "off", "page", "by_activity")]
        rows = [first, second, [self.controls["sample"], *buttons]]
        panel = widgets.VBox([widgets.HBox(row, layout={"flex_flow": "wrap"}) for row in rows])
        super().__init__([widgets.HBox([panel, self.pad]), self.canvas, self.status])
        self.refresh()

    def change(self, **settings: Any) -> None:
        """Change the view from code, as in `change(layer="3", mode="Grad-CAM")`."""
        try:
            self.view.change(**settings)
        finally:
            self.refresh()

    def save(self, path: PathLike) -> None:
        """Write the picture to a PNG file."""
        write_atomically(path, self.still())

    def still(self) -> bytes:
        return bytes(self.canvas.picture)

    def redraw(self) -> None:
        """Paint the view, and send the picture to the browser."""
        self.surface = paint(self.view)
        self.canvas.picture = self.surface.png()

    def refresh(self) -> None:
        """Bring the controls, the picture and the line beneath it into step with the view."""
        view, self.is_refreshing = self.view, True
        try:
            self.controls["channel"].max = len(view.maps()) - 1
            self.controls["page"].max = view.pages()
            self.controls["page"].disabled = view.pages() == 1
            shown = {"off": view.is_off(view.channel), "page": view.page + 1}
            shown["target"] = -1 if view.target is None else view.target
            shown["sample"] = self.controls["sample"].value if view.sample is None else view.sample
            for name, control in self.controls.items():
                control.value = shown[name] if name in shown else getattr(view, name)
        finally:
            self.is_refreshing = False
        self.redraw()
        self.say(view.summary())

    def say(self, message: str) -> None:
        """Put a line of plain text under the picture."""
        self.status.value = message

    def attempt(self, action: Callable[[], object], context: str = "") -> None:
        """Do what the user asked. An error goes in the widget, since Jupyter would hide it."""
        try:
            action()
            self.refresh()
        except Exception as error:
            self.say(f"{context}{error}")

    def on_control(self, name: str, event: Any) -> None:
        """Follow a control that the user has moved."""
        if self.is_refreshing:
            return
        value = event.new - 1 if name == "page" else event.new
        if name == "target" and value == -1:
            value = None
        if name == "mode" and value == "top images":
            self.say(f"Running the model on {len(self.view.samples):,} images...")
        if name == "off":
            self.attempt(lambda: self.view.switch(value))
        else:
            self.attempt(lambda: self.view.change(**{name: value}))

    def on_pointer(self, kind: str, x: float, y: float) -> None:
        """Explain the pixel under the pointer, and choose whatever is clicked."""
        hit, view = self.surface.at(x, y), self.view
        if kind == "move":
            pointed = hit[1:] if hit and hit.kind == "map" else None
            if pointed != view.pointed:
                view.pointed = pointed
                self.redraw()
        elif hit and hit.kind == "input":
            self.attempt(lambda: view.toggle_cover(hit.row, hit.column))
        elif hit and hit.kind == "map":
            self.attempt(lambda: view.change(channel=hit.which, pixel=(hit.row, hit.column)))
        elif hit:
            self.attempt(lambda: view.change(**{hit.kind: hit.which}))

    def on_file(self, name: str, content: bytes) -> None:
        """Look at an uploaded photo."""
        self.attempt(lambda: self.view.load_photo(self.read(content)), f"{name}: ")

    def read(self, content: bytes) -> Array:
        """Decode a photo at the samples' size. A user's `preprocess` gets all of it."""
        samples = self.view.samples
        size = None if self.view.preprocess else (samples.height, samples.width)
        return load_image(io.BytesIO(content), size)

    def undo(self) -> None:
        """Lift covers and switch channels on. With none of those, go back to the sample."""
        if self.view.covers or self.view.off:
            self.view.restore()
        else:
            self.view.change(sample=self.controls["sample"].value)

    def toggle_pad(self) -> None:
        """Bring out the drawing pad, or put it away."""
        self.pad.layout.display = "block" if self.pad.layout.display == "none" else "none"

    def on_save(self) -> None:
        """Save the picture in the working folder, under a name that no file has yet."""
        paths = (Path(f"explorer-{number}.png") for number in itertools.count(1))
        path = next(path for path in paths if not path.exists())
        try:
            self.save(path)
            self.say(f"Saved as {path.resolve()}")
        except OSError as error:
            self.say(f"Can't save {path}: {error.strerror}.")


def make_controls(view: View) -> dict[str, Any]:
    """Make a control for each setting. `Explorer.refresh` gives them their values."""
    layers = [
        (f"{layer.name}: {layer.kind}, {dimensions(view.probe.shape(layer))}", layer.name)
        for layer in view.probe.layers
    ]
    classes = [("the likeliest", -1), *zip(view.classes, itertools.count())]

    def labelled(kind: type, label: str, width: int, **traits: Any) -> Any:
        looks = {"layout": {"width": f"{width}px"}, "style": {"description_width": "56px"}}
        return kind(description=label, **looks, **traits)

    def tick(label: str) -> Any:
        return widgets.Checkbox(description=label, indent=False, layout={"width": "144px"})

    return {
        "layer": labelled(widgets.Dropdown, "Layer", 292, options=layers),
        "mode": labelled(widgets.Dropdown, "Show", 180, options=MODES),
        "target": labelled(widgets.Dropdown, "Class", 220, options=classes),
        "shared_scale": tick("One colour scale"),
        "channel": labelled(widgets.BoundedIntText, "Channel", 144),
        "off": tick("Switch it off"),
        "page": labelled(widgets.BoundedIntText, "Page", 180, min=1),
        "by_activity": tick("Most active first"),
        "sample": labelled(widgets.BoundedIntText, "Sample", 144, max=len(view.samples) - 1),
    }
