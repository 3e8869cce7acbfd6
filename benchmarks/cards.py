"""How long a card takes: for a right answer, a known mistake, and a mistake that nobody listed."""

from __future__ import annotations

from functools import partial

from benchmarks.reporting import median_seconds, print_table
from minigrad.course import catalog, cells, sources
from minigrad.course.attempt import attempt
from minigrad.course.cards import verdict_card
from minigrad.course.exercises import Chapter, Exercise
from minigrad.course.verdict import judge, judge_cell
from minigrad.replaceable import Function

# No edit reaches into a lambda, so the search for one runs until it has spent its budget.
FAILS_AT_A_CALL = """
calls = []
spoil = lambda *args: calls.append(0) or ("wrong" if len(calls) >= {call} else right(*args))

def {id}(*args):
    return spoil(*args)
"""


def card(exercise: Exercise, answer: Function | str) -> None:
    verdict = judge_cell(exercise, answer) if isinstance(answer, str) else judge(exercise, answer)
    verdict_card(verdict, []).html()


def unlisted(exercise: Exercise) -> list[str]:
    """Return cells that are right until the first call, or the last, which costs the most."""
    solved = sources.solved(exercise)
    code = cells.compiled(cells.standalone(solved, exercise), exercise.id)
    right = solved.partition("\n")[2].replace(f"def {exercise.id}(", "def right(")
    calls = (1, attempt(exercise, code, 0).calls)
    return [right + FAILS_AT_A_CALL.format(id=exercise.id, call=call) for call in calls]


def row(chapter: Chapter) -> tuple[str, float, float, float]:
    """Return a chapter's longest wait for each kind of answer."""
    right, known, other = [], [], []
    for each in chapter.exercises:
        right += [partial(card, each, sources.solved(each))]
        known += [partial(card, each, mistake.answer) for mistake in each.mistakes]
        other += [partial(card, each, cell) for cell in unlisted(each)]
    a, b, c = (max(median_seconds(run, 0, 1) for run in runs) for runs in (right, known, other))
    return chapter.name, a, b, c


def main() -> None:
    print_table(
        "The longest wait for a card in each chapter. It should be under two seconds",
        ["chapter", "right answer, s", "known mistake, s", "unlisted mistake, s"],
        map(row, catalog.chapters()),
    )
