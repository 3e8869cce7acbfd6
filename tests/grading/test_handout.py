"""A hand-out's way from the instructor to the student, and back as the file to hand in."""

import base64
import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import nbformat
import psutil
import pytest
import yaml

from minigrad.cli import main
from minigrad.course import catalog, editions, sources
from minigrad.course.cells import exercise_of
from minigrad.course.stages import find_project
from minigrad.grading import wheel
from minigrad.grading.assignment import PROMPT
from scripts.book import MODEL_SOLUTION
from tests.grading.helpers import grade

ASSIGNMENT = '''
from minigrad.grading import Assignment

assignment = Assignment(chapters="0", points={"accuracy": 3, "double": 2})
assignment.question("why", "Why hold data out?", chapter=0, points=4)


@assignment.exercise(chapter=0)
def double(x):
    """Return twice `x`."""
    return x + x + 0 * len("SECRET")


@assignment.check("double")
def small(trial):
    """A small number is doubled."""
    trial.compare(trial.call(2), 4)


@assignment.hidden_check("double")
def large(trial):
    """A SECRET number is doubled."""
    trial.compare(trial.call(50), 100)
'''
RIGHT = sources.solved(catalog.find("accuracy"))
SQUARE = '@course.exercise("double")\ndef double(x):\n    return x * x'


@pytest.fixture(autouse=True)
def at_home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def release(name, *options, source=ASSIGNMENT):
    Path("set.py").write_text(source, encoding="utf-8")
    assert main(["release", name, "--assignment", "set.py", "--no-solutions", *options]) == 0
    return Path(name)


def answer(path, *answers):
    notebook, by_id = nbformat.read(path, 4), {exercise_of(cell): cell for cell in answers}
    for cell in notebook.cells:
        cell.source = by_id.get(exercise_of(cell.source), cell.source)
    nbformat.write(notebook, path)


def contents(folder):
    """Return every file in a folder by its name, with those inside a wheel."""
    files = {path.name: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as archive:
        return files | {name: archive.read(name) for name in archive.namelist()}


def test_a_handout_is_complete_and_holds_no_secret(capsys):
    files = contents(release("week 1", "--gradescope", "--github"))
    readme = files["README.md"].decode()
    assert re.search(r"pip install (\S+)", readme)[1] in files
    assert re.findall(r"`(\w+)` \| (\d)", readme) == [
        ("accuracy", "3"),
        ("double", "2"),
        ("why", "4"),
    ]
    with pytest.raises(SystemExit):
        main(["--version"])
    assert f"Made with {capsys.readouterr().out.splitlines()[-1]}." in readme
    assert b"Why hold data out?" in files["00_tour.ipynb"]
    assert [name for name, content in files.items() if b"SECRET" in content] == []
    assert [name for name in files if "mytorch" in name or "tests/" in name] == []


@pytest.mark.parametrize("name", editions.names())
def test_without_solutions_no_notebook_points_to_them_and_its_links_stay(name):
    shown, hidden = (
        "\n".join(cell.source for cell in editions.blank(name, solutions).cells)
        for solutions in (True, False)
    )
    assert not re.findall(r"course\.solution\(|Read the source|minigrad/[\w/]+\.py|\w\?\?", hidden)
    assert re.findall(r"\w+\.ipynb", hidden) == re.findall(r"\w+\.ipynb", shown)


def test_a_release_overwrites_nothing(capsys):
    Path("README.md").write_bytes(b"mine")
    assert main(["release", ".", "--chapters", "1"]) == 1
    assert "already holds README.md" in capsys.readouterr().err
    assert [path.read_bytes() for path in Path().iterdir()] == [b"mine"]


def test_a_corrected_handout_updates_the_instructor_s_cells_and_points():
    mine = release("week1") / "00_tour.ipynb"
    answer(mine, SQUARE)
    before = mine.read_bytes()
    assert main(["update", "week1"]) == 0
    assert mine.read_bytes() == before
    corrected = ASSIGNMENT.replace("call(2), 4", "call(3), 6").replace('"double": 2', '"double": 5')
    fixed = release("fixed", source=corrected)
    assert main(["update", "week1", "--from", "fixed"]) == 0
    answer(fixed / mine.name, SQUARE)
    assert nbformat.read(mine, 4).cells == nbformat.read(fixed / mine.name, 4).cells
    assert json.loads(Path("week1/handout.json").read_bytes())["points"]["00_tour"]["double"] == 5


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("update week1 --from week2", "corrects none"),
        ("update week1 --from empty", "is not a hand-out"),
        ("update empty", "holds none of the course's notebooks"),
        ("submit empty", "holds none of the course's notebooks"),
        ("submit absent", "There is no folder"),
        ("submit week1 --chapters 2", "doesn't set 02_executor"),
    ],
)
def test_a_slip_is_explained(command, words, capsys):
    for week in "12":
        main(["release", f"week{week}", "--chapters", week])
    Path("empty").mkdir()
    assert main(command.split()) == 1
    assert words in capsys.readouterr().err


@pytest.mark.slow
def test_submit_shows_the_visible_marks_and_writes_what_the_grader_takes(capsys):
    asks_more = ASSIGNMENT + 'assignment.question("how", "How?", chapter=0)'
    path = release("week1", source=asks_more) / "00_tour.ipynb"
    answer(path, RIGHT, SQUARE)
    path.write_bytes(path.read_bytes().replace(PROMPT.encode(), b"To be fair.", 1))
    assert main(["submit", "week1"]) == 0
    said = capsys.readouterr().out
    assert re.findall(r"(?m)^(\w+) +(\S/\d)", said) == [
        ("accuracy", "3/3"),
        ("double", "2/2"),
        ("why", "?/4"),
        ("how", "0/1"),
    ]
    Path("class").mkdir()
    Path(said.rpartition("Hand in ")[2].strip()).rename("class/ann.zip")
    row = grade("class", Path("out"), "--assignment", "set.py")["ann"]
    assert (row["accuracy"], row["double"]) == ("3", "0")  # 2 * 2 is 4, but the hidden check knows


@pytest.mark.slow
def test_the_classroom_workflow_reports_the_marks(tmp_path):

    week = release("week1", "--github")
    answer(week / "00_tour.ipynb", RIGHT)
    (job,) = yaml.safe_load((week / ".github/workflows/classroom.yml").read_bytes())[
        "jobs"
    ].values()
    *_, install, marking, reporting = job["steps"]
    assert (week / install["run"].split()[-1]).is_file()
    settings = {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "RUNNER_TEMP": str(tmp_path),
        "GITHUB_OUTPUT": str(tmp_path / "output"),
    }
    subprocess.run(["bash", "-ec", marking["run"]], cwd=week, env=os.environ | settings, check=True)
    key, _, value = (tmp_path / "output").read_text(encoding="utf-8").partition("=")
    variable = f"{reporting['with']['runners'].upper()}_RESULTS"
    assert reporting["env"][variable] == f"${{{{ steps.{marking['id']}.outputs.{key} }}}}"
    result = json.loads(base64.b64decode(value))
    assert (result["status"], result["max_score"]) == ("fail", 5)
    assert [(test["status"], test["score"]) for test in result["tests"]] == [
        ("pass", 3),
        ("fail", 0),
    ]


def peak_megabytes(process):
    """Wait for a process, and return the most memory that it and its descendants held together."""
    peak = 0
    while process.poll() is None:
        try:
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(each.memory_full_info().pss for each in family))
            process.wait(0.1)
        except psutil.Error:
            continue
    return peak / 2**20


@pytest.mark.slow
def test_the_gradescope_autograder_sets_itself_up_and_fits_the_smallest_container(tmp_path):
    week = release("week1", "--gradescope")
    hog = SQUARE.replace("return x * x", "held = []\n    while True: held.append([1] * 10**5)")
    answer(week / "00_tour.ipynb", RIGHT, hog)
    root = tmp_path / "autograder"
    zipfile.ZipFile("week1-gradescope.zip").extractall(root / "source")
    (root / "results").mkdir()
    week.rename(root / "submission")
    env = os.environ | {"AUTOGRADER": str(root), "UV_PYTHON_DOWNLOADS": "never"}
    env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}"
    subprocess.run(["bash", root / "source/setup.sh"], env=env, check=True)
    assert peak_megabytes(psutil.Popen(["bash", root / "source/run_autograder"], env=env)) < 768
    tests = json.loads((root / "results/results.json").read_bytes())["tests"]
    assert [test["score"] for test in tests[:2]] == [3, 0]
    assert "256 MB" in tests[1]["output"]


def test_no_edition_holds_the_projects_model_solution():
    model = {path.read_bytes() for path in MODEL_SOLUTION.rglob("*.py")} - {b""}
    assert (
        main(["release", "all"])
        == main(["release", "all/solved", "--solved", "--chapters", "p1"])
        == 0
    )
    files = contents(Path("all"))
    assert {f"{name}.ipynb" for name in editions.names()} <= files.keys()
    assert model and model.isdisjoint(files.values())


@pytest.mark.slow
def test_submit_packs_a_project_and_marks_its_stages(capsys):
    assert main(["release", "week3", "--chapters", "p1"]) == 0
    shutil.copytree(MODEL_SOLUTION, "week3/mytorch")
    assert main(["submit", "week3"]) == 0
    points = sum(stage.points for stage in find_project("p1").stages)
    assert f"give {points} of {points}." in capsys.readouterr().out
    assert "mytorch/nn/layers.py" in zipfile.ZipFile("week3/week3-submission.zip").namelist()


@pytest.mark.slow
def test_a_wheel_built_from_the_sdist_has_the_files_of_a_handout_s_and_no_others(tmp_path):
    root = Path(__file__).parents[2]
    subprocess.run([sys.executable, "-m", "build", "--outdir", tmp_path, root], check=True)
    built = zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist()
    assert {name for name in built if ".dist-info/" not in name} == wheel.package_files().keys()
