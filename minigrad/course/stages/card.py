"""The card of a stage."""

from __future__ import annotations

from minigrad.course.cards import HEADINGS, Card, Panel
from minigrad.course.stages.verdict import StageVerdict

SIDE_BY_SIDE = {"Expected", "Yours"}  # beside the code that gave them


def stage_card(verdict: StageVerdict) -> Card:
    """Tell a student how their package fared in a stage."""
    stage, status = verdict.stage, verdict.status
    parts: list[str | list[Panel]] = [verdict.problem or f"Checked: {stage.checked}"]
    if verdict.diagnosis:
        parts.append(f"Likely mistake: {verdict.diagnosis}")
    for label, text in verdict.evidence.items():
        if label in SIDE_BY_SIDE and isinstance(parts[-1], list):
            parts[-1].append(Panel(label, text))
        else:
            parts.append([Panel(label, text)])
    if verdict.broken:
        ids = ", ".join(f"`{id}`" for id in verdict.broken)
        parts.insert(
            1,
            f"But an earlier stage fails now: {ids}. Run its check to see why."
            if status == "passed"
            else f"An earlier stage fails too, and may be the cause: {ids}. Mend that first.",
        )
    if status in ("open", "wrong"):
        budget = f"Allow about {stage.minutes} minutes. " if status == "open" else ""
        parts.append(f'{budget}For a nudge, run `project.hint("{stage.id}")`.')
    metadata = {"exercise": stage.id, "status": status}
    return Card(f"{stage.id}: {HEADINGS[status]}", parts, status, metadata)
