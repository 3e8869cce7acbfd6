"""Boxes and arrows, laid out from left to right and written as SVG."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from statistics import fmean

from minigrad.files import PathLike, write_atomically

# Fill and outline. The diagram brings its own white ground, so it reads in any theme.
STYLES = {
    "op": ("#f3f4f6", "#6b7280"),
    "variable": ("#dbeafe", "#2563eb"),
    "constant": ("#ffffff", "#9ca3af"),
    "parameter": ("#dcfce7", "#15803d"),
    "block": ("#ede9fe", "#6d28d9"),
    "active": ("#fef3c7", "#b45309"),
    "wrong": ("#fee2e2", "#b91c1c"),
}
INKS = {"value": "#1d4ed8", "grad": "#b45309"}  # for lines that begin with these words
CHARACTER, LINE, PADDING, ACROSS, DOWN, MARGIN = 7.3, 16, 8, 34, 14, 12
# Room for every arrow in every column that it crosses would grow as the square of the graph.
# So in a large picture the longest arrows are dashed, and share one lane along the top.
MOST_PLACES = 4000


@dataclass(eq=False)
class Box:
    """A heading and some lines of text, with an arrow from each of `inputs`."""

    lines: Sequence[str]
    inputs: Sequence[Box] = ()
    style: str = "op"


@dataclass(eq=False)
class Place:
    """Room in a column: for a box, or with no box for an arrow that passes through."""

    box: Box | None
    before: list[Place] = field(default_factory=list)
    after: list[Place] = field(default_factory=list)
    x: float = 0
    y: float = 0  # of the middle
    width: float = 0

    @property
    def height(self) -> float:
        """The room needed from top to bottom."""
        return 0 if self.box is None else LINE * len(self.box.lines) + PADDING


class Diagram:
    """A picture of boxes, each listed after its inputs. It displays itself in a notebook.

    One that is wider than `wrap` pixels goes on in another row, as a line of text would.
    """

    def __init__(self, boxes: Sequence[Box], wrap: float = math.inf) -> None:
        self.boxes, self.wrap = boxes, wrap

    @functools.cached_property
    def svg(self) -> str:
        """The picture's text."""
        return render(arrange(into_columns(self.boxes)), self.wrap)

    def save(self, path: PathLike) -> None:
        """Write the picture to an .svg file."""
        if Path(path).suffix.lower() != ".svg":
            raise ValueError(f"A drawing is saved as SVG: end the name {path} with .svg.")
        write_atomically(path, self.svg.encode())

    def _repr_svg_(self) -> str:
        return self.svg

    def __repr__(self) -> str:
        return f"<Diagram of {len(self.boxes)} boxes>"


def into_columns(boxes: Sequence[Box]) -> list[list[Place]]:
    """Put each box just before its first user, and give long arrows room in the columns between."""
    distance = dict.fromkeys(boxes, 0)
    for box in reversed(boxes):
        for source in box.inputs:
            distance[source] = max(distance[source], distance[box] + 1)
    columns: list[list[Place]] = [[] for _ in range(max(distance.values(), default=0) + 1)]
    trails: dict[Box, list[Place]] = {}  # a box's own place, then those that its arrows pass

    def add(box: Box | None, column: int, before: list[Place]) -> Place:
        place = Place(box, before)
        columns[column].append(place)
        for earlier in before:
            earlier.after.append(place)
        return place

    for box in boxes:
        before = []
        for source in box.inputs:
            trail, steps = trails[source], distance[source] - distance[box]
            steps = 1 if steps * len(boxes) > MOST_PLACES else steps
            while len(trail) < steps:
                trail.append(add(None, distance[source] - len(trail), [trail[-1]]))
            before.append(trail[steps - 1])
        trails[box] = [add(box, distance[box], before)]
    return columns[::-1]


def arrange(columns: list[list[Place]]) -> list[Place]:
    """Set every position, sweeping back and forth to bring each place level with its neighbours."""
    x: float = MARGIN
    for column in columns:
        longest = max((len(line) for p in column if p.box for line in p.box.lines), default=0)
        for place in column:
            place.x, place.width = x, max(longest, 2) * CHARACTER + 2 * PADDING
        x += max(longest, 2) * CHARACTER + 2 * PADDING + ACROSS
    for sweep in range(5):
        for column in columns if sweep % 2 else reversed(columns):
            stack(
                column, {place: level_with(place, looks_back=bool(sweep % 2)) for place in column}
            )
    places = [place for column in columns for place in column]
    top = min((place.y - place.height / 2 for place in places), default=0)
    for place in places:
        place.y += MARGIN - top
    return places


def level_with(place: Place, looks_back: bool) -> float:
    """Return the height at which the arrows on one side of a place would be flattest."""
    if looks_back and (sources := [other.y for other in place.before if adjoins(other, place)]):
        return fmean(sources)
    ports = [
        port(other, other.before.index(place)) for other in place.after if adjoins(place, other)
    ]
    return fmean(ports) if ports else place.y


def adjoins(left: Place, right: Place) -> bool:
    """Tell whether two places are in neighbouring columns."""
    return right.x - left.x - left.width < 2 * ACROSS


def port(place: Place, position: int) -> float:
    """Return the height at which an input's arrow arrives. The first input is at the top."""
    return place.y + place.height * ((position + 1) / (len(place.before) + 1) - 0.5)


def stack(column: list[Place], wanted: dict[Place, float]) -> None:
    """Put a column's places as near as they can be to the heights wanted, without overlapping."""
    column.sort(key=wanted.__getitem__)
    for place in column:
        place.y = wanted[place]
    for above, place in itertools.pairwise(column):
        place.y = max(place.y, above.y + (above.height + place.height) / 2 + DOWN)
    drift = fmean([place.y - wanted[place] for place in column] or [0])
    for place in column:
        place.y -= drift


def render(places: list[Place], wrap: float) -> str:
    """Write the picture in rows, each of which is a window on a stretch of its columns."""
    height = max((place.y + place.height / 2 for place in places), default=0) + MARGIN
    cuts, end = [0.0], 0.0
    for place in places:
        end = place.x + place.width + MARGIN
        if end - cuts[-1] > wrap and place.x - ACROSS > cuts[-1]:
            cuts.append(place.x - ACROSS / 2)
    rows, width = [], 0.0
    for number, (left, right) in enumerate(itertools.pairwise([*cuts, end])):
        size, width = f"{right - left:.0f}", max(width, right - left)
        crossing = [p for p in places if p.x > left and any(s.x < right for s in p.before)]
        rows += [
            f'<svg y="{number * height:.0f}" width="{size}" height="{height:.0f}" '
            f'viewBox="{left:.0f} 0 {size} {height:.0f}">',
            *(arrows_into(place) for place in crossing),
            *(box_at(place, place.box) for place in places if place.box and left < place.x < right),
            "</svg>",
        ]
    height *= len(cuts)
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height:.0f}" '
        f'viewBox="0 0 {width:.0f} {height:.0f}" style="max-width:100%;height:auto" '
        'font-family="DejaVu Sans Mono,Menlo,Consolas,monospace" font-size="12">',
        '<rect width="100%" height="100%" rx="6" fill="#ffffff"/>',
        *rows,
        "</svg>",
    ])  # fmt: skip


def arrows_into(place: Place) -> str:
    """Write the curves that end at a place."""
    parts = []
    for position, source in enumerate(place.before):
        x, y, start = place.x, port(place, position), source.x + source.width
        pen, lane = 'stroke-width="1.2"', MARGIN / 2
        route = bend(start, source.y, x - 6, y)
        if not adjoins(source, place):
            pen = 'stroke-width="0.8" stroke-dasharray="4 4"'
            route = f"{bend(start, source.y, start + ACROSS, lane)}H{x - ACROSS:.0f}"
            route += bend(x - ACROSS, lane, x - 6, y)
        end = x if place.box else x + place.width
        path = f"M{start:.0f} {source.y:.0f}{route}H{end:.0f}"
        parts.append(f'<path d="{path}" fill="none" stroke="#6b7280" {pen}/>')
        if place.box:
            parts.append(f'<path d="M{x:.0f} {y:.0f}l-7 -3.5v7z" fill="#6b7280"/>')
    return "".join(parts)


def bend(left: float, before: float, right: float, after: float) -> str:
    """Write a curve from one height to another, which starts and ends level."""
    middle = (left + right) / 2
    return f"C{middle:.0f} {before:.0f} {middle:.0f} {after:.0f} {right:.0f} {after:.0f}"


def box_at(place: Place, box: Box) -> str:
    """Write one box and its text."""
    fill, outline = STYLES[box.style]
    top, stroke = place.y - place.height / 2, 2.5 if box.style in ("active", "wrong") else 1
    parts = [
        f'<rect x="{place.x:.0f}" y="{top:.0f}" width="{place.width:.0f}" '
        f'height="{place.height:.0f}" rx="6" fill="{fill}" stroke="{outline}" '
        f'stroke-width="{stroke}"/>'
    ]
    for row, line in enumerate(box.lines):
        ink = "#111827" if row == 0 else INKS.get(line.partition(" ")[0], "#4b5563")
        text = escape("".join(c if c.isprintable() else " " for c in line))
        parts.append(
            f'<text x="{place.x + place.width / 2:.0f}" y="{top + LINE * (row + 1):.0f}" '
            f'fill="{ink}" text-anchor="middle" font-weight="{400 if row else 700}">{text}</text>'
        )
    return "".join(parts)
