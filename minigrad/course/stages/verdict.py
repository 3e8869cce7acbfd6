"""Judging a stage. The card, nbval and the grader all get their verdict from `judge_stage`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from minigrad.course.attempt import Status
from minigrad.course.checks.reprs import describe
from minigrad.course.stages.cases import CODE, Case, Error, Outcome
from minigrad.course.stages.localization import listing, suspects
from minigrad.course.stages.package import read_package
from minigrad.course.stages.process import (
    CRASHED,
    NO_ANSWER,
    TOO_LONG,
    Launch,
    StudentProcess,
    start_python,
)
from minigrad.course.stages.stage import Check, Stage, cases_of, summary
from minigrad.course.stages.worker import PACKAGE, ForbiddenImport
from minigrad.files import PathLike

NOTEBOOK_SEED = 0
FORBIDDEN = ForbiddenImport.__name__
IMPORT = Case(f"`import {PACKAGE}`", f"import {PACKAGE}", {}, budget=100_000)
MAKE_PACKAGE = (
    f"Make a folder `{PACKAGE}` beside the notebook, with a file `__init__.py` in it. That file "
    "holds your code, or imports it from other files in the folder."
)
ENDINGS = {
    TOO_LONG: "was stopped after {budget:,} of your lines had run. Does a loop never end?",
    NO_ANSWER: "never finished. Is it waiting for something, or working on huge arrays?",
    CRASHED: "brought Python to a stop. Does it exit, or use up all the memory?",
}
BUSY_IMPORT = (
    "An import runs all the code that is outside functions. Move any training or testing into a "
    'notebook cell, or under `if __name__ == "__main__":`.'
)


class Trial(NamedTuple):
    """A case, what it gave, and if that is wrong, the expression at fault and how it differs."""

    case: Case
    outcome: Outcome
    fault: tuple[str, str] | None

    @property
    def error(self) -> str:
        """The type of the exception that is the fault, or "" if there is none."""
        result = self.outcome.results[self.fault[0]] if self.fault else None
        return result.types[0] if isinstance(result, Error) else ""


@dataclass
class StageVerdict:
    """How a package fared in one stage.

    `evidence` holds labelled texts, such as code to paste and the student's own lines. `broken`
    lists earlier stages that fail, if they were run. They have no effect on `status`.
    """

    stage: Stage
    status: Status
    problem: str = ""
    diagnosis: str = ""
    evidence: dict[str, str] = field(default_factory=dict)
    broken: list[str] = field(default_factory=list)

    @property
    def details(self) -> str:
        """The evidence as one text."""
        return "\n\n".join(f"{label}:\n{text}" for label, text in self.evidence.items())


def judge_stage(
    stage: Stage,
    folder: PathLike,
    *,
    seed: int = NOTEBOOK_SEED,
    hidden: Sequence[Check] = (),
    launch: Launch = start_python,
    patience: float = 60,
    recheck: bool = False,
) -> StageVerdict:
    """Judge the package in `folder`, on the notebook's cases, those of `seed`, and `hidden` ones.

    The student's code runs only in the process that `launch` starts, which may take `patience`
    seconds over one case. Earlier stages are run too if this one fails, or with `recheck`.
    """
    try:
        files = read_package(folder)
    except ValueError as error:
        return StageVerdict(stage, "wrong", str(error))
    if f"{PACKAGE}/__init__.py" not in files:
        is_begun = bool(files) or Path(folder).with_suffix(".py").exists()
        problem = f"There is no `{PACKAGE}/__init__.py`. {MAKE_PACKAGE}"
        return StageVerdict(stage, "wrong" if is_begun else "open", problem)
    with StudentProcess(files, launch, patience) as process:
        verdict = judge_visible(stage, process, recheck)
        if verdict.status != "passed":
            return verdict
        # Nothing that the process says from here on is passed to the student.
        if seed != NOTEBOOK_SEED and not passes(process, stage.check, seed):
            problem = "It passes on the notebook's inputs, but not on others of the same kind."
            return StageVerdict(stage, "wrong", problem)
        for check in hidden:
            if not passes(process, check, seed):
                problem = f"It fails a check that your instructor added. {summary(check)}"
                return StageVerdict(stage, "wrong", problem.strip())
        return verdict


def judge_visible(stage: Stage, process: StudentProcess, recheck: bool) -> StageVerdict:
    """Judge a stage on the cases that the student may see."""
    if (imported := attempt(process, IMPORT)).fault:
        return failure(stage, [imported], process.files)
    if not is_attempted(stage, process):
        names = ", ".join(f"`{name}`" for name in stage.names)
        return StageVerdict(stage, "open", f"Your package has none of these yet: {names}.")
    own = run_all(process, stage, attempt)
    is_right = not any(trial.fault for trial in own)
    if is_right and not recheck:
        return StageVerdict(stage, "passed")
    earlier = {
        each.id: run_all(process, each, attempt_quickly)
        for each in stage.earlier
        if not process.has_ended and is_attempted(each, process)
    }
    others = [trial for trials in earlier.values() for trial in trials if not trial.fault]
    verdict = (
        StageVerdict(stage, "passed") if is_right else failure(stage, own + others, process.files)
    )
    verdict.broken = [id for id, trials in earlier.items() if any(t.fault for t in trials)]
    return verdict


def is_attempted(stage: Stage, process: StudentProcess) -> bool:
    """Tell whether the package has any of the names that a stage brings in."""
    probe = Case("", "", {f"{PACKAGE}.{name}": None for name in stage.names})
    results = process.run(probe).results
    return not all(isinstance(results.get(name), Error) for name in probe.expected)


def attempt(process: StudentProcess, case: Case, afresh: bool = True) -> Trial:
    """Run a case, and compare its results with the right ones."""
    outcome = process.run(case, afresh)
    return Trial(case, outcome, case.first_fault(outcome))


def attempt_quickly(process: StudentProcess, case: Case) -> Trial:
    """Spare a case its new import, unless it fails, which may be the doing of the case before."""
    trial = attempt(process, case, afresh=False)
    return attempt(process, case) if trial.fault and not process.has_ended else trial


def run_all(
    process: StudentProcess, stage: Stage, run: Callable[[StudentProcess, Case], Trial]
) -> list[Trial]:
    """Run a stage's visible cases. If the process ends, the last of those returned has failed."""
    trials = []
    for case in cases_of(stage.check, NOTEBOOK_SEED):
        trials.append(run(process, case))
        if process.has_ended:
            break
    return trials


def passes(process: StudentProcess, check: Check, seed: int) -> bool:
    """Tell whether all the cases of a check pass."""
    return not any(attempt(process, case).fault for case in cases_of(check, seed))


def failure(stage: Stage, trials: list[Trial], files: dict[str, str]) -> StageVerdict:
    """Explain the first case that failed. The others help to find the lines that are at fault."""
    first = next(trial for trial in trials if trial.fault)
    case, outcome, (expression, fault) = first.case, first.outcome, first.fault or (CODE, "")
    actual, diagnosis, error = outcome.results[expression], case.diagnosis(outcome), first.error
    if error in ENDINGS:
        fault = ENDINGS[error].format(budget=case.budget)
        diagnosis = BUSY_IMPORT if case is IMPORT and error != CRASHED else diagnosis
    elif error == FORBIDDEN:
        fault, diagnosis = forbidden(actual.message, files)
    subject = f"`{expression}`" if expression else "It" if case is IMPORT else "The code below"
    problem = f"Something is wrong with {case.about}. {subject} {fault}"
    problem += "" if problem.endswith((".", "?")) else "."

    evidence = {} if case is IMPORT else {"To see it, run": f"{case.program}\n{expression}".strip()}
    if error:
        evidence["Your lines, innermost last"] = listing(actual.frames, files)
    else:
        evidence |= {"Expected": describe(case.expected.get(expression)), "Yours": describe(actual)}
    if case is not IMPORT and error not in (FORBIDDEN, *ENDINGS):
        # A case that fails in another way, say for a method not yet written, is another story.
        failed = [t.outcome.lines for t in trials if t.fault and t.error == error]
        passed = [t.outcome.lines for t in trials if not t.fault]
        evidence["Your lines to look at first"] = listing(suspects(failed, passed), files)
    return StageVerdict(
        stage, "wrong", problem, diagnosis, {k: v for k, v in evidence.items() if v}
    )


def forbidden(module: str, files: dict[str, str]) -> tuple[str, str]:
    """Say what is wrong with importing a module, and how to mend it if it is the student's own."""
    if any(module in Path(file).with_suffix("").parts for file in files):
        advice = f"Within a package, put a dot before your own module: `from .{module} import ...`."
        return f"imports `{module}`, which Python can't find", advice
    return (
        f"imports `{module}`. The work must be your package's own, so it may import only NumPy "
        "and the standard library, and earns nothing for what another library does"
    ), ""
