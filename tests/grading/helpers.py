"""Submissions to grade, and the results read back."""

import csv
import json
import re
from pathlib import Path

from minigrad.cli import main
from minigrad.course import catalog, editions, sources
from minigrad.grading.sample import filled

TOUR, EXECUTOR = catalog.chapter("00_tour"), catalog.chapter("02_executor")
ACCURACY = TOUR.exercises[0]
RIGHT = "return np.mean(scores.argmax(axis=1) == labels)"


def accuracy_cell(*lines):
    """Write an answer to the tour's exercise."""
    body = "\n".join(f"    {line}" for line in lines)
    return f'@course.exercise("accuracy")\ndef accuracy(scores, labels):\n{body}'


def notebook(chapter, solved=True, **answers):
    """Return the bytes of a chapter's notebook, with some answers replaced."""
    given = {e.id: sources.solved(e) for e in chapter.exercises if solved} | answers
    return json.dumps(filled(editions.edition(chapter), given)).encode()


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def table(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def grade(download, out, *options):
    """Run `minigrad grade`, and return the gradebook's rows by student."""
    assert main(["grade", str(download), "--out", str(out), *map(str, options)]) == 0
    return {row["student"]: row for row in table(out / "gradebook.csv")}


def lost(row):
    """Return the exercises in a row of the gradebook that earned nothing."""
    return {id for id, points in list(row.items())[3:] if points == "0"}


def read(path):
    return path.read_text(encoding="utf-8")


def examples(language):
    """Return the blocks of code in the instructors' guide."""
    guide = read(Path(__file__).parents[2] / "docs" / "instructors.md")
    return re.findall(rf"```{language}\n(.*?)```", guide, re.DOTALL)
