"""The commands that grade, and their options. What is slow to import waits until one is run."""

from __future__ import annotations

import argparse
import math
from collections.abc import Callable
from pathlib import Path

from minigrad.grading.assignment import load
from minigrad.grading.marks import Limits

Command = Callable[[argparse.Namespace], int]


def grade(args: argparse.Namespace) -> int:
    """Grade a folder of submissions, or a zip from Canvas or Moodle."""
    from minigrad.grading import pipeline
    from minigrad.grading.reports.lms import Sheet
    from minigrad.grading.roster import Roster
    from minigrad.grading.runner.batch import choose_seed
    from minigrad.grading.runner.rules import Rules

    if args.chapters is None and args.assignment is None:
        raise ValueError("Say what was set, with --chapters (such as 1-4) or --assignment.")
    if (args.column or args.overwrite) and not args.lms:
        raise ValueError("--column and --overwrite are for the file that --lms gives.")
    sheet = Sheet(args.lms, args.column) if args.lms else None
    roster = Roster(sheet, args.groups, args.overwrite)
    rules = Rules(
        load(args.assignment, args.chapters),
        choose_seed(args.out, args.seed),
        Limits(args.seconds, args.megabytes),
        confined=not args.unconfined,
    )
    summary = pipeline.grade(args.submissions, args.out, rules, roster, args.jobs, args.student)
    print("\n".join(summary))
    return 0


def total(args: argparse.Namespace) -> int:
    """Add up the results of several assignments."""
    from minigrad.grading.totals import write_totals

    print("\n".join(write_totals(args.out, args.folders, args.weights)))
    return 0


def weights(text: str) -> list[float]:
    """Read numbers with commas between them."""
    numbers = [float(part) for part in text.split(",")]
    if not all(0 <= each < math.inf for each in numbers):
        raise ValueError(text)
    return numbers


def sample(args: argparse.Namespace) -> int:
    """Make up a class's submissions, to try grading on."""
    from minigrad.grading.sample import write_sample
    from minigrad.grading.sample_quiz import write_quiz

    assignment = load(args.assignment, args.chapters or (None if args.assignment else "1-2"))
    write_sample(args.folder, assignment, args.students)
    options = f"--assignment {args.assignment} " if args.assignment else ""
    print(
        f"Wrote submissions.zip, canvas.csv and expected.csv to {args.folder}. "
        f"Grade them with {options}--chapters {assignment.numbers}."
    )
    if args.chapters is None and args.assignment is None:
        write_quiz(args.folder / "quiz")
        print(f"{args.folder / 'quiz'} has a second assignment, with quiz.py and some decisions.")
    return 0


def add_assignment_options(command: argparse.ArgumentParser, default: str = "all") -> None:
    """Add the options that say what is set."""
    command.add_argument("--chapters", help=f"such as 1-4 or 1,3,5 (default: {default})")
    command.add_argument(
        "--assignment", type=Path, metavar="FILE", help="your points, exercises and hidden checks"
    )


def add_grading_options(command: argparse.ArgumentParser) -> None:
    """Add the options of `minigrad grade`."""
    option = command.add_argument
    option("submissions", type=Path, metavar="SUBMISSIONS")
    option("--out", type=Path, default=Path("results"), metavar="DIR", help="default: results")
    add_assignment_options(command, default="those of --assignment")
    option("--lms", type=Path, metavar="CSV", help="a Canvas, Moodle or Blackboard CSV to fill in")
    option("--column", metavar="HEADING", help="the column of that CSV to fill")
    option("--overwrite", action="store_true", help="replace numbers that the column already has")
    option("--groups", type=Path, metavar="CSV", help="Canvas's export of the groups")
    option("--student", metavar="NAME", help="treat all the files as this one student's")
    option("--seed", help="for the checks' inputs (default: a secret one, kept with the results)")
    each = "for each answer (default: %(default)s)"
    option("--seconds", type=int, default=Limits.seconds, help=f"processor time {each}")
    option("--megabytes", type=int, default=Limits.megabytes, help=f"memory {each}")
    option("--jobs", type=int, help="students to grade at once (default: one for each core)")
    option("--unconfined", action="store_true", help="no sandbox: for a throw-away machine only")


def add_grading_commands(add: Callable[[Command], argparse.ArgumentParser]) -> None:
    """Describe the commands, given a function that makes a command's parser."""
    add_grading_options(add(grade))

    option = add(total).add_argument
    option("folders", nargs="+", type=Path, metavar="RESULTS")
    option("--weights", type=weights, help="such as 10,10,30 (default: each one's own points)")
    option(
        "--out", type=Path, default=Path("totals.csv"), metavar="CSV", help="default: totals.csv"
    )

    command = add(sample)
    command.add_argument("folder", type=Path, metavar="DIR")
    command.add_argument("--students", type=int, default=12, help="default: %(default)s")
    add_assignment_options(command, default="1-2")
