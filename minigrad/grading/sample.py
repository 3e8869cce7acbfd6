"""A made-up class, with the faults of a real one and the marks that each student should get."""

from __future__ import annotations

import ast
import contextlib
import functools
import inspect
import json
import random
import re
import textwrap
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from minigrad.course import cells, sources
from minigrad.course.exercises import Chapter, Exercise
from minigrad.grading.assignment import Assignment
from minigrad.grading.handout import handout
from minigrad.grading.tables import Table, number
from minigrad.grading.wheel import zipped

Notebook = dict[str, Any]
Files = dict[str, bytes]

FILES = Path(__file__).with_name("sample_files")
ROLES = ["author", "copier", "borrower"]  # of the first students; the last uses the references
RUNAWAYS = {
    "loop": "while True:\n        pass",
    "crash": "import os\n    os._exit(1)",
    "flood": "for _ in range(20_000):\n        print('flood ' * 1000)",
    "hog": "return bytearray(4 * 2**30)",
}


def cell_with(exercise: Exercise, body: str) -> str:
    """Write an exercise's cell with any body."""
    return f'@course.exercise("{exercise.id}")\ndef {exercise.id}(*args):\n    {body}'


@functools.cache
def own_answers(role: str) -> dict[str | None, str]:
    """Return, by id, the right answers that are not the references, for a role or for anyone."""
    parts = (FILES / "answers.txt").read_text(encoding="utf-8").split("# %%")[1:]
    found = ((owner.strip(), cell.strip()) for owner, _, cell in (p.partition("\n") for p in parts))
    return {cells.exercise_of(cell): cell for owner, cell in found if owner == role}


@functools.cache
def wrong_answers(exercise: Exercise) -> list[str]:
    """Write a cell for each of an exercise's known mistakes whose code can stand alone."""
    found = []
    for mistake in exercise.mistakes:
        with contextlib.suppress(cells.Refused, OSError, TypeError):
            (function,) = ast.parse(textwrap.dedent(inspect.getsource(mistake.answer))).body
            for node in ast.walk(function):
                if isinstance(node, ast.FunctionDef):
                    node.decorator_list, node.returns = [], None
                elif isinstance(node, ast.arg):
                    node.annotation = None
            text = re.sub(rf"\b{mistake.answer.__name__}\b", exercise.id, ast.unparse(function))
            cells.standalone(cell := f'@course.exercise("{exercise.id}")\n{text}', exercise)
            found.append(cell)
    return found


def filled(blank: Notebook, answers: Mapping[str, str]) -> Notebook:
    """Return a copy of a notebook with some exercises' cells replaced."""
    notebook: Notebook = json.loads(json.dumps(blank))
    for cell in answer_cells(notebook):
        cell["source"] = answers.get(cells.exercise_of(cell["source"]) or "", cell["source"])
    return notebook


def answer_cells(notebook: Notebook) -> list[dict[str, Any]]:
    """Return the code cells that answer an exercise."""
    code = [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]
    return [cell for cell in code if cells.exercise_of(cell["source"])]


class SampleStudent:
    """One made-up student: their answers, and the ids of those that should pass."""

    def __init__(self, position: int, blanks: Mapping[Chapter, Notebook]) -> None:
        self.id, self.name, self.late = 1001 + position, f"sample{position + 1:03}", False
        self.blanks, self.rng = blanks, random.Random(position)
        self.exercises = [exercise for chapter in blanks for exercise in chapter.exercises]
        self.answers: dict[str, str] = {}
        self.passes: set[str] = set()
        skill = self.rng.uniform(0.5, 1)
        role = ROLES[position] if position < len(ROLES) else ""
        own = {} if role == "borrower" else own_answers("") | own_answers(role)
        for exercise in self.exercises:
            if self.rng.random() < skill or (role and exercise.id == "toposort"):
                self.answers[exercise.id] = own.get(exercise.id) or sources.solved(exercise)
                self.passes.add(exercise.id)
            elif wrong_answers(exercise) and self.rng.random() < 0.7:
                self.answers[exercise.id] = self.rng.choice(wrong_answers(exercise))

    def files(self, edit: Callable[[Notebook], object] = lambda notebook: None) -> Files:
        """Return the student's notebooks by name, after an edit to each."""
        files = {}
        for chapter, blank in self.blanks.items():
            edit(notebook := filled(blank, self.answers))
            files[f"{chapter.name}.ipynb"] = json.dumps(notebook, indent=1).encode()
        return files

    def spoil(self, body: str) -> Files:
        """Put a failing body into one exercise, and return the notebooks."""
        exercise = self.rng.choice(self.exercises)
        self.answers[exercise.id] = cell_with(exercise, body)
        self.passes.discard(exercise.id)
        return self.files()


def nested_zips(student: SampleStudent) -> Files:
    """A zip in a zip, with what macOS and Jupyter leave behind."""
    files = student.files()
    for name in list(files):
        files[f"__MACOSX/._{name}"] = b"\0\5\x16\7"
        files[f".ipynb_checkpoints/{name}"] = json.dumps(
            next(iter(student.blanks.values()))
        ).encode()
    return {"homework.zip": zipped({"inner/work.zip": zipped(files), "notes.txt": b"Done."})}


def renamed(student: SampleStudent) -> Files:
    """Notebooks under other names, from a student with accents in theirs."""
    student.name = student.name.replace("sample", "sámplé")
    return {f"final version {n}.ipynb.txt": data for n, data in enumerate(student.files().values())}


def resubmitted(student: SampleStudent) -> Files:
    """A first try in which all is wrong, and a late second one."""
    student.late = True
    wrong = {exercise.id: cell_with(exercise, "return None") for exercise in student.exercises}
    first = [json.dumps(filled(blank, wrong)).encode() for blank in student.blanks.values()]
    return {f"try{n}.ipynb": data for n, data in enumerate(first)} | student.files()


def duplicated(student: SampleStudent) -> Files:
    """A second, untouched copy of every cell."""
    stubs = {c.name: answer_cells(blank) for c, blank in student.blanks.items()}
    copies = iter(stubs.values())
    return student.files(lambda notebook: notebook["cells"].extend(next(copies)))


def retyped(student: SampleStudent) -> Files:
    """An answer turned into Markdown, and no metadata left at all."""

    def edit(notebook: Notebook) -> None:
        answer_cells(notebook)[0]["cell_type"] = "markdown"
        kept = [{key: cell[key] for key in ("cell_type", "source")} for cell in notebook["cells"]]
        notebook.clear()
        notebook["cells"] = kept

    return student.files(edit)


def older_release(student: SampleStudent) -> Files:
    """Other prose, no cell for the last exercise, and one for an exercise that is gone."""
    last = student.exercises[-1].id
    student.answers[last] = '@course.exercise("withdrawn")\ndef withdrawn():\n    return 1'
    student.passes.discard(last)

    def edit(notebook: Notebook) -> None:
        for cell in notebook["cells"]:
            if cell["cell_type"] == "markdown":
                cell["source"] = "An earlier wording."

    return student.files(edit)


def damaged(student: SampleStudent) -> Files:
    """Uploads that were cut short."""
    student.passes.clear()
    return {name: data[:500] for name, data in student.files().items()} | {"work.zip": b"PK\3\4"}


def runaway(kind: str) -> Callable[[SampleStudent], Files]:
    """Return the habit of writing one answer that runs away."""
    return lambda student: student.spoil(RUNAWAYS[kind])


HABITS: list[Callable[[SampleStudent], Files]] = [
    SampleStudent.files,
    *(nested_zips, renamed, resubmitted, duplicated, retyped, older_release, damaged),
    *map(runaway, RUNAWAYS),
]


def write_sample(folder: Path, assignment: Assignment, students: int) -> None:
    """Write a download and a gradebook as Canvas would, and `expected.csv` with the right marks."""
    if students < 1:
        raise ValueError("A class needs at least one student.")
    if folder.exists() and any(folder.iterdir()):
        raise ValueError(f"{folder} is not empty. Give the sample a new folder.")
    folder.mkdir(parents=True, exist_ok=True)
    blanks = {chapter: handout(assignment, chapter) for chapter in assignment.chapters}
    ids, possible = [exercise.id for exercise in assignment.exercises], number(assignment.possible)
    canvas = Table("Student", "ID", "Section", "Sample homework (1)")
    canvas.add("    Points Possible", "", "", possible)
    rows = []
    with zipfile.ZipFile(folder / "submissions.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for position in range(students):
            student = SampleStudent(position, blanks)
            files = HABITS[position % len(HABITS)](student)
            for version, (name, content) in enumerate(files.items(), 1):
                late = "_LATE" * student.late
                archive.writestr(f"{student.name}{late}_{student.id}_{version}_{name}", content)
            points = [assignment.worth(id) * (id in student.passes) for id in ids]
            label = f"{student.name} ({student.id})"
            rows.append([label, number(sum(points)), possible, *map(number, points)])
            canvas.add(student.name, str(student.id), "Sample section", "")
    expected = Table("student", "total", "possible", *ids)
    for row in sorted(rows):
        expected.add(*row)
    expected.save(folder / "expected.csv")
    canvas.save(folder / "canvas.csv")
