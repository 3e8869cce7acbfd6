"""The right of the explorer's picture: one channel enlarged, and the sum behind one pixel."""

from __future__ import annotations

import numpy as np

from minigrad.graph import Array
from minigrad.show.explorer.arithmetic import Working, working_of
from minigrad.show.explorer.panels import own_scales, shown_maps, shown_scale
from minigrad.show.explorer.ranking import strongest
from minigrad.show.explorer.view import View
from minigrad.show.surface import FAINT, INK, PALE, Box, Surface

MAP, LINE = 170, 15
LARGEST_WINDOW = 7  # rows or columns; in a larger one the numbers would be too small to read


def paint_channel(surface: Surface, view: View, area: Box) -> None:
    """Show the channel, and how the pixel in hand was computed."""
    unit, (left, top, width, _) = view.unit(), area
    is_flat = view.maps()[0].size == 1
    title = f"{'Head' if view.is_attention() else 'Unit' if is_flat else 'Channel'} {unit[0]}"
    surface.write(left, top, title + ", switched off" * view.is_off(unit[0]), size=13, bold=True)
    if not is_flat:
        paint_map(surface, view, Box(left, top + 22, MAP, MAP))
    working, y = (
        working_of(view.probe, view.chosen_layer(), unit),
        top + (22 if is_flat else MAP + 30),
    )
    terms: list[tuple[str, float]] = []
    if working.window is not None:
        y, terms = paint_window(surface, working, Box(left, y, width, 0))
    steps = working.steps[:1] + working.steps[1:][-3:]
    if is_flat and view.mode == "gradients":
        steps.append(("gradient", float(shown_maps(view)[unit])))
    for line, (label, number) in enumerate([*terms, *steps]):
        is_step = line >= len(terms)
        surface.write(left, y, label, INK if is_step else FAINT, 11, room=width - 60)
        surface.write(left + width, y, f"{number:z.4g}", size=11, bold=is_step, align=1)
        y += LINE


def paint_map(surface: Surface, view: View, room: Box) -> None:
    """Enlarge the channel in hand, and mark its pixel."""
    channel, row, column = unit = view.unit()
    maps = shown_maps(view)
    box, values, scale = room.fitting(*maps.shape[1:]), maps[channel], shown_scale(view)
    if not view.shared_scale:
        values, scale = own_scales(view, values), scale.unit()
    surface.place(box, scale.paint(values))
    surface.outline(box, PALE, 1)
    surface.mark(box, "map", channel, maps.shape[1:])
    surface.outline(box.part(maps.shape[1:], [row], [column]))
    facts = {
        "row, column": f"{row}, {column}",
        "gradient" if view.mode == "gradients" else "value": f"{maps[unit]:z.4g}",
        "map's lowest": f"{maps[channel].min():z.3g}",
        "map's highest": f"{maps[channel].max():z.3g}",
    }
    for line, (label, text) in enumerate(facts.items()):
        surface.write(room.left + MAP + 10, room.top + 38 * line, label, FAINT, 11)
        surface.write(room.left + MAP + 10, room.top + 38 * line + 14, text, bold=line == 1)


def paint_window(
    surface: Surface, working: Working, area: Box
) -> tuple[int, list[tuple[str, float]]]:
    """Show the window and the weights of the channel that adds most, if their numbers fit.

    Return the height at which to go on, and terms that add up to the sum.
    """
    window, weights, _ = working
    assert window is not None
    if window[0].size == 1 or max(window.shape[1:]) > LARGEST_WINDOW:
        return area.top, [] if weights is None else largest_products(window, weights)
    parts = (window * (1 if weights is None else weights)).sum(axis=(1, 2))
    channel, rows = int(strongest(np.abs(parts), 1)[0]), window.shape[1]
    grid = Box(area.left, area.top + 14, area.width // 2 - 7, rows * min(91 // rows, 22))
    paint_numbers(surface, grid, window[channel], "window")
    if weights is None:
        return grid.top + grid.height + 4, []
    surface.write(area.left + area.width / 2 + 1, grid.top + grid.height / 2 - 8, "×", align=0.5)
    paint_numbers(
        surface, grid._replace(left=grid.left + grid.width + 14), weights[channel], "weights"
    )
    terms = [(f"these, from input channel {channel}", float(parts[channel]))]
    terms += [(f"from {len(parts) - 1} more", float(np.delete(parts, channel).sum()))]
    return grid.top + grid.height + 4, terms if len(parts) > 1 else []


def largest_products(window: Array, weights: Array) -> list[tuple[str, float]]:
    """Write out the few products that add most to a sum, and then the rest as one term."""
    products = window * weights
    chosen, terms = strongest(np.abs(products).ravel(), 6), []
    for place in zip(*np.unravel_index(chosen, products.shape), strict=True):
        index = ", ".join(map(str, place if window[0].size > 1 else place[:1]))
        label = f"input[{index}]:  {window[place]:z.3g} × {weights[place]:z.3g}"
        terms.append((label, float(products[place])))
    if (others := np.delete(products, chosen)).size:
        terms.append((f"{others.size:,} more products", float(others.sum())))
    return terms


def paint_numbers(surface: Surface, box: Box, values: Array, title: str) -> None:
    """Paint a small array with its numbers, each to as many decimals as fit in its cell."""
    size = {6: 8, 7: 7}.get(values.shape[1], 9 if values.shape[1] > 3 else 10)
    room = int(box.width / values.shape[1] / (0.66 * size))

    def fitted(value: float) -> str:
        texts = [f"{value:z.{decimals}f}" for decimals in (4, 3, 2, 1, 0)]
        texts = [text.replace("0.", ".") if abs(value) < 1 else text for text in texts]
        return "0" if value == 0 else next((t for t in texts if len(t) <= min(room, 6)), "…")

    surface.write(box.left, box.top - 14, title, FAINT, 10)
    surface.table(box, values, fitted, size)
