"""What a student calls from a project's notebook: `check`, `hint` and `load`."""

from __future__ import annotations

import contextlib
import importlib
import re
from collections import Counter
from pathlib import Path
from types import ModuleType

from minigrad.course.cards import Card
from minigrad.course.stages.card import stage_card
from minigrad.course.stages.package import read_package
from minigrad.course.stages.stage import Project, Stage, find_project, find_stage
from minigrad.course.stages.verdict import StageVerdict, judge_stage
from minigrad.course.stages.worker import PACKAGE, PackageImporter
from minigrad.course.store import Store
from minigrad.course.workbook import carry_over
from minigrad.show.output import notebook_shell

RECORD = "stages"
EDITED = (
    "A file of your package was saved while the check was running, so its result is out of date. "
    "Run this cell again."
)
INTERRUPTED = "The check was interrupted. Run this cell again when you are ready."


class ProjectSession:
    """One project, open in a notebook, on the package in `folder`."""

    def __init__(self, project: Project, folder: Path) -> None:
        self.project, self.folder, self.store = project, folder, Store()
        self.files: dict[str, str] | None = None
        self.passed: dict[str, bool] = {}  # by stage, for the files as they are now
        self.hints_seen: Counter[str] = Counter()

    def check(self, id: str) -> None:
        """Check a stage on your files as they are now, with the stages before it. Show a card."""
        stage_card(self.judge(find_stage(id), recheck=True)).show()

    def hint(self, id: str) -> None:
        """Show the hints so far for a stage, with one more each time."""
        hints = find_stage(id).hints
        seen = self.hints_seen[id] = min(self.hints_seen[id] + 1, len(hints))
        card = Card(f"{id}: hint {seen} of {len(hints)}")
        card.parts += [f"{n}. {text}" for n, text in enumerate(hints[:seen], 1)]
        card.parts += ["Run this cell again for the next hint."] * (seen < len(hints))
        card.show()

    def load(self, after: str) -> ModuleType | None:
        """Import your package if it passes this project up to the stage `after`, or return None."""
        self.refresh()
        last = find_stage(after)
        for stage in last.project.stages[: last.project.stages.index(last) + 1]:
            if stage.id not in self.passed and self.judge(stage).problem == INTERRUPTED:
                raise KeyboardInterrupt
            if not self.passed.get(stage.id):
                print(f"This cell runs on your own code, once {stage.id} passes.")
                return None
        return importlib.import_module(PACKAGE)

    def judge(self, stage: Stage, recheck: bool = False) -> StageVerdict:
        """Judge a stage, and remember how it fared."""
        self.refresh()
        try:
            verdict = judge_stage(stage, self.folder, recheck=recheck)
        except KeyboardInterrupt:
            return StageVerdict(stage, "interrupted", INTERRUPTED)
        if self.refresh():
            return StageVerdict(stage, "interrupted", EDITED)
        self.passed |= {stage.id: verdict.status == "passed"} | dict.fromkeys(verdict.broken, False)
        record = self.store.notes(RECORD)
        if verdict.status != "open" or stage.id in record:
            self.store.write_notes(RECORD, record | self.passed)
        return verdict

    def refresh(self, _: object = None) -> bool:
        """If the files have changed, have the next import read them afresh. Tell if they have."""
        files: dict[str, str] = {}
        with contextlib.suppress(ValueError):  # the check's card reports it
            files = read_package(self.folder)
        if files == self.files:
            return False
        self.files, self.passed = files, {}
        PackageImporter(files).install()
        return True


def project(name: str) -> ProjectSession:
    """Begin a project. From now on, `import mytorch` in any cell gives your latest saved code."""
    carry_over(Path())
    session = ProjectSession(find_project(name), Path(PACKAGE).absolute())
    if shell := notebook_shell():
        shell.events.register("pre_run_cell", session.refresh)
    stages, passed = session.project.stages, passed_stages(session.store)
    done = sum(stage.id in passed for stage in stages)
    print(
        f"Project {session.project.number}, {session.project.title}. Your code goes in "
        f"{PACKAGE}/, beside this notebook. You have passed {done} of its {len(stages)} stages."
    )
    return session


def passed_stages(store: Store) -> set[str]:
    """Return the ids of the stages that passed when they were last checked."""
    return {id for id, has_passed in store.notes(RECORD).items() if has_passed}


def stage_of(source: str) -> str | None:
    """Return the id of the stage that a code cell checks, if any."""
    match = re.search(r"""^project\.check\(\s*["'](\w+)["']\s*\)""", source, re.MULTILINE)
    return match[1] if match else None
