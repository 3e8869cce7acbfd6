"""Writing a token so that all of it can be seen."""

from __future__ import annotations


def visible(token: str) -> str:
    r"""Show a space as a dot, and spell out line breaks and other characters that don't print.

    >>> print(visible(" the\n"))
    ·the\n
    """
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in token).replace(" ", "·")
