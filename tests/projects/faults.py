"""Plant faults in the solutions, and see which stage catches each and what its card says.

Usage: python -m tests.projects.faults [MECHANICAL_FAULTS_PER_SOLUTION [SEED]]

A fault belongs to the first stage that runs its line, unless faults.toml says otherwise. Its
pointer is true if the card lists that line, or gives the diagnosis that faults.toml names.
"""

import functools
import random
import re
import sys
import tempfile
import tomllib
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from minigrad.course.stages import judge_stage, read_package, start_python
from minigrad.course.stages.process import StudentProcess
from minigrad.course.stages.stage import cases_of, find_stage
from minigrad.course.stages.verdict import IMPORT, attempt
from tests.projects.helpers import DESIGNS, STAGES, edited, solution, write_package
from tests.projects.mutations import mutations

TABLE = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
COUNT, SEED = 40, 2
HARMLESS = "harmless"


@dataclass
class Fault:
    name: str
    design: str
    files: dict[str, str]
    file: str
    lines: range
    stage: str  # the one that it belongs to, or HARMLESS
    diagnosis: str = ""
    users: list = field(default_factory=list)  # the stages and cases that run its line


@functools.cache
def coverage(design):
    """Return, for each place in a solution, the stages and cases that run it, in order."""
    users = defaultdict(list)
    with StudentProcess(read_package(solution(design)), start_python, 600) as process:
        for stage in STAGES:
            for case in cases_of(stage.check, 0):
                lines = process.run(case).lines
                for place in {(*line[:2], line.function == "<lambda>") for line in lines}:
                    users[place].append((stage, case))
    return users


def mechanical(design, count, seed):
    """Yield a random sample of all the small changes to the lines that some stage runs."""
    files = read_package(solution(design))
    every = [(file, *each) for file, source in files.items() for each in mutations(source)]
    every = sorted({each for each in every if each[:3] in coverage(design)})
    for file, number, in_lambda, text in random.Random(seed).sample(every, count):
        lines = files[file].split("\n")
        lines[number - 1] = text
        name = f"{design}/{file.removeprefix('mytorch/')}:{number} {text.strip()}"
        users = coverage(design)[file, number, in_lambda]
        stage = TABLE["mechanical"].get(name, users[0][0].id)
        changed = files | {file: "\n".join(lines)}
        yield Fault(name, design, changed, file, range(number, number + 1), stage, users=users)


def student_like():
    """Yield the faults that are written out in the table."""
    for name, row in TABLE["student"].items():
        design, _, file = row["file"].partition("/")
        files, file = edited(file, row["old"], row["new"], design), f"mytorch/{file}"
        first = read_package(solution(design))[file].partition(row["old"])[0].count("\n") + 1
        lines = range(first, first + row["new"].count("\n") + 1)
        yield Fault(name, design, files, file, lines, row["stage"], row.get("diagnosis", ""))


def first_to_fail(fault):
    """Return the id of the first stage that a one-line fault fails, or HARMLESS if none."""
    users = fault.users
    with StudentProcess(fault.files, start_python, 600) as process:
        if attempt(process, IMPORT).fault:
            return users[0][0].id
        return next((stage.id for stage, case in users if attempt(process, case).fault), HARMLESS)


def verdict_on(fault, stage):
    with tempfile.TemporaryDirectory() as folder:
        return judge_stage(
            find_stage(stage), write_package(Path(folder), fault.files), patience=600
        )


def lines_shown(verdict):
    """Return the places that a card lists."""
    places, file = set(), None
    for row in verdict.details.split("\n"):
        file = row if re.fullmatch(r"mytorch/\S+\.py", row) else file
        if file and (match := re.match(r" *(\d+)  ", row)):
            places.add((file, int(match[1])))
    return places


def has_true_pointer(fault, verdict):
    is_named = bool(fault.diagnosis) and fault.diagnosis in verdict.diagnosis
    return is_named or any((fault.file, line) in lines_shown(verdict) for line in fault.lines)


def main(count=COUNT, seed=SEED):
    kinds = {
        "mechanical": [fault for design in DESIGNS for fault in mechanical(design, count, seed)],
        "student-like, in closures": [f for f in student_like() if f.design == "closures"],
        "student-like, in the others": [f for f in student_like() if f.design != "closures"],
    }
    rows = []
    for kind, faults in kinds.items():
        harmful = caught = pointed = 0
        for fault in faults:
            stage = first_to_fail(fault) if kind == "mechanical" else fault.stage
            verdict = None if stage == HARMLESS else verdict_on(fault, stage)
            harmful += fault.stage != HARMLESS
            if stage != fault.stage or (verdict and verdict.status != "wrong"):
                print(f"MISSED by {fault.stage} (first to fail: {stage}): {fault.name}", flush=True)
            elif verdict:
                caught, is_true = caught + 1, has_true_pointer(fault, verdict)
                pointed += is_true
                outcome = "pointed" if is_true else "NO POINTER"
                print(f"{outcome}, {stage}: {fault.name} | {verdict.diagnosis}", flush=True)
        rows.append(f"| {kind} | {len(faults)} | {harmful} | {caught} | {pointed} |")
    print("\n| faults | planted | harmful | caught by own stage | true pointer |")
    print("|---|---|---|---|---|", *rows, sep="\n")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
