"""One HTML page on which a run can be browsed by layer and channel, with no kernel."""

from __future__ import annotations

import io
import math
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from PIL import Image

from minigrad.graph import Array
from minigrad.show.explorer.blocks import into_blocks
from minigrad.show.explorer.layer_strip import dimensions
from minigrad.show.explorer.layers import Layer
from minigrad.show.explorer.panels import output_picture
from minigrad.show.explorer.ranking import strongest
from minigrad.show.explorer.view import View, percent
from minigrad.show.output import data_url
from minigrad.show.tiles import Scale, each_to_its_own_scale, palette, tile

PIXELS_IN_A_LAYER, SMALLEST_MAP = 210_000, 14  # larger layers are shrunk, but no further than this
LEVELS = 64  # of colour; all 256 would make the page half as large again


def html_page(view: View) -> str:
    """Write the page for the picture on show, with its covers and the channels that are off."""
    prediction = view.probe.prediction
    likeliest = strongest(prediction.shares, 0 if prediction.kind == "features" else 5)
    template = Path(__file__).with_name("html_page.html").read_text(encoding="utf-8")
    return jinja2.Template(template, autoescape=True).render(
        title=type(view.model).__name__,
        summary=view.summary(),
        picture=png_url(view.samples.visible(view.picture)),
        output=None if prediction.kind == "classes" else png_url(output_picture(view)),
        predictions=[(view.classes[n], percent(prediction.shares[n])) for n in likeliest],
        blocks=into_blocks(view.probe),
        layers={layer.name: describe(view, layer) for layer in view.probe.layers},
        first={"layer": view.layer, "channel": view.channel},
    )


def describe(view: View, layer: Layer) -> dict[str, Any]:
    """Return what the page's script needs of a layer. All its maps are in one picture."""
    maps = view.probe.maps(layer).astype(np.float32)
    count, height, width = maps.shape
    low, high = maps.min(axis=(1, 2)), maps.max(axis=(1, 2))
    is_flat = height * width == 1
    shrink = min(math.sqrt(maps.size / PIXELS_IN_A_LAYER), max(height, width) / SMALLEST_MAP)
    if (factor := math.ceil(shrink)) > 1:
        maps = np.stack([np.asarray(Image.fromarray(each).reduce(factor)) for each in maps])
    maps = maps if is_flat else each_to_its_own_scale(maps)
    scale, columns = Scale.of(maps), math.ceil(math.sqrt(count))
    grid = np.pad(maps, [(0, -count % columns), (0, 0), (0, 0)]).reshape(
        -1, columns, *maps.shape[1:]
    )
    note = "One colour scale." if is_flat else "Each map is scaled to its own peak."
    return {
        "title": f"{layer.name}: {layer.kind}, {dimensions(view.probe.shape(layer))}",
        "note": note + (f" Shrunk to {dimensions(maps.shape[1:])}." if factor > 1 else ""),
        "sprites": png_url(indexed(tile(grid, 0, 0), scale)),
        "colours": png_url(Image.fromarray(scale.paint(np.linspace(*scale[:2], LEVELS)[None]))),
        "ends": [f"{end:.3g}" for end in scale[:2]],
        "grid": grid.shape[:2],
        "aspect": width / height,
        "ranges": [
            f"{a:z.3g}" + (f" to {b:z.3g}" if a != b else "")
            for a, b in zip(low, high, strict=True)
        ],
    }


def indexed(values: Array, scale: Scale) -> Image.Image:
    """Colour an array with a small palette, which makes a far smaller file than full colour."""
    step = 256 // LEVELS
    image = Image.fromarray((scale.levels(values) // step).astype(np.uint8))
    image.putpalette(palette(scale.colors)[::step].tobytes())
    return image


def png_url(image: Image.Image) -> str:
    """Return a picture as the `src` of an HTML image."""
    file = io.BytesIO()
    image.save(file, "png")
    return data_url(file.getvalue())
