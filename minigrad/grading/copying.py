"""Finding answers that are too much alike: two students', or a student's and the reference.

Evidence is counted in the runs of a fingerprint, of which a line of code has about six.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from minigrad.grading.submissions.fingerprints import Fingerprint, fingerprint
from minigrad.graph import Array

# Independent answers to the course's exercises reach 46 for one answer, and 0 for a chapter.
ENOUGH_FOR_ONE, ENOUGH_FOR_ALL = 50, 75
EACH_DIFFERENCE, EACH_COMMENT_WORD = 3, 4
SHORT = 20  # an answer with fewer runs is what everyone would write
MOST_SUBMISSIONS = 3000  # every pair is weighed
ALIKE = 0.85  # the share of its runs that makes an answer another's in all but details


class Answer(NamedTuple):
    """A fingerprint, and how the answer fails if that is not by a well-known mistake."""

    fingerprint: Fingerprint
    bug: str = ""


class Model(NamedTuple):
    """An exercise's `solution`, and the `text` of its docstring and hints, which all may quote."""

    solution: str = ""
    text: str = ""


class Match(NamedTuple):
    """The places of two submissions, where None is the reference, and why each id is alike."""

    first: int
    second: int | None
    reasons: dict[str, str]


def matches(work: Sequence[Mapping[str, Answer]], models: Mapping[str, Model]) -> list[Match]:
    """Compare every submission with every other and with the reference. The surest come first."""
    size = len(work) + 1
    overall, best = np.zeros((size, size)), np.zeros((size, size))
    reasons = defaultdict[tuple[int, int], dict[str, str]](dict)
    for id, model in models.items():
        answers = [each.get(id, Answer(fingerprint())) for each in work]
        answers.append(Answer(fingerprint(model.solution)))
        weight, comment, bug = evidence(
            answers if model.solution else own_parts(answers), model.text
        )
        overall, best = overall + weight, np.maximum(best, weight)
        for first, second in np.argwhere(np.triu(weight, 1) > 0).tolist():
            signs = {"code": True, "comment": comment[first, second], "bug": bug[first, second]}
            reasons[first, second][id] = ", ".join(f"the same {s}" for s in signs if signs[s])
    surety = np.triu(np.maximum(best / ENOUGH_FOR_ONE, overall / ENOUGH_FOR_ALL), 1)
    pairs = sorted(np.argwhere(surety >= 1).tolist(), key=lambda pair: -surety[*pair])
    return [Match(a, b if b < len(work) else None, reasons[a, b]) for a, b in pairs]


def few_of(answers: list[Answer]) -> int:
    """Return how many may share some code before it counts as the natural way to write it."""
    return max(4, len(answers) // 20)


def own_parts(packages: list[Answer]) -> list[Answer]:
    """Leave out what many packages have, such as an earlier project's solution that was given."""
    counts, few = (
        Counter(run for each in packages for run in each.fingerprint.runs),
        few_of(packages),
    )
    prints = (each.fingerprint for each in packages)
    return [Answer(p._replace(runs=[run for run in p.runs if counts[run] <= few])) for p in prints]


def evidence(answers: list[Answer], quotable: str) -> tuple[Array, Array, Array]:
    """Weigh each pair of answers to one exercise, of which the last is the reference.

    Also return which pairs share a comment, and which a bug.
    """
    few = few_of(answers)
    shared = overlaps([each.fingerprint.runs for each in answers], len(answers))
    sizes = np.array([len(each.fingerprint.runs) for each in answers])
    smaller = np.minimum.outer(sizes, sizes)
    is_alike = (shared >= ALIKE * np.maximum.outer(sizes, sizes)) & (smaller > 0)
    is_rare = (is_alike.sum(axis=1) <= few) & ~is_alike[-1]
    telling = np.outer(is_rare, is_rare)
    telling[:, -1] = True

    quotable = " ".join(re.findall(r"\w+", quotable.lower()))
    own = ([text for text in each.fingerprint.comments if text not in quotable] for each in answers)
    words = [[(text, n) for text in texts for n in range(len(text.split()))] for texts in own]
    comment = overlaps(words, few)
    bug = overlaps([[each.bug] if each.bug else [] for each in answers], len(answers)) * telling

    counts = (telling & (smaller >= SHORT)) | (comment > 0) | (bug > 0)
    weight = shared * counts * (1 + bug) - EACH_DIFFERENCE * (smaller - shared)
    return weight + EACH_COMMENT_WORD * comment, comment > 0, bug > 0


def overlaps(sets: Sequence[Sequence[object]], most: int) -> Array:
    """Count the items that each pair of sets shares, except those that over `most` sets have."""
    counts = Counter(item for each in sets for item in each)
    columns = {item: n for n, item in enumerate(i for i in counts if 1 < counts[i] <= most)}
    table = np.zeros((len(sets), len(columns)), np.float32)
    for row, each in enumerate(sets):
        table[row, [columns[item] for item in each if item in columns]] = 1
    shared = table @ table.T
    np.fill_diagonal(shared, [len(each) for each in sets])
    return shared
