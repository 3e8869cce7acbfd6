"""What every widget shares: a still picture, and clearing up when its cell is run again."""

from __future__ import annotations

import base64
from collections.abc import Callable, Sequence
from typing import Any

import ipywidgets

from minigrad.show.output import notebook_shell

# For each cell, the run of it that last made widgets, and those widgets.
_made_by_cell: dict[str, tuple[str, list[Dashboard]]] = {}


class Dashboard(ipywidgets.VBox):  # type: ignore[misc]
    """A column of controls and pictures. Subclasses say what to show where widgets can't render."""

    def __init__(self, children: Sequence[ipywidgets.Widget] = ()) -> None:
        super().__init__(children)
        if shell := notebook_shell():
            request = shell.parent_header
            cell = request.get("metadata", {}).get("cellId") or request["content"].get("code", "")
            run, dashboards = _made_by_cell.get(cell, ("", []))
            if run != request["msg_id"]:
                while dashboards:
                    dashboards.pop().close()
            _made_by_cell[cell] = (request["msg_id"], [*dashboards, self])

    def still(self) -> bytes | str:
        """Return the current view, as the bytes of a PNG or the text of an SVG."""
        raise NotImplementedError

    def close(self) -> None:
        """Release this widget and all that is inside it."""
        if self.comm is not None:
            close_parts(self)
            super().close()

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, Any]:
        bundle, still = super()._repr_mimebundle_(**kwargs), self.still()
        bundle["text/plain"] = f"<{type(self).__name__}: open it in JupyterLab to interact>"
        if isinstance(still, str):
            return bundle | {"image/svg+xml": still}
        return bundle | {"image/png": base64.b64encode(still).decode()}


def button(label: str, action: Callable[[], object], width: int = 80) -> ipywidgets.Button:
    """Return a button that calls `action`."""
    made = ipywidgets.Button(description=label, layout={"width": f"{width}px"})
    made.on_click(lambda _: action())
    return made


def close_parts(widget: ipywidgets.Widget) -> None:
    """Close the widgets that another is made of, which ipywidgets would keep alive for ever."""
    parts = [getattr(widget, name, None) for name in ("layout", "style")]
    for part in [*getattr(widget, "children", ()), *parts]:
        if isinstance(part, ipywidgets.Widget):
            close_parts(part)
            part.close()
