"""The projects' notebooks, as files and under nbval."""

import ast
import re
import shutil

import nbformat
import pytest

from minigrad.course import editions
from minigrad.course.stages import find_project, projects, read_package, stage_of
from minigrad.grading import wheel
from tests.course.helpers import run_nbval
from tests.projects.helpers import DESIGNS, solution

# What a milestone prints, and the range that it must be in.
MILESTONES = {
    "p1_scalars": ("Accuracy", 95, 100),
    "p2_tensors": ("Test accuracy", 87, 100),
    "p3_training": ("Test accuracy", 95, 100),
    "p4_vision": ("Test accuracy", 97, 100),
    "p5_gpt": ("Held-out loss", 0, 4.5),
}


def notebook_of(name):
    return nbformat.read(editions.NOTEBOOKS / f"{name}.ipynb", as_version=4)


def run(folder, name, design, notebook=None, offline=True):
    """Run a notebook beside a solution, or none. Return its stages' outcomes and all its text."""
    if design:
        shutil.copytree(solution(design), folder / "mytorch")
    process, cells = run_nbval(folder, [(name, notebook or notebook_of(name))], offline=offline)
    assert process.returncode == 0, process.stdout[-6000:]
    outcomes = [cell.outcome for cell in cells if stage_of(cell.source)]
    return outcomes, "\n".join(cell.text for cell in cells)


@pytest.mark.parametrize("project", projects(), ids=lambda project: project.name)
def test_a_brief_checks_its_stages_in_order_and_names_what_they_need(project):
    cells = notebook_of(project.name).cells
    assert cells[0].source.startswith(f"# Project {project.number}. {project.title}\n")
    assert not any(cell.get("outputs") for cell in cells)
    checks = [n for n, cell in enumerate(cells) if stage_of(cell.source)]
    assert [stage_of(cells[n].source) for n in checks] == [stage.id for stage in project.stages]
    for number, (n, stage) in enumerate(zip(checks, project.stages, strict=True), 1):
        brief = cells[n - 1].source
        assert f"## Stage {number}. {stage.title}\n" in brief
        names = [name.rpartition(".")[2] for name in stage.names]
        assert all(name in brief for name in names if not name.startswith("__")), stage.id
    for target in re.findall(r"\]\((\w+\.ipynb)\)", "".join(cell.source for cell in cells)):
        assert (editions.NOTEBOOKS / target).exists()


@pytest.mark.parametrize("name", MILESTONES)
def test_the_model_solution_reaches_each_milestone_with_no_network(tmp_path, name):
    outcomes, text = run(tmp_path, name, "closures")
    assert outcomes == ["passed"] * len(find_project(name).stages)
    assert "runs on your own code, once" not in text and "earlier stage" not in text
    label, least, most = MILESTONES[name]
    assert least <= float(re.search(rf"{label}: ([\d.]+)", text)[1]) <= most
    if name == "p3_training":
        epochs = re.findall(r"epoch \d: .*", text)
        assert len(epochs) == 12 and epochs[4:8] == epochs[8:]


@pytest.mark.slow
@pytest.mark.parametrize("name", MILESTONES)
def test_with_no_package_a_notebook_runs_with_every_stage_skipped(tmp_path, name):
    assert run(tmp_path, name, None)[0] == ["skipped"] * len(find_project(name).stages)
    assert not (tmp_path / "mytorch").exists()


def some_cells(*ids):
    notebook = notebook_of("p5_gpt")
    notebook.cells = [cell for cell in notebook.cells if cell.id in ("setup", *ids)]
    return notebook


@pytest.mark.peer
@pytest.mark.parametrize("design", DESIGNS)
def test_one_script_gives_the_same_losses_under_pytorch(tmp_path, design):
    _, text = run(tmp_path, "p5_gpt", design, some_cells("model-demo", "script-demo"))
    assert float(re.search(r"largest difference in 100 steps: ([\d.]+)", text)[1]) < 1e-4


@pytest.mark.slow
def test_the_model_solution_writes_what_distilgpt2_writes(tmp_path):
    _, text = run(tmp_path, "p5_gpt", "closures", some_cells("pretrained-demo"), offline=False)
    assert "81,912,576 parameters" in text
    assert "a machine is to look at the data and see what it is doing." in text  # as transformers


def test_no_file_of_the_wheel_holds_a_function_of_the_model_solution():
    shipped = b" ".join(wheel.package_files().values()).decode(errors="replace")
    shipped = " ".join(shipped.replace("\\n", " ").split())
    for source in read_package(solution()).values():
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.FunctionDef) and node.end_lineno - node.lineno > 3:
                assert " ".join(ast.get_source_segment(source, node).split()) not in shipped
