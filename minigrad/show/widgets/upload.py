"""A button that uploads a picture of any likely size."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import anywidget

LARGEST = 100_000_000  # bytes


class Upload(anywidget.AnyWidget):  # type: ignore[misc]
    """Calls `on_file(name, content)` with the chosen file, or `on_refusal(why)` if it is too large.

    The file comes in pieces. In one message, a phone's photo can exceed what Jupyter's server
    accepts.
    """

    _esm = Path(__file__).with_name("upload.js").read_text(encoding="utf-8")

    def __init__(
        self, on_file: Callable[[str, bytes], object], on_refusal: Callable[[str], object]
    ) -> None:
        super().__init__()
        self.on_file, self.on_refusal = on_file, on_refusal
        self.received = bytearray()
        self.on_msg(self._receive)

    def _receive(self, widget: object, piece: dict[str, Any], buffers: Sequence[bytes]) -> None:
        if piece["size"] > LARGEST:
            self.on_refusal(f"{piece['name']} is over {LARGEST // 10**6} MB. Use a smaller copy.")
            return
        if piece["start"] == 0:
            self.received.clear()
        if piece["start"] != len(self.received):  # left over from a file that was abandoned
            return
        self.received += b"".join(buffers)
        if len(self.received) < piece["size"]:
            self.send({"next": len(self.received)})
        else:
            content, self.received = bytes(self.received), bytearray()
            self.on_file(piece["name"], content)
