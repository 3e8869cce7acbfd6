"""How the cards deal with a set of wrong answers: `python -m benchmarks.wrong_answers FOLDER`.

The folder has a file `NN_chapter.py` for each chapter. In it, each answer's cell follows a line
`# %% <exercise id> | <what is really wrong>`. Whether a pointer is true is for a reader to judge.
"""

from __future__ import annotations

import argparse
import re
import statistics
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from minigrad.course import catalog
from minigrad.course.cards import verdict_card
from minigrad.course.verdict import judge_cell

HEADING = re.compile(r"^# %% *(\w+) *\| *(.*)\n", re.MULTILINE)


class WrongAnswer(NamedTuple):
    """A cell, and what its writer says is wrong with it."""

    id: str
    fault: str
    cell: str


def wrong_answers(folder: Path) -> Iterator[WrongAnswer]:
    """Yield the answers in a folder."""
    for path in sorted(folder.glob("[0-9][0-9]_*.py")):
        parts = HEADING.split(path.read_text(encoding="utf-8"))[1:]
        yield from map(WrongAnswer, parts[::3], parts[1::3], parts[2::3])


def main() -> None:
    """Judge each answer as its card does, and print what a student would be told."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("ids", nargs="*", help="only these exercises")
    parser.add_argument("--cards", action="store_true", help="print each cell and its whole card")
    options = parser.parse_args()
    totals, seconds = Counter[str](), []
    for number, (id, fault, cell) in enumerate(wrong_answers(options.folder), 1):
        if options.ids and id not in options.ids:
            continue
        exercise, start = catalog.find(id), time.process_time()
        verdict = judge_cell(exercise, cell)
        card = verdict_card(verdict, [])
        card.html()
        seconds.append(time.process_time() - start)
        totals.update([verdict.status, "with a pointer" if verdict.diagnosis else "without"])
        print(f"{number}. {id}: {verdict.status}, {seconds[-1]:.2f} s\n   True fault: {fault}")
        if options.cards:
            print(cell.strip(), card.text(), "", sep="\n")
        else:
            print(f"   Likely mistake: {verdict.diagnosis or '(none)'}")
    if not seconds:
        parser.error(f"There are no such answers in {options.folder}.")
    print(f"\n{len(seconds)} answers:", ", ".join(f"{n} {what}" for what, n in totals.items()))
    median, most = statistics.median(seconds), max(seconds)
    print(f"Processor seconds for a card: median {median:.2f}, most {most:.2f}")


if __name__ == "__main__":
    main()
