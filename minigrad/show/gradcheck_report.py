"""`mg.gradcheck`: the framework's check, with a report that draws itself in a notebook."""

from __future__ import annotations

import functools
from html import escape
from typing import Any

from minigrad import gradient_check
from minigrad.show.diagram import Diagram
from minigrad.show.graph_diagram import MOST_NODES, drawable, graph_diagram
from minigrad.show.output import data_url


class DrawnReport(gradient_check.Report):
    """A report that shows the graph under its text, with each wrong rule marked in red."""

    def diagram(self) -> Diagram:
        """Draw the graph. Nodes that could not be measured are amber."""
        marks = dict.fromkeys(self.unmeasured, "active") | dict.fromkeys(self.faults, "wrong")
        return graph_diagram(drawable(self.order), marks=marks)

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        bundle = {"text/plain": repr(self)}
        if not self and len(self.order) <= MOST_NODES:
            text = f'<pre style="white-space:pre-wrap">{escape(repr(self))}</pre>'
            # As an image, the drawing survives in a notebook that isn't trusted yet.
            url = data_url(self.diagram().svg)
            bundle["text/html"] = f'{text}<img alt="The graph" src="{url}" style="max-width:100%">'
        return bundle


@functools.wraps(gradient_check.gradcheck, assigned=["__doc__"])
def gradcheck(*args: Any, **kwargs: Any) -> DrawnReport:
    return DrawnReport(**vars(gradient_check.gradcheck(*args, **kwargs)))
