"""The `minigrad` command."""

from __future__ import annotations

import argparse
import io
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path


def start(args: argparse.Namespace) -> int:
    """Open the notebooks in JupyterLab. Outside a hand-out, first copy in any that are missing."""
    from jupyterlab.labapp import LabApp

    from minigrad.course import editions, update, workbook

    folder = workbook.locate(args.folder)
    names = [] if workbook.is_set(folder) else editions.names()
    missing = [name for name in names if not (folder / f"{name}.ipynb").exists()]
    written = editions.write_missing(folder, ((name, editions.blank(name)) for name in missing))
    print(f"Your notebooks are in {folder.resolve()} ({len(written)} new).")
    print(*update.reminders(folder), sep="\n", flush=True)
    options = [f"--ServerApp.root_dir={folder.resolve()}"]
    if "00_tour" in missing:  # later, JupyterLab reopens what was open
        options.append("--LabApp.default_url=/lab/tree/00_tour.ipynb")
    options += ["--no-browser"] if args.no_browser else []
    options += [f"--port={args.port}"] if args.port else []
    if hasattr(os, "geteuid") and os.geteuid() == 0:  # as in a container
        options.append("--allow-root")
    LabApp.launch_instance(options)
    return 0


def progress(args: argparse.Namespace) -> int:
    """Show which exercises have a saved answer."""
    from minigrad.course import workbook
    from minigrad.course.session import saved_progress
    from minigrad.course.store import Store

    folder = existing(args.folder or (Path() if Path("answers").is_dir() else None))
    workbook.carry_over(folder)
    print(saved_progress(Store(folder)))
    return 0


def update(args: argparse.Namespace) -> int:
    """Bring corrections into your notebooks, around your answers and your own cells."""
    from minigrad.course.update import update_folder

    for line in update_folder(existing(args.folder), args.handout and existing(args.handout)):
        print(line)
    return 0


def submit(args: argparse.Namespace) -> int:
    """Show the marks that the visible checks give, and write the file to hand in."""
    from minigrad.grading.submit import submit

    submission = submit(existing(args.folder), args.chapters)
    print(submission.for_classroom() if args.json else submission.text())
    return 0


def release(args: argparse.Namespace) -> int:
    """Write a hand-out, or the solved edition."""
    from minigrad.course import editions
    from minigrad.grading.assignment import load
    from minigrad.grading.handout import release

    if not (args.chapters or args.assignment or args.solved):
        args.chapters = editions.numbers(editions.names())
    summary = release(
        load(args.assignment, args.chapters),
        args.folder,
        solved=args.solved,
        solutions=not args.no_solutions,
        gradescope=args.gradescope,
        github=args.github,
    )
    print("\n".join(summary))
    return 0


def existing(given: Path | None) -> Path:
    """Return the folder that a command is about, which must be there already."""
    from minigrad.course import workbook

    folder = workbook.locate(given)
    if not folder.is_dir():
        raise ValueError(f"There is no folder {folder}. Give the one that holds your notebooks.")
    return folder


class PrintVersion(argparse.Action):
    """Prints the version, which takes a moment to work out and so waits until it is asked for."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from minigrad.grading.wheel import version

        print(f"minigrad {version()}")
        parser.exit()


def build_parser() -> argparse.ArgumentParser:
    """Describe the commands and their options."""
    from minigrad.grading.commands import add_assignment_options, add_grading_commands

    parser = argparse.ArgumentParser(
        prog="minigrad", description="Build a deep-learning framework."
    )
    parser.add_argument("--version", action=PrintVersion, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(run: Callable[[argparse.Namespace], int]) -> argparse.ArgumentParser:
        command = commands.add_parser(run.__name__, help=run.__doc__, description=run.__doc__)
        command.set_defaults(run=run)
        return command

    def add_for_students(run: Callable[[argparse.Namespace], int]) -> Callable[..., object]:
        option = add(run).add_argument
        where = "default: the hand-out that you are in, or else workbook"
        option("folder", nargs="?", type=Path, metavar="DIR", help=where)
        return option

    option = add_for_students(start)
    option("--no-browser", action="store_true", help="print the address instead")
    option("--port", type=int, help="the port for JupyterLab")

    add_for_students(progress)

    option = add_for_students(update)
    option("--from", dest="handout", type=Path, metavar="DIR", help="a corrected hand-out")

    option = add_for_students(submit)
    option("--chapters", help="such as 1-4,p1 (default: all that the folder holds)")
    option("--json", action="store_true", help="print the marks for GitHub Classroom")

    command = add(release)
    option = command.add_argument
    option("folder", type=Path, metavar="DIR")
    add_assignment_options(command)
    option("--solved", action="store_true", help="fill in the reference answers")
    option("--no-solutions", action="store_true", help="show students no way to the solutions")
    option("--gradescope", action="store_true", help="write an autograder beside the folder")
    option("--github", action="store_true", help="add a workflow for GitHub Classroom")

    add_grading_commands(add)
    return parser


def in_words(error: Exception) -> str:
    """Return an error's message, without the number that the system gives a file's errors."""
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return str(error)


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    args = build_parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every terminal can show every name
    try:
        status = int(args.run(args))
        sys.stdout.flush()
        return status
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python flushes once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (ValueError, OSError) as error:
        print(f"minigrad: {in_words(error)}", file=sys.stderr)
    return 1
