"""What every widget shares: a still picture, and clearing up when its cell is run again."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

import anywidget
import ipywidgets
import traitlets
from IPython.display import display

from minigrad.show.output import data_url, notebook_shell

# A saved notebook keeps no widget, and JupyterLab puts an error in its place. So the still
# picture is an output of its own, which hides that error, and which a live widget hides in turn.
STILL = """<div class="minigrad-still" data-widget="{id}"><style>
.jp-OutputArea-child:has(+ * .minigrad-still):not(:has(.minigrad-monitor)) {{ display: none }}
</style><p><em>This is a still picture. Run the cell to use the widget.</em></p>
<img alt="{name}" src="{url}" style="max-width:100%"></div>"""

# For each cell, the run of it that last made widgets, and those widgets.
_made_by_cell: dict[str, tuple[str, list[Dashboard]]] = {}


class KernelMonitor(anywidget.AnyWidget):  # type: ignore[misc]
    """Hides a dashboard's still picture while its kernel is there, and its controls afterwards."""

    _esm = Path(__file__).with_name("kernel_monitor.js").read_text(encoding="utf-8")
    dashboard = traitlets.Unicode().tag(sync=True)


class Dashboard(ipywidgets.VBox):  # type: ignore[misc]
    """A column of controls and pictures. Subclasses say what to show where widgets can't render."""

    def __init__(self, children: Sequence[ipywidgets.Widget] = ()) -> None:
        super().__init__()
        self.children = [KernelMonitor(dashboard=self.model_id), *children]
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

    def _ipython_display_(self) -> None:
        name, widget = type(self).__name__, ""
        if self.comm is not None:
            widget = self.model_id
            view = {"version_major": 2, "version_minor": 0, "model_id": widget}
            display({"application/vnd.jupyter.widget-view+json": view, "text/plain": ""}, raw=True)
        still = STILL.format(id=widget, name=name, url=data_url(self.still()))
        text = f"<{name}: open it in JupyterLab to interact>"
        display({"text/html": still, "text/plain": text}, raw=True)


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
