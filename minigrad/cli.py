"""The `minigrad` command."""

from __future__ import annotations

import argparse
import contextlib
import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

WORKBOOK = Path("workbook")


def start(args: argparse.Namespace) -> int:
    """Copy any missing notebooks into a folder, and open JupyterLab there."""
    from minigrad.course import catalog, editions

    notebooks = ((chapter.name, editions.edition(chapter)) for chapter in catalog.chapters())
    written = editions.write_missing(args.folder, notebooks)
    print(f"Your notebooks are in {args.folder.resolve()} ({len(written)} new).", flush=True)
    command = [sys.executable, "-m", "jupyterlab", f"--ServerApp.root_dir={args.folder.resolve()}"]
    if args.folder / "00_tour.ipynb" in written:  # later, JupyterLab reopens what was open
        command.append("--LabApp.default_url=/lab/tree/00_tour.ipynb")
    command += ["--no-browser"] if args.no_browser else []
    command += [f"--port={args.port}"] if args.port else []
    if (
        hasattr(os, "geteuid") and os.geteuid() == 0
    ):  # as in a container, where there is no one else
        command.append("--allow-root")
    with subprocess.Popen(command) as lab:
        while lab.poll() is None:
            # Ctrl-C reaches JupyterLab too, which asks before it shuts down.
            with contextlib.suppress(KeyboardInterrupt):
                lab.wait()
    return lab.returncode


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
    from minigrad.course import catalog, editions

    chapters = catalog.select(args.chapters)
    if taken := [c.name for c in chapters if (args.folder / f"{c.name}.ipynb").exists()]:
        raise ValueError(
            f"{args.folder} already holds {taken[0]}.ipynb. Release into a new folder."
        )
    notebooks = [
        (c.name, editions.edition(c, args.solved, not args.no_solutions)) for c in chapters
    ]
    print(
        f"Wrote {len(editions.write_missing(args.folder, notebooks))} notebooks to {args.folder}."
    )
    return 0


def build_parser() -> argparse.ArgumentParser:
    """Describe the commands and their options."""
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
    command.add_argument("--chapters", help="such as 1-4 or 1,3,5 (default: all)")
    command.add_argument("--solved", action="store_true", help="fill in the reference answers")
    command.add_argument("--no-solutions", action="store_true", help="turn course.solution off")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    args = build_parser().parse_args(argv)
    try:
        return int(args.run(args))
    except (ValueError, OSError) as error:
        print(f"minigrad: {error}", file=sys.stderr)
        return 1
