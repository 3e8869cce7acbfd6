"""Fault localisation: which of the student's lines go with the cases that fail.

It knows nothing of their design. A line is suspect as far as the failing cases run it and the
passing ones don't, by the Ochiai coefficient of spectrum-based fault localisation.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence

from minigrad.course.stages.cases import Line

MOST_LINES = 12


def suspects(failing: Sequence[set[Line]], passing: Sequence[set[Line]]) -> list[Line]:
    """Return the likeliest lines among those that the first failing case ran, in file order."""
    failed, passed = (Counter(line for run in runs for line in run) for runs in (failing, passing))
    score = {line: failed[line] / math.sqrt(failed[line] + passed[line]) for line in failing[0]}
    ranked = sorted(score, key=lambda line: (-score[line], line))
    likely = [line for line in ranked if not passed[line] or score[line] >= score[ranked[0]] / 2]
    return sorted(likely[:MOST_LINES])


def listing(lines: Iterable[Line], files: dict[str, str]) -> str:
    """Write lines with their numbers, under the name of their file."""
    rows, latest = [], ""
    for file, number in dict.fromkeys(line[:2] for line in lines):
        text = files[file].split("\n")
        if 0 < number <= len(text):
            rows += [file] * (file != latest) + [f"{number:4}  {text[number - 1][:160]}"]
            latest = file
    return "\n".join(rows)
