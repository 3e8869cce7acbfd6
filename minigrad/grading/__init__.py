"""Grading: from a class's download, through nbval, to marks and reports.

`submissions` finds the work. `runner` gives it to nbval, whose kernel lives inside `sandbox`.
`reports` writes the results, and `pipeline` ties these together. An instructor's own file needs
only `Assignment`.
"""

from minigrad.grading.assignment import Assignment

__all__ = ["Assignment"]
