"""`minigrad grade`, from the download to the last report."""

from __future__ import annotations

import os
from concurrent.futures import BrokenExecutor
from pathlib import Path

from tqdm import tqdm

from minigrad.files import write_atomically
from minigrad.grading.reports.lms import Sheet
from minigrad.grading.reports.results import Reports, number
from minigrad.grading.runner.batch import Batch
from minigrad.grading.runner.notebook import Rules
from minigrad.grading.sandbox import bubblewrap
from minigrad.grading.submissions.students import Student

RESUME = "Run the same command again to go on from there."


class ProgressBar(tqdm):  # type: ignore[misc]
    """A bar with no thread of its own, since the workers are forked while it shows."""

    monitor_interval = 0


def grade(
    download: Path,
    out: Path,
    rules: Rules,
    sheet: Sheet | None = None,
    jobs: int | None = None,
    student: str | None = None,
) -> list[str]:
    """Grade a download into the folder `out`. Return a summary, as lines to print."""
    bubblewrap.require(rules.confined, private=[download, out])
    if jobs is not None and jobs < 1:
        raise ValueError("--jobs must be 1 or more.")
    require_own_folder(out, download)
    cores = len(os.sched_getaffinity(0)) if rules.confined else os.cpu_count()
    batch = Batch(download, out, rules, jobs or cores or 1, student)
    if sheet is not None:
        sheet.require_match(batch.students)
    write_atomically(out / "seed.txt", f"{rules.seed}\n".encode())
    reports, possible = Reports(out, rules.assignment), rules.assignment.possible
    try:
        for result in ProgressBar(batch, desc="Grading", unit="student", miniters=1):
            reports.add(result)
    except BrokenExecutor:
        raise OSError(f"A worker was killed, perhaps for want of memory. {RESUME}") from None
    except KeyboardInterrupt:
        raise InterruptedError(f"Interrupted. The marks so far are kept. {RESUME}") from None
    totals = {row.student: row.total for row in reports.rows}
    notes = write_upload(out / "upload.csv", sheet, totals, possible)
    reports.finish(batch.litter, notes)
    mean, concerns = sum(totals.values()) / len(totals), sum(bool(r.concerns) for r in reports.rows)
    return [
        f"Students graded: {len(totals)}, with a mean of {mean:.1f} out of {number(possible)}.",
        f"Marks are in {out / 'gradebook.csv'}.",
        f"Students to look at: {concerns}. See {out / 'report.html'}.",
        *notes,
    ]


def write_upload(
    path: Path, sheet: Sheet | None, totals: dict[Student, float], possible: float
) -> list[str]:
    """Write the file to upload, and never leave one with older marks. Return notes on it."""
    if sheet is not None:
        notes = sheet.fill(totals, possible)
        write_atomically(path, sheet.content())
        return [f"{path.name} has the column {sheet.headings[sheet.column]!r} filled in.", *notes]
    if not path.exists():
        return []
    path.unlink()
    return [f"An earlier run's {path.name} was removed. Give --lms to have a new one."]


def require_own_folder(out: Path, download: Path) -> None:
    """Refuse to write over files that no earlier grading wrote."""
    if out.resolve() == download.resolve():
        raise ValueError("--out must not be the folder of submissions.")
    ours = ["gradebook.csv", "files.csv", "report.html", "upload.csv", "feedback", "gradescope"]
    if not (out / "seed.txt").exists() and (taken := [n for n in ours if (out / n).exists()]):
        raise ValueError(f"{out} already holds {taken[0]}. Give --out a new folder.")
