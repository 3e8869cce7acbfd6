"""The English text that comes with minigrad."""

from __future__ import annotations

import gzip
from pathlib import Path


def austen() -> str:
    """Return Jane Austen's Pride and Prejudice and Persuasion, with a paragraph on each line.

    >>> austen().splitlines()[3][:39]
    'It is a truth universally acknowledged,'
    """
    path = Path(__file__).with_name("novels") / "austen.txt.gz"
    return gzip.decompress(path.read_bytes()).decode()
