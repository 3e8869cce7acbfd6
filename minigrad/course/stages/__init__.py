"""The projects, in which the student builds `mytorch` in stages that are checked by behaviour."""

from minigrad.course.stages.card import stage_card
from minigrad.course.stages.cases import Case, Raises, Satisfies
from minigrad.course.stages.notebook import passed_stages, stage_of
from minigrad.course.stages.package import read_package
from minigrad.course.stages.process import start_python
from minigrad.course.stages.stage import Project, Stage, find_project, find_stage, projects
from minigrad.course.stages.verdict import StageVerdict, judge_stage

__all__ = [
    "Case",
    "Project",
    "Raises",
    "Satisfies",
    "Stage",
    "StageVerdict",
    "find_project",
    "find_stage",
    "judge_stage",
    "passed_stages",
    "projects",
    "read_package",
    "stage_card",
    "stage_of",
    "start_python",
]
