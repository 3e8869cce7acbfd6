"""Finding the line of the user's code that is building a node, for errors to point to."""

import os
import sys

LIBRARY = os.path.dirname(__file__) + os.sep


def calling_line() -> tuple[str, int]:
    """Return the file and line of the nearest caller that is neither the library nor hidden.

    Code hides itself as it does from pytest's tracebacks, by defining `__tracebackhide__`.
    """
    frame = sys._getframe(2)
    while frame.f_back and (
        frame.f_code.co_filename.startswith(LIBRARY) or "__tracebackhide__" in frame.f_globals
    ):
        frame = frame.f_back
    return frame.f_code.co_filename, frame.f_lineno
