"""The map of the framework: whose code runs where, and which of it training has used."""

from __future__ import annotations

from collections.abc import Set
from dataclasses import dataclass

from minigrad.course import catalog, stages
from minigrad.course.cards import TEMPLATES
from minigrad.course.exercises import Exercise
from minigrad.course.store import Store

# From the furthest along to the least: the mark in plain text, and what it means.
STATES = {
    "trained": ("[T]", "yours, and used in training"),
    "ran": ("[r]", "yours, and has run in this notebook"),
    "installed": ("[i]", "yours, and ready to run"),
    "passed": ("[x]", "passed and saved"),
    "open": ("[ ]", "not passed yet: minigrad runs its own code"),
}
# Each of these is shown once its exercise has been passed.
FOOTNOTES = {
    "evaluate": "Your evaluate is the loop of mg.Executor. The steps of mg.fit run on a faster "
    "loop, which chapter 13 explains."
}


@dataclass(repr=False)
class Progress:
    """The state of every exercise, by id: one of the keys of `STATES`. It displays as a map."""

    states: dict[str, str]
    notebook: str  # where the training took place, in words
    passed_stages: Set[str]

    @staticmethod
    def of(notebook: str, store: Store, **ids_by_state: Set[str]) -> Progress:
        """Give each exercise the furthest state whose set of ids holds it."""
        states = {
            exercise.id: next((s for s in STATES if exercise.id in ids_by_state.get(s, ())), "open")
            for exercise in catalog.exercises()
        }
        return Progress(states, notebook, stages.passed_stages(store))

    def headline(self) -> str:
        """Count the answers."""
        states = list(self.states.values())
        line = f"You have passed {len(states) - states.count('open')} of {len(states)} exercises."
        if used := states.count("trained"):
            line += f" In {self.notebook}, training used {used} of your answers."
        return line

    def projects(self) -> list[str]:
        """Count the stages of each project that is begun."""
        lines = []
        for project in stages.projects() if self.passed_stages else []:
            if done := sum(stage.id in self.passed_stages for stage in project.stages):
                count = f"{done} of {len(project.stages)} stages passed"
                lines.append(f"Project {project.number}, {project.title}: {count}.")
        return lines

    def shown_states(self) -> list[str]:
        """Return the states that the legend has to explain."""
        return [state for state in STATES if state in self.states.values()]

    def footnotes(self) -> list[str]:
        """Return the footnotes that this student is far enough along to need."""
        return [note for id, note in FOOTNOTES.items() if self.states[id] != "open"]

    def __repr__(self) -> str:
        lines = [self.headline()]
        for chapter in catalog.chapters():
            is_begun = any(self.states[e.id] != "open" for e in chapter.exercises)
            lines.append(f"{chapter.number:2} {chapter.title}{'' if is_begun else ': not begun'}")
            for exercise in chapter.exercises if is_begun else []:
                mark = STATES[self.states[exercise.id]][0]
                lines.append(f"     {mark} {exercise.id:28} {place_of(exercise)}")
        legend = [" ".join(STATES[state]) for state in self.shown_states()]
        return "\n".join([*lines, *self.projects(), "", *legend, *self.footnotes()])

    def _repr_html_(self) -> str:
        return TEMPLATES.get_template("progress_map.html").render(
            progress=self, chapters=catalog.chapters(), states=STATES, place_of=place_of
        )


def place_of(exercise: Exercise) -> str:
    """Say where in the framework an exercise runs."""
    return (
        "a study, for this chapter only" if exercise.slot is None else f"minigrad.{exercise.home}"
    )
