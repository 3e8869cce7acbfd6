"""A hand-out: the course's notebooks with the instructor's additions, and what goes with them."""

from __future__ import annotations

import ast
import inspect
import json
import secrets
import textwrap
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import jinja2
from nbformat.v4 import new_code_cell, new_markdown_cell

from minigrad.course import cells, editions, sources
from minigrad.course.exercises import Chapter, Exercise
from minigrad.course.workbook import BACKUPS, INSTRUCTORS, SUBMISSION, TERMS, Terms
from minigrad.files import write_atomically
from minigrad.grading import wheel
from minigrad.grading.assignment import Assignment, Check

TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("handout_files")),
    undefined=jinja2.StrictUndefined,
    keep_trailing_newline=True,
    trim_blocks=True,
)
NOT_FOR_GIT = f"__pycache__/\n.ipynb_checkpoints/\n/{BACKUPS}/\n/*{SUBMISSION}\n"


def release(
    assignment: Assignment,
    folder: Path,
    *,
    solved: bool = False,
    solutions: bool = True,
    gradescope: bool = False,
    github: bool = False,
) -> list[str]:
    """Write a hand-out into a folder, and never over a file. Return a summary, as lines."""
    notebooks = {c.name: handout(assignment, c, solved, solutions) for c in assignment.chapters}
    notebooks |= {project.name: editions.blank(project.name) for project in assignment.projects}
    files = {folder / f"{name}.ipynb": editions.as_bytes(each) for name, each in notebooks.items()}
    summary = [f"Wrote {len(files)} notebook{'s' * (len(files) != 1)} to {folder}."]
    name = folder.resolve().name
    if not solved:
        files |= {
            folder / path: each for path, each in enclosures(assignment, name, github).items()
        }
        summary.append(
            f"Hand out the whole folder. {folder / 'README.md'} tells students the rest."
        )
    elif assignment.checks:
        summary.append("They hold the solutions to your own exercises too, so don't hand them out.")
    if solved and assignment.projects:
        summary.append("The projects are not solved: their model solution is in no release.")
    if gradescope:
        path = folder.resolve().with_name(f"{name}-gradescope.zip")
        files[path] = autograder(assignment)
        summary.append(
            f"Upload {path} to Gradescope. It holds your seed and checks: keep it private."
        )
    if taken := [path for path in files if path.exists()]:
        raise ValueError(
            f"{taken[0].parent} already holds {taken[0].name}. Release into a new folder."
        )
    for path, content in files.items():
        write_atomically(path, content)
    return summary


def enclosures(assignment: Assignment, name: str, github: bool) -> dict[str, bytes]:
    """Return the files that go with the notebooks, by their paths in the hand-out."""
    points = {
        c.name: {e.id: assignment.worth(e.id) for e in c.exercises} for c in assignment.chapters
    }
    points |= {
        p.name: {s.id: assignment.worth(s.id) for s in p.stages} for p in assignment.projects
    }
    terms = Terms(name, wheel.version(), points, public_source(assignment))
    tasks = [(notebook, *task) for notebook in points for task in points[notebook].items()]
    tasks += [(q.chapter.name, q.id, assignment.worth(q.id)) for q in assignment.questions]
    file, content = wheel.wheel()
    readme = render(
        "README.md",
        terms=terms,
        tasks=sorted(tasks, key=lambda task: task[0]),
        possible=assignment.possible,
        wheel=file,
        drive=repr(f"/content/drive/MyDrive/{name}"),
        submission=name + SUBMISSION,
        github=github,
        has_project=bool(assignment.projects),
    )
    files = {
        "README.md": readme,
        TERMS: json.dumps(asdict(terms), indent=1).encode(),
        file: content,
    }
    if github:
        files[".github/workflows/classroom.yml"] = render("classroom.yml", wheel=file)
        files[".gitignore"] = NOT_FOR_GIT.encode()
    return files


def autograder(assignment: Assignment) -> bytes:
    """Return the zip that Gradescope builds an autograder from."""
    file, content = wheel.wheel()
    files = {"assignment.py": assignment.source.encode()} if assignment.source else {}
    script = render(
        "run_autograder",
        chapters=assignment.numbers,
        has_file=bool(files),
        seed=secrets.token_hex(8),
    )
    scripts = {"setup.sh": render("setup.sh", wheel=file), "run_autograder": script}
    return wheel.zipped(scripts | files | {file: content})


def render(template: str, **values: Any) -> bytes:
    """Fill in one of the files in `handout_files`."""
    return TEMPLATES.get_template(f"{template}.jinja").render(values).encode()


def handout(
    assignment: Assignment, chapter: Chapter, solved: bool = False, solutions: bool = True
) -> Any:
    """Return a chapter's notebook. Only the solved edition holds the instructor's solutions."""
    notebook = editions.blank(chapter.name, solutions)
    added: list[Any] = []
    for exercise in chapter.exercises:
        if checks := assignment.checks.get(exercise.id):
            heading = (
                f"## From your instructor: `{exercise.id}`\n\n"
                "Run the next cell, which sets up the check. Then write your answer below it."
            )
            added += labelled(
                exercise.id,
                heading=new_markdown_cell(heading),
                check=new_code_cell(declaration(exercise, checks)),
                answer=new_code_cell(sources.stub(exercise)),
            )
    for question in (each for each in assignment.questions if each.chapter is chapter):
        text = f"## From your instructor: `{question.id}`\n\n{question.text}"
        added += labelled(
            question.id,
            text=new_markdown_cell(text),
            answer=new_markdown_cell(question.blank),
            end=new_markdown_cell("---"),
        )
    notebook.cells[-1:-1] = added  # the last cell leads on to the next chapter
    editions.stamped(notebook)
    return editions.with_solutions(notebook, chapter) if solved else notebook


def labelled(task: str, **parts: Any) -> list[Any]:
    """Give a task's cells the ids that they will have in a corrected hand-out too."""
    for part, cell in parts.items():
        cell.id = f"{INSTRUCTORS}{editions.digest(task)}-{part}"
    return list(parts.values())


def declaration(exercise: Exercise, checks: list[Check]) -> str:
    """Write the cell that makes an exercise known in a student's kernel, without its solution."""
    names = ", ".join(check.__name__ for check in checks)
    parts = [
        "from minigrad.course import catalog",
        *(check_source(check, exercise) for check in checks),
        without_solution(exercise),
        f"catalog.add({exercise.chapter.name!r}, {exercise.id}, [{names}], "
        f"minutes={exercise.minutes}, hints={list(exercise.hints)!r})",
    ]
    return "\n\n\n".join(parts)


def public_source(assignment: Assignment) -> str:
    """Write an assignment file with only what students may see, for `minigrad submit`."""
    points = {id: assignment.worth(id) for id in assignment.ids}
    parts = [
        "from minigrad.grading import Assignment",
        f"assignment = Assignment({assignment.numbers!r}, {points!r})",
    ]
    for exercise in assignment.exercises:
        if checks := assignment.checks.get(exercise.id):
            parts.append(exercise.chapter.imports)
            parts.append(
                f"@assignment.exercise({exercise.chapter.number})\n{without_solution(exercise)}"
            )
            parts += [
                f"@assignment.check({exercise.id!r}, weight={assignment.weights.get(check)})\n"
                + check_source(check, exercise)
                for check in checks
            ]
    parts += [
        f"assignment.question({each.id!r}, {each.text!r}, chapter={each.chapter.number})"
        for each in assignment.questions
    ]
    return "\n\n".join(parts)


def without_solution(exercise: Exercise) -> str:
    """Return an instructor's function with nothing in it."""
    heading = sources.split(exercise)[0].partition("\n")[0]
    return f'{heading}\n    """Your instructor has not handed out a solution."""'


def check_source(check: Check, exercise: Exercise) -> str:
    """Return a check as it is handed out, if it needs nothing else from the instructor's file."""
    function = ast.parse(textwrap.dedent(inspect.getsource(check))).body[0]
    if not isinstance(function, ast.FunctionDef) or not ast.get_docstring(function):
        raise ValueError(f"Each check of {exercise.id!r} must be a function with a docstring.")
    provided = [statement.sets for statement in cells.single_imports(exercise.chapter.imports)]
    if missing := cells.globals_read(check.__code__).difference(cells.STANDARD_NAMES, *provided):
        raise ValueError(
            f"The check {check.__name__!r} goes into the hand-out, where {min(missing)!r} is not "
            "defined. Import or define that inside the check, or make this a hidden_check."
        )
    return "\n".join(sources.split(replace(exercise, id=check.__name__, target=check)))
