"""Getting a picture in front of the user, in a notebook or in a script."""

from __future__ import annotations

import io
import sys
from base64 import b64encode
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def notebook_shell() -> Any:
    """Return the IPython shell if this code runs in a notebook's kernel, and otherwise None."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return shell if hasattr(shell, "kernel") else None


def hide_as_result(value: object) -> None:
    """Keep the running cell from printing `value` if that turns out to be its last expression."""
    if shell := notebook_shell():
        printers = shell.display_formatter.ipython_display_formatter.singleton_printers
        if id(value) not in printers:
            printers[id(value)] = lambda _: None

            def forget(*_: object) -> None:
                del printers[id(value)]
                shell.events.unregister("post_execute", forget)

            shell.events.register("post_execute", forget)


def png_of(figure: Figure, dpi: float = 100) -> bytes:
    """Render a figure as a PNG, on white so that it reads in a dark theme too."""
    buffer = io.BytesIO()
    figure.savefig(
        buffer, format="png", dpi=dpi, facecolor="white", pil_kwargs={"compress_level": 1}
    )
    return buffer.getvalue()


def data_url(picture: bytes | str) -> str:
    """Return the bytes of a PNG, or the text of an SVG, as the `src` of an HTML image."""
    kind, content = ("svg+xml", picture.encode()) if isinstance(picture, str) else ("png", picture)
    return f"data:image/{kind};base64,{b64encode(content).decode()}"
