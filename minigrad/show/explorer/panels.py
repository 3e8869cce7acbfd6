"""The middle of the explorer's picture, in each of its modes."""

from __future__ import annotations

import math

import numpy as np
from PIL import Image, ImageColor

from minigrad.graph import Array
from minigrad.show.explorer.arithmetic import filters_of
from minigrad.show.explorer.feature_visualization import optimize_input
from minigrad.show.explorer.layer_strip import dimensions, shorten
from minigrad.show.explorer.ranking import strongest
from minigrad.show.explorer.samples import as_picture, to_pillow
from minigrad.show.explorer.view import View
from minigrad.show.surface import FAINT, INK, PALE, Box, Surface
from minigrad.show.tiles import Scale, each_to_its_own_scale, mosaic

LABEL, GAP = 12, 4
SLICES = 16  # of a filter's input channels; more would be too small to read
CLIPPED = 0.01  # of a map's pixels, so that a few hot ones don't dim all the others
INTEGRATION_STEPS = 24
# Grey for the background, then Okabe and Ito's colours, which suit the colour-blind.
CLASS_COLOURS = (
    "#475467", "#e69f00", "#56b4e9", "#009e73", "#f0e442", "#0072b2", "#d55e00", "#cc79a7",
)  # fmt: skip


def paint_middle(surface: Surface, view: View, box: Box) -> None:
    """Paint the view's mode under a title."""
    painter = {
        "attention": paint_attention,
        "output": paint_output,
        "filters": paint_filters,
        "optimised input": paint_optimised_input,
        "top images": paint_top_images,
        "saliency": paint_saliency,
        "integrated gradients": paint_integrated_gradients,
        "Grad-CAM": paint_grad_cam,
    }.get(view.mode, paint_maps)
    title = painter(surface, view, Box(box.left, box.top + 22, box.width, box.height - 52))
    surface.write(box.left, box.top, title, size=13, bold=True, room=box.width)


def shown_maps(view: View) -> Array:
    """Return the chosen layer's gradient if that is the mode, and otherwise its value."""
    if view.mode == "gradients":
        return view.probe.gradient(view.chosen_layer(), view.target)
    return view.maps()


def shown_scale(view: View) -> Scale:
    """Return one colour scale for all of `shown_maps`."""
    key = view.chosen_layer(), view.mode, view.target
    return view.probe.cached("scale", key, lambda: Scale.of(shown_maps(view)))


def own_scales(view: View, maps: Array) -> Array:
    """Bring each map to a reach of 1. Attention often pours into a few idle patches."""
    return each_to_its_own_scale(maps, 4 * CLIPPED if view.is_attention() else CLIPPED)


def cells(area: Box, count: int, shape: tuple[int, ...]) -> list[Box]:
    """Lay out `count` boxes as large as will fit, each with room for a label beneath it."""

    def cell(columns: int) -> Box:
        width, height = (area.width + GAP) // columns, area.height // math.ceil(count / columns)
        return Box(0, 0, max(width - GAP, 1), max(height - LABEL, 1)).fitting(*shape)

    columns = max(range(1, count + 1), key=lambda n: cell(n).width * cell(n).height)
    _, _, width, height = cell(columns)
    return [
        Box(area.left + column * (width + GAP), area.top + row * (height + LABEL), width, height)
        for row, column in (divmod(place, columns) for place in range(count))
    ]


def paint_page(
    surface: Surface, view: View, boxes: list[Box], tiles: list[Array], kind: str = "map"
) -> None:
    """Fill a box with a coloured tile for each channel on the page."""
    shape = view.maps().shape[1:]
    for channel, colours, box in zip(view.on_page().tolist(), tiles, boxes, strict=False):
        surface.place(box, colours)
        surface.outline(box, PALE, 1)
        if view.is_off(channel):
            surface.fill(box, PALE)
            surface.write(box.left + box.width / 2, box.top + box.height / 2 - 8, "off", align=0.5)
        if channel == view.channel:
            surface.outline(box)
        surface.write(box.left, box.top + box.height, str(channel), FAINT, 9)
        surface.mark(box, kind, channel, shape)


def paint_legend(surface: Surface, area: Box, label: str, scale: Scale | None = None) -> None:
    """Write a note under the area, after a colour bar if there is a scale."""
    if scale is None:
        surface.write(area.left, area.top + area.height + 4, label, FAINT, 11, room=area.width)
    else:
        surface.colour_bar(area.left, area.top + area.height + 4, scale, label)


def scaled_page(
    surface: Surface, view: View, area: Box, values: Array, scale: Scale, label: str
) -> tuple[Array, Scale]:
    """Return the page's channels of `values` with the scale for them, and draw its colour bar."""
    page = values[view.on_page()]
    if not view.shared_scale and values[0].size > 1:
        page = own_scales(view, page.reshape(len(page), 1, -1)).reshape(page.shape)
        scale, label = scale.unit(), f"{label}, each map to its own scale"
    paint_legend(
        surface, area, label if np.isfinite(page).all() else "magenta: NaN or infinite", scale
    )
    return page, scale


def heading(view: View) -> str:
    """Name the chosen layer, with its shape and the page."""
    layer = view.chosen_layer()
    name = shorten(layer.name, 135)
    page = f", page {view.page + 1} of {view.pages()}" if view.pages() > 1 else ""
    return f"{name}: {layer.kind}, {dimensions(view.probe.shape(layer))}{page}"


def target_name(view: View) -> str:
    """Name the class that gradients are taken for."""
    return f"“{view.classes[view.probe.prediction.target(view.target)]}”"


def paint_maps(surface: Surface, view: View, area: Box) -> str:
    """Show a page of activations or of gradients."""
    label = "gradient" if view.mode == "gradients" else "activation"
    maps = shown_maps(view)
    page, scale = scaled_page(surface, view, area, maps, shown_scale(view), label)
    boxes = cells(area, len(page), page.shape[1:])
    skip = max(page.shape[2] // boxes[0].width, 1)  # colour no more pixels than can be shown
    paint_page(surface, view, boxes, list(scale.paint(page[:, ::skip, ::skip])))
    return heading(view) + (f", for {target_name(view)}" if view.mode == "gradients" else "")


def paint_attention(surface: Surface, view: View, area: Box) -> str:
    """Show, over the picture, where each head reads for one token."""
    page, scale = scaled_page(surface, view, area, view.maps(), shown_scale(view), "weight")
    boxes = cells(area, len(page) + len(page) % 2, view.picture.shape[1:])
    tiles = [np.asarray(overlay(view, boxes[0], head, scale)) for head in page]
    paint_page(surface, view, boxes, tiles)
    for spare in boxes[len(page) :]:
        surface.place(spare, overlay(view, spare, page.mean(axis=0), scale))
        surface.write(spare.left, spare.top + spare.height, "the mean of these", FAINT, 9)
    return heading(view)


def paint_filters(surface: Surface, view: View, area: Box) -> str:
    """Show a page of filters: in colour if they read a photo, else a slice for each channel."""
    filters = filters_of(view.probe, view.chosen_layer())
    if filters is None:
        surface.write(area.left, area.top, "This layer has no filters.", FAINT)
    elif filters.shape[1] == 3 == view.samples.channels and filters[0, 0].size > 1:
        page = np.nan_to_num(filters[view.on_page()])
        reach = np.abs(filters).max() if view.shared_scale else np.abs(page).max((1, 2, 3))
        levels = 0.5 + 0.5 * page / np.maximum(reach, 1e-30).reshape(-1, 1, 1, 1)
        tiles = [np.asarray(to_pillow(np.nan_to_num(each))) for each in levels]
        paint_page(surface, view, cells(area, len(tiles), tiles[0].shape[:2]), tiles, "channel")
        paint_legend(surface, area, "Each filter's channels as red, green and blue. Grey is zero.")
    else:
        most = SLICES if filters[0, 0].size > 1 else 1024
        label = "weight" if filters.shape[1] <= most else f"first {most} inputs"
        filters = filters[:, :most]
        page, scale = scaled_page(surface, view, area, filters, Scale.of(filters), label)
        tiles = [mosaic(each) for each in scale.paint(page)]
        paint_page(surface, view, cells(area, len(tiles), tiles[0].shape[:2]), tiles, "channel")
    return heading(view)


def overlay(view: View, box: Box, heat: Array, scale: Scale) -> Image.Image:
    """Return a heat map, stretched over a grey copy of the picture, at the size of a box."""
    is_coarse = heat.shape != view.picture.shape[1:]
    how = Image.Resampling.BILINEAR if is_coarse else Image.Resampling.BOX
    stretched = np.asarray(Image.fromarray(heat.astype(np.float32)).resize(box[2:], how))
    grey = view.probe.cached("grey", None, lambda: view.samples.visible(view.picture).convert("L"))
    grey = grey.resize(box[2:], Image.Resampling.BOX).convert("RGB")
    return Image.blend(Image.fromarray(scale.paint(stretched)), grey, 0.4 if is_coarse else 0.15)


def paint_heat(surface: Surface, view: View, area: Box, heat: Array, label: str) -> None:
    """Fill the area with a heat map over the picture."""
    box, scale = area.fitting(*view.picture.shape[1:]), Scale.of(heat)
    if heat.size > 10_000 and (limit := np.quantile(np.abs(heat), 1 - CLIPPED)) > 0:
        scale, label = Scale.of(heat.clip(-limit, limit)), f"{label} (top {CLIPPED:.0%} clipped)"
    surface.place(box, overlay(view, box, heat, scale))
    paint_legend(surface, area, label, scale)


def paint_saliency(surface: Surface, view: View, area: Box) -> str:
    """Show how sensitive the class's score is to each pixel."""
    paint_heat(surface, view, area, view.probe.saliency(view.target), "size of the gradient")
    return f"Saliency for {target_name(view)}"


def paint_integrated_gradients(surface: Surface, view: View, area: Box) -> str:
    """Show each pixel's part in the rise of the class's score, from an input of zeros."""

    def integrate() -> Array:
        zeros = np.zeros_like(view.picture)
        return view.probe.integrated_gradients(view.target, zeros, INTEGRATION_STEPS).sum(axis=0)

    heat = view.probe.cached("integrated", view.probe.prediction.target(view.target), integrate)
    paint_heat(surface, view, area, heat, "part of the score")
    return f"Integrated gradients for {target_name(view)}"


def paint_grad_cam(surface: Surface, view: View, area: Box) -> str:
    """Show the evidence for the class in the chosen layer, or in the last that has maps."""
    if not view.has_maps():
        surface.write(area.left, area.top, "This model has no layer of feature maps.", FAINT)
        return "Grad-CAM"
    is_flat = view.maps()[0].size == 1
    layer = view.probe.grad_cam_layer(view.target) if is_flat else view.chosen_layer()
    heat = view.probe.grad_cam(layer, view.target)
    paint_heat(surface, view, area, heat, "evidence" if heat.any() else "no evidence anywhere")
    return f"Grad-CAM for {target_name(view)} at layer {shorten(layer.name, 110)}"


def paint_optimised_input(surface: Surface, view: View, area: Box) -> str:
    """Show a picture that was made to excite the chosen channel."""
    picture = view.probe.cached(
        "optimised input",
        (view.layer, view.channel, view.patch),
        lambda: optimize_input(view.probe, view.samples, view.chosen_layer(), view.channel),
    )
    surface.place(area.fitting(*picture.shape[1:]), view.samples.visible(picture))
    paint_legend(surface, area, "Grey noise, changed by gradient ascent to excite the channel.")
    return f"What channel {view.channel} of layer {shorten(view.layer, 110)} looks for"


def paint_top_images(surface: Surface, view: View, area: Box) -> str:
    """Show the images of the set on which the chosen channel peaks highest."""
    peaks = view.peaks()
    best = strongest(peaks, 20).tolist()
    for index, box in zip(best, cells(area, len(best), view.picture.shape[1:]), strict=True):
        surface.place(box, view.samples.visible(as_picture(view.samples.examples[index])))
        surface.write(box.left, box.top + box.height, f"{index}: {peaks[index]:.3g}", INK, 9)
        surface.mark(box, "sample", index)
    paint_legend(
        surface, area, "Under each: its number and the channel's peak. Click to look at it."
    )
    layer = shorten(view.layer, 90)
    return f"What excites channel {view.channel} of layer {layer} most, of {len(peaks):,}"


def paint_output(surface: Surface, view: View, area: Box) -> str:
    """Show the class of each pixel, beside the chance of one class. Or show the features."""
    prediction, size = view.probe.prediction, view.picture.shape[1:]
    if prediction.kind == "features":
        surface.place(area.fitting(*size), output_picture(view))
        paint_legend(surface, area, "Patches of a like colour have like features.")
        return "The output's three principal components"
    (first, second), scale = cells(area, 2, size), Scale(0, 1, "viridis")
    chances = prediction.chances[prediction.target(view.target)]
    surface.place(first, output_picture(view))
    surface.place(second, overlay(view, second, chances, scale))
    paint_legend(surface, area, f"probability of {target_name(view)}", scale)
    return f"The class of each pixel, and the probability of {target_name(view)}"


def output_picture(view: View) -> Image.Image:
    """Colour a map by each pixel's class, or patches by their features' principal components."""

    def colour() -> Image.Image:
        logits = np.nan_to_num(view.probe.prediction.logits)
        if view.probe.prediction.kind == "features":
            return to_pillow(principal_components(logits))
        palette = np.array([ImageColor.getrgb(each) for each in CLASS_COLOURS], np.uint8)
        classes = Image.fromarray(palette[logits.argmax(axis=0) % len(palette)])
        grey = view.samples.visible(view.picture).convert("L").convert("RGB")
        return Image.blend(classes.resize(grey.size, Image.Resampling.NEAREST), grey, 0.35)

    return view.probe.cached("output", None, colour)


def principal_components(maps: Array) -> Array:
    """Sum up maps of shape (C, H, W) in three, each stretched to run from 0 to 1."""
    rows = maps.reshape(len(maps), -1)
    components = np.linalg.svd(rows - rows.mean(axis=1, keepdims=True), full_matrices=False).Vh
    components = np.resize(components, (3, rows.shape[1]))
    low, high = np.quantile(components, [0.02, 0.98], axis=1, keepdims=True)
    return (
        ((components - low) / np.maximum(high - low, 1e-9)).clip(0, 1).reshape(3, *maps.shape[1:])
    )
