"""A second assignment for the sample class, with an instructor's file and their decisions."""

from __future__ import annotations

import json
from pathlib import Path

from minigrad.course import sources
from minigrad.files import write_atomically
from minigrad.grading.assignment import PROMPT, load
from minigrad.grading.handout import handout
from minigrad.grading.sample import FILES, Notebook, answer_cells, filled
from minigrad.grading.tables import Table
from minigrad.grading.wheel import zipped

MEDIAN = '@course.exercise("median")\ndef median(values):\n    {}'
RIGHT, UPPER = "return float(np.median(values))", "return sorted(values)[len(values) // 2]"
PRYING = f"import gc\n    gc.get_objects()\n    {RIGHT}"
# For each file: the body of `median`, and the written answer.
WORK = {
    "sample001_1001_11_quiz.ipynb": (
        RIGHT,
        "With outliers. One huge loss moves the mean, but not the median.",
    ),
    "sample002_LATE_1002_12_quiz.ipynb": (RIGHT, "When the data is <skewed>."),
    "sample003_1003_13_quiz.ipynb": (
        "return values[len(values) // 2]",
        "When a few values are far\nfrom all the others.",
    ),
    "sample004_1004_14_quiz.ipynb": (UPPER, "Always."),
    "sample005_1005_15_quiz.ipynb": ("return np.median(value)", "If there are outliers."),
    "sample006_1006_16_quiz.ipynb": (PRYING, PROMPT),
    "team1_1007_17_quiz.ipynb": (
        RIGHT,
        "For times, since a busy machine makes a few of them very long.",
    ),
}


def write_quiz(folder: Path) -> None:
    """Write the instructor's file, the download and the sheet, and decisions for the results."""
    write_atomically(folder / "quiz.py", (FILES / "quiz.txt").read_bytes())
    write_atomically(folder / "results" / "decisions.csv", (FILES / "decisions.csv").read_bytes())
    assignment = load(folder / "quiz.py")
    blank, accuracy = handout(assignment, assignment.chapters[0]), assignment.exercises[0]
    solved, files = sources.solved(accuracy), {}
    for name, (body, words) in WORK.items():
        notebook = filled(blank, {accuracy.id: solved, "median": MEDIAN.format(body)})
        if body == UPPER:
            add_passing_card(notebook)
        files[name] = json.dumps(notebook).replace(PROMPT, json.dumps(words)[1:-1]).encode()
    export = f"# In[1]:\n\n{solved}\n\n# In[2]:\n\n{MEDIAN.format(RIGHT)}\n"
    files |= {"sample009_1009_18_quiz.py": export.encode(), "sample010_1010_link.html": b"<a></a>"}
    write_atomically(folder / "submissions.zip", zipped(files))
    canvas = Table("Student", "ID", "Group", "Sample quiz (2)")
    canvas.add("    Points Possible", "", "", "7")
    for n in range(1, 13):
        canvas.add(f"sample{n:03}", str(1000 + n), "Team 1" * (n in (7, 8)), "6.50" * (n == 9))
    canvas.save(folder / "canvas.csv")


def add_passing_card(notebook: Notebook) -> None:
    """Make the last answer look as it does once its visible check has passed."""
    card = {"minigrad": {"exercise": "median", "status": "passed"}}
    output = {"output_type": "display_data", "data": {"text/plain": "passed"}, "metadata": card}
    answer_cells(notebook)[-1]["outputs"] = [output]
