"""The explorer's controls. Each one changes the `View`, which is then painted afresh."""

from __future__ import annotations

import functools
import html
import io
import itertools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import ipywidgets as widgets

from minigrad.data import load_image
from minigrad.files import PathLike, write_atomically
from minigrad.graph import Array
from minigrad.show.explorer.classes import class_labels
from minigrad.show.explorer.html_page import html_page
from minigrad.show.explorer.layer_strip import dimensions
from minigrad.show.explorer.painting import INPUT, WIDTH, paint
from minigrad.show.explorer.view import View
from minigrad.show.widgets.canvas import Canvas
from minigrad.show.widgets.dashboard import Dashboard, button
from minigrad.show.widgets.pad import Pad
from minigrad.show.widgets.upload import Upload

SLOW_MODES = ("top images", "integrated gradients", "optimised input")  # each runs the model often


class Explorer(Dashboard):
    """The widget that `mg.explore` returns. `view` holds its state, and `change` alters it."""

    def __init__(self, view: View) -> None:
        self.view, self.is_refreshing = view, False
        self.controls = make_controls(len(view.samples))
        for name, control in self.controls.items():
            control.observe(functools.partial(self.on_control, name), "value")
        self.canvas = Canvas(self.on_pointer, width=WIDTH)
        self.canvas.layout.grid_area = "picture"
        self.status = widgets.HTML().add_class("minigrad-status")
        self.upload = Upload(self.on_file, functools.partial(self.say, is_error=True))
        self.pad = Pad(lambda ink: self.attempt(lambda: view.load_drawing(ink)))
        # The pad lies over the input. Margins in per cent are all of the width.
        self.pad.layout.grid_area, self.pad.layout.display = "picture", "none"
        self.pad.layout.width = f"{INPUT.width / WIDTH:%}"
        self.pad.layout.margin = f"{INPUT.top / WIDTH:%} 0 auto {INPUT.left / WIDTH:%}"
        buttons = [
            self.upload,
            button("Draw", self.toggle_pad, width=60),
            button("Undo changes", lambda: self.attempt(self.undo), width=124),
            button("Save PNG", lambda: self.on_save(".png"), width=86),
            button("Save HTML", lambda: self.on_save(".html"), width=94),
        ]
        panel = widgets.HBox([*self.controls.values(), *buttons], layout={"flex_flow": "wrap"})
        stack = {
            "grid_template_areas": '"picture"',
            "grid_template_columns": f"minmax(0, {WIDTH}px)",
        }
        super().__init__(
            [panel, self.status, widgets.GridBox([self.canvas, self.pad], layout=stack)]
        )
        self.refresh()

    def change(self, **settings: Any) -> None:
        """Change the view from code, as in `change(layer="3", mode="Grad-CAM")`."""
        try:
            self.view.change(**settings)
        finally:
            self.refresh()

    def save(self, path: PathLike) -> None:
        """Write the picture as a PNG or, if the name ends in .html, a page with every layer."""
        picture, is_page = self.still(), Path(path).suffix.lower() in (".html", ".htm")
        write_atomically(path, html_page(self.view).encode() if is_page else picture)

    def still(self) -> bytes:
        if self.view.catch_up():
            self.refresh()
        return bytes(self.canvas.picture)

    def redraw(self) -> None:
        """Paint the view, and send the picture to the browser."""
        self.surface = paint(self.view)
        self.canvas.picture = self.surface.png()

    def refresh(self) -> None:
        """Bring the controls, the picture and the line above it into step with the view."""
        self.is_refreshing = True
        try:
            show_settings(self.view, self.controls)
        finally:
            self.is_refreshing = False
        if self.view.mode in SLOW_MODES:
            self.say(f"Working out the {self.view.mode}...")
        self.redraw()
        self.say(self.view.summary())

    def say(self, message: str, is_error: bool = False) -> None:
        """Put a line of plain text above the picture."""
        style = "color:var(--jp-error-color1, #b91c1c);font-weight:bold" if is_error else ""
        text = html.escape(message, quote=False)
        self.status.value = f'<div style="line-height:20px;{style}">{text}</div>'

    @contextmanager
    def reporting(self, context: str = "") -> Iterator[None]:
        """Show an error in the widget, since Jupyter would hide one raised in a callback."""
        try:
            yield
        except Exception as error:
            self.say(f"{context}{error}", is_error=True)

    def attempt(self, action: Callable[[], object], context: str = "") -> None:
        """Do what the user asked, to the model as it is now, and show the result."""
        with self.reporting(context):
            self.view.catch_up()
            action()
            self.refresh()

    def apply(self, **settings: Any) -> None:
        """Change settings for the user."""
        with self.reporting():
            self.change(**settings)

    def on_control(self, name: str, event: Any) -> None:
        """Follow a control that the user has moved."""
        if self.is_refreshing:
            return
        if name == "off":
            self.attempt(lambda: self.view.switch(event.new))
        else:
            self.apply(**{name: event.new - 1 if name == "page" else event.new})

    def on_pointer(self, kind: str, x: float, y: float) -> None:
        """Explain the pixel under the pointer, and choose whatever is clicked."""
        hit, view = self.surface.at(x, y), self.view
        if kind == "move":
            with self.reporting():
                self.hover(x, y)
        elif hit and hit.kind == "input":
            self.attempt(lambda: view.toggle_cover(hit.row, hit.column))
        elif hit and hit.kind == "patch":
            self.apply(patch=None if view.patch == hit[2:] else hit[2:])
        elif hit and hit.kind == "map":
            self.apply(channel=hit.which, pixel=hit[2:])
        elif hit:
            self.apply(**{hit.kind: hit.which})

    def hover(self, x: float, y: float) -> None:
        """Follow the pointer over a map, or over the patches of the input."""
        view = self.view
        if view.catch_up():
            self.refresh()
        hit = self.surface.at(x, y)
        unit = hit[1:] if hit and hit.kind == "map" else None
        patch = hit[2:] if hit and hit.kind == "patch" else None
        if (unit, patch) != (view.pointed, view.pointed_patch):
            view.pointed, view.pointed_patch = unit, patch
            self.redraw()

    def on_file(self, name: str, content: bytes) -> None:
        """Look at an uploaded photo."""
        self.pad.layout.display = "none"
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

    def on_save(self, suffix: str) -> None:
        """Save in the working folder, under a name that no file has yet."""
        paths = (Path(f"explorer-{number}{suffix}") for number in itertools.count(1))
        path = next(path for path in paths if not path.exists())
        with self.reporting(f"Can't save {path}: "):
            self.say(f"Saving {path}...")
            self.save(path)
            self.say(f"Saved as {path.resolve()}")


def make_controls(samples: int) -> dict[str, Any]:
    """Make a control for each setting. `show_settings` gives them their choices and values."""

    def labelled(kind: type, label: str, width: int, **traits: Any) -> Any:
        looks = {"layout": {"width": f"{width}px"}, "style": {"description_width": "initial"}}
        return kind(description=label, **looks, **traits)

    def tick(label: str, width: int) -> Any:
        return widgets.Checkbox(description=label, indent=False, layout={"width": f"{width}px"})

    search = {"placeholder": "the likeliest; type to search", "continuous_update": False}
    return {
        "layer": labelled(widgets.Dropdown, "Layer", 300),
        "mode": labelled(widgets.Dropdown, "Show", 210),
        "target": labelled(widgets.Combobox, "Class", 250, **search),
        "channel": labelled(widgets.BoundedIntText, "Channel", 130),
        "off": tick("Switch it off", 108),
        "page": labelled(widgets.BoundedIntText, "Page", 96, min=1),
        "by_activity": tick("Most active first", 132),
        "shared_scale": tick("One colour scale", 136),
        "sample": labelled(widgets.BoundedIntText, "Sample", 124, max=samples - 1),
    }


def show_settings(view: View, controls: dict[str, Any]) -> None:
    """Set the controls to match a view."""
    probe, labels = view.probe, class_labels(view.classes)
    layers = [(f"{e.name}: {e.kind}, {dimensions(probe.shape(e))}", e.name) for e in probe.layers]
    for name, options in [("layer", layers), ("mode", view.modes()), ("target", labels)]:
        if list(controls[name].options) != options:
            controls[name].options = options
    controls["channel"].max, controls["page"].max = len(view.maps()) - 1, view.pages()
    controls["page"].disabled = view.pages() == 1
    shown = {
        "off": view.is_off(view.channel),
        "page": view.page + 1,
        "target": "" if view.target is None else labels[view.target],
        "sample": controls["sample"].value if view.sample is None else view.sample,
    }
    for name, control in controls.items():
        control.value = shown[name] if name in shown else getattr(view, name)
