"""Marking one student's answers to the exercises, without giving the instructor's file away.

1. A kernel that has only what the hand-out has marks each answer. All the feedback comes from it.
2. A second kernel, which has the instructor's file, says only yes or no to each further check.
3. An instructor's own exercise must also pass its checks from outside the answer's process.
"""

from __future__ import annotations

import functools
from dataclasses import replace

from minigrad.course import sources
from minigrad.course.exercises import Exercise
from minigrad.grading.marks import Mark, Outcome, credit_for
from minigrad.grading.runner import notebook
from minigrad.grading.runner.remote import passed_remotely
from minigrad.grading.runner.rules import Rules
from minigrad.grading.submissions.answers import Answers

ONLY_BESIDE_ITS_CHECK = "It passes beside its check, but not in a process of its own."


def mark_answers(answers: Answers, rules: Rules) -> dict[str, Mark]:
    """Return the mark for each exercise that has a cell to try."""
    marks = notebook.run(answers, rules)
    copies = {id: answers[id][mark.copy] for id, mark in marks.items() if mark.outcome != "open"}
    tasks = [
        notebook.Task(id, (copy,), check)
        for id, copy in copies.items()
        for check in further_checks(id, marks[id], rules)
    ]
    further = notebook.run_tasks(tasks, rules, rules.assignment.source)
    for id, copy in copies.items():
        found = {task.check: mark for task, mark in further.items() if task.id == id}
        marks[id] = settled(rules.assignment.find(id), copy, marks[id], found, rules)
    return marks


def further_checks(id: str, mark: Mark, rules: Rules) -> list[int | None]:
    """Return the places of the checks still to run. None is all the visible ones together."""
    assignment = rules.assignment
    checks, visible = assignment.checks_of(id), assignment.visible_checks(id)
    hidden: list[int | None] = [*range(len(visible), len(checks))]
    if mark.outcome == "passed":
        return hidden
    weighted: list[int | None] = [n for n, each in enumerate(checks) if each in assignment.weights]
    if any(each in assignment.weights for each in visible):  # the unweighted may yet all pass
        weighted = [*range(len(checks))]
    return weighted + [None] * (id in assignment.with_own_mistakes)


def settled(
    exercise: Exercise, copy: str, mark: Mark, further: dict[int | None, Mark], rules: Rules
) -> Mark:
    """Join what is known of an answer. No text of the `further` marks is passed on."""
    id, assignment = exercise.id, rules.assignment
    checks = assignment.checks_of(id)
    passed = [further.get(n, mark).outcome == "passed" for n in range(len(checks))]
    known = {mistake.diagnosis for mistake in exercise.mistakes}
    if mark.outcome != "passed":
        diagnosis = further.get(None, mark).diagnosis
        mark = replace(mark, diagnosis=diagnosis if diagnosis in known else mark.diagnosis)
    elif not all(passed):
        first = passed.index(False)
        told = " ".join((checks[first].__doc__ or "").split())
        diagnosis = further[first].diagnosis if further[first].diagnosis in known else ""
        problem = f"It fails a check that your instructor added. {told}".strip()
        outcome: Outcome = "stopped" if further[first].outcome == "stopped" else "wrong"
        mark = replace(mark, outcome=outcome, problem=problem, diagnosis=diagnosis)
    shares = [assignment.weights.get(check) for check in checks]
    if id in assignment.checks and credit_for(shares, passed):
        doubted = [checks[n] for n in on_plain_data(id, rules) if passed[n]]
        if doubted and not all(passed_remotely(exercise, doubted, copy, rules)):
            return Mark("wrong", ONLY_BESIDE_ITS_CHECK, copy=mark.copy)
    is_whole = mark.outcome == "passed" or all(passed)
    return mark if is_whole else replace(mark, credit=credit_for(shares, passed))


@functools.lru_cache(maxsize=64)
def on_plain_data(id: str, rules: Rules) -> list[int]:
    """Return the places of the checks that the solution itself can pass from another process."""
    exercise, checks = rules.assignment.find(id), rules.assignment.checks_of(id)
    passed = passed_remotely(exercise, checks, sources.solved(exercise), rules)
    return [n for n, each in enumerate(passed) if each]
