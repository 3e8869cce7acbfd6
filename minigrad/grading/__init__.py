"""Grading: from a class's download, through nbval, to marks and reports.

`download`, `students` and `answers` find the work. `running` gives it to nbval, whose kernel
(`kernel`, `marking`) lives inside `sandbox`. `batch` ties these together, and `reports` and `lms`
write the results. An instructor's own file needs only `Assignment`.
"""

from minigrad.grading.assignment import Assignment

__all__ = ["Assignment"]
