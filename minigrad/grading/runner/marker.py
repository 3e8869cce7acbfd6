"""Marking one answer. This runs a student's code, so only an answer's own process calls it."""

from __future__ import annotations

import ast
import random
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from minigrad.course import cells, sources
from minigrad.course.checks.reprs import describe
from minigrad.course.exercises import Exercise
from minigrad.course.verdict import Verdict, judge
from minigrad.grading.marks import Mark

NOTEBOOK_SEED = 0
# Short answers are all alike. This many nodes of syntax make about six lines.
LONG_ANSWER = 40
# Ways to reach the check from inside an answer. No honest answer has a use for them.
PRYING = {"settrace", "_getframe", "currentframe", "f_back", "f_locals", "get_referrers"}


def mark(exercise: Exercise, hidden: list[Exercise], cell: str, seed: int) -> Mark:
    """Mark the answer in a cell, on the instructor's seed and by any hidden checks."""
    is_intact = watch_library()
    random.seed(seed)
    np.random.seed(seed % 2**32)
    try:
        program = cells.standalone(cell, exercise)
        if program is None:
            return Mark("wrong", "The cell has no function at its top level to check.")
        if prying := names_in(program) & PRYING:
            return Mark("wrong", f"Your answer reaches into the checker, with `{min(prying)}`.")
        result = run_checks(exercise, hidden, program, seed)
    except cells.LeansOnNotebook as error:
        return Mark("wrong", str(error))
    except BaseException as error:
        return Mark("wrong", f"Run by itself, this cell raises {type(error).__name__}: {error}")
    if not is_intact():
        return Mark("wrong", "Your answer changes the checker or the library that it relies on.")
    return result


def run_checks(exercise: Exercise, hidden: list[Exercise], program: str, seed: int) -> Mark:
    """Judge a program. What is said of a failure comes from inputs that the student has seen."""
    verdict = judge(exercise, cells.load(program, exercise.id), seed)
    if verdict.status == "open":
        return Mark("open")
    if verdict.status != "passed":
        seen = judge(exercise, cells.load(program, exercise.id), NOTEBOOK_SEED)
        if seen.failure is not None:
            return explained(seen, seen.failure.problem, program)
        problem = "It passes on the notebook's inputs, but not on others of the same kind."
        return Mark("wrong", problem, verdict.diagnosis)
    for variant in hidden:
        verdict = judge(variant, cells.load(program, exercise.id), seed)
        if verdict.status != "passed":
            problem = f"It fails a check that your instructor added. {variant.checked}"
            return Mark("wrong", problem.strip(), verdict.diagnosis)
    return Mark("passed", like_reference=is_like_reference(program, exercise))


def explained(verdict: Verdict, problem: str, program: str) -> Mark:
    """Turn a failure into a mark. The expected result is left out, as it may be the solution."""
    # The library's name for the function leads back to the answer, and so round and round.
    borrowed = verdict.exercise.reference.__name__ in names_in(program)
    if borrowed and "limit on recursion" in problem:
        problem += " If it calls the library's own solution, that is why. Write your own."
    given = [f"{name} = {describe(value)}" for name, value in verdict.given.items()]
    return Mark("wrong", problem, verdict.diagnosis, "\n".join(given + verdict.lines))


def names_in(program: str) -> set[str]:
    """Return the names that a program imports, or looks up as attributes."""
    nodes = list(ast.walk(ast.parse(program)))
    imported = {node.name for node in nodes if isinstance(node, ast.alias)}
    return imported | {node.attr for node in nodes if isinstance(node, ast.Attribute)}


def watch_library() -> Callable[[], bool]:
    """Return a function that tells whether all that a check relies on is still as it is now."""
    before = [
        (space, name, value, code_of(value))
        for space in namespaces()
        for name, value in space.items()
        if callable(value)
    ]
    return lambda: all(
        space.get(name) is value and (code is None or value.__code__ is code)
        for space, name, value, code in before
    )


def namespaces() -> Iterator[Any]:
    """Yield the attributes of NumPy, of the built-ins, and of minigrad's modules and classes."""
    for name, module in list(sys.modules.items()):
        if name in ("numpy", "builtins") or name.partition(".")[0] == "minigrad":
            yield vars(module)
            if name.startswith("minigrad"):
                classes = [value for value in vars(module).values() if isinstance(value, type)]
                yield from (vars(each) for each in classes if each.__module__ == name)


def code_of(value: Any) -> object:
    """Return the code of a function written in Python, and None for anything else."""
    return value.__code__ if isinstance(value, type(code_of)) else None


def is_like_reference(program: str, exercise: Exercise) -> bool:
    """Tell whether a long answer is the reference, but for names, comments and layout."""
    reference = outline(ast.parse(sources.solved(exercise)).body[-1])
    return len(reference) >= LONG_ANSWER and reference in map(outline, ast.parse(program).body)


def outline(function: ast.stmt) -> list[str]:
    """List the syntax of a function's body, without its docstring and its variables' names."""
    if not isinstance(function, ast.FunctionDef):
        return []
    body = function.body[ast.get_docstring(function) is not None :]
    return [
        f"{type(node).__name__} {getattr(node, 'attr', '')}"
        for statement in body
        for node in ast.walk(statement)
        if not isinstance(node, ast.expr_context)
    ]
