"""The `minigrad` command."""

from __future__ import annotations

import argparse
import io
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

WORKBOOK = Path("workbook")


def start(args: argparse.Namespace) -> int:
    """Copy any missing notebooks into a folder, and open JupyterLab there."""
    from jupyterlab.labapp import LabApp

    from minigrad.course import catalog, editions

    missing = [n for n in catalog.chapter_names() if not (args.folder / f"{n}.ipynb").exists()]
    notebooks = ((name, editions.edition(catalog.chapter(name))) for name in missing)
    written = editions.write_missing(args.folder, notebooks)
    print(f"Your notebooks are in {args.folder.resolve()} ({len(written)} new).", flush=True)
    options = [f"--ServerApp.root_dir={args.folder.resolve()}"]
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
    from minigrad.course.session import saved_progress
    from minigrad.course.store import Store

    folder = args.folder or (Path() if Path("answers").is_dir() else WORKBOOK)
    if not folder.is_dir():
        raise ValueError(f"There is no folder {folder}. Give the one that holds your notebooks.")
    print(saved_progress(Store(folder)))
    return 0


def release(args: argparse.Namespace) -> int:
    """Write a hand-out, or the solved edition."""
    from minigrad.course import editions
    from minigrad.grading.assignment import load
    from minigrad.grading.handout import handout

    assignment = load(args.assignment, args.chapters)
    chapters = assignment.chapters
    if taken := [c.name for c in chapters if (args.folder / f"{c.name}.ipynb").exists()]:
        raise ValueError(
            f"{args.folder} already holds {taken[0]}.ipynb. Release into a new folder."
        )
    notebooks = [
        (c.name, handout(assignment, c, args.solved, not args.no_solutions)) for c in chapters
    ]
    written = editions.write_missing(args.folder, notebooks)
    print(f"Wrote {len(written)} notebook{'s' * (len(written) != 1)} to {args.folder}.")
    if args.solved and assignment.checks:
        print("They hold the solutions to your own exercises too, so don't hand them out.")
    return 0


def build_parser() -> argparse.ArgumentParser:
    """Describe the commands and their options."""
    from minigrad.grading.commands import add_assignment_options, add_grading_commands

    parser = argparse.ArgumentParser(
        prog="minigrad", description="Build a deep-learning framework."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(run: Callable[[argparse.Namespace], int]) -> argparse.ArgumentParser:
        command = commands.add_parser(run.__name__, help=run.__doc__, description=run.__doc__)
        command.set_defaults(run=run)
        return command

    command = add(start)
    command.add_argument("folder", nargs="?", type=Path, default=WORKBOOK, metavar="DIR")
    command.add_argument("--no-browser", action="store_true", help="print the address instead")
    command.add_argument("--port", type=int, help="the port for JupyterLab")

    add(progress).add_argument("folder", nargs="?", type=Path, metavar="DIR")

    command = add(release)
    command.add_argument("folder", type=Path, metavar="DIR")
    add_assignment_options(command)
    command.add_argument("--solved", action="store_true", help="fill in the reference answers")
    command.add_argument("--no-solutions", action="store_true", help="turn course.solution off")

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
