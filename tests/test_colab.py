"""A hand-out's wheel beside the versions that Colab holds, which it must not move."""

import os
import sys

import pytest

from minigrad.cli import main
from tests.test_project import run

COLAB = """anywidget==0.9.21 ipykernel==6.17.1 ipython==7.34.0 ipywidgets==7.7.1
jupyter_client==7.4.9 matplotlib==3.10.0 notebook==6.5.7 numpy==2.1.3 pillow==11.3.0 psutil==5.9.5
pytest==8.4.2 traitlets==5.7.1""".split()  # noqa: SIM905
CHAPTERS = "0,4,8,9,11"  # between them they have Show and every kind of widget


@pytest.mark.parametrize(
    "python",
    [pytest.param("this", marks=pytest.mark.slow), pytest.param("3.13", marks=pytest.mark.conda)],
)
def test_solved_chapters_run_on_colab_s_versions(python, tmp_path):
    scripts = tmp_path / "env" / "bin"
    clean = {"cwd": tmp_path, "PYTHONPATH": "", "MPLBACKEND": ""}
    clean["PATH"] = f"{scripts}{os.pathsep}{os.environ['PATH']}"
    if python == "this":
        run(sys.executable, "-m", "venv", "env", **clean)
    else:
        create = ["micromamba", "create", "--yes", "--prefix", tmp_path / "env"]
        run(*create, "--channel", "conda-forge", f"python={python}", "pip", **clean)
    pip = [scripts / "python", "-m", "pip"]
    run(*pip, "install", "--no-compile", *COLAB, **clean)
    before = set(run(*pip, "freeze", **clean).splitlines())

    assert main(["release", str(tmp_path / "week"), "--chapters", "0"]) == 0
    run(*pip, "install", "--no-compile", *tmp_path.glob("week/*.whl"), **clean)
    assert before <= set(run(*pip, "freeze", **clean).splitlines())
    version = run(scripts / "minigrad", "--version", **clean).strip()
    assert version in (tmp_path / "week" / "README.md").read_text(encoding="utf-8")

    run(scripts / "minigrad", "release", "solved", "--solved", "--chapters", CHAPTERS, **clean)
    run(scripts / "pytest", "--nbval-lax", "--require-answers", "solved", **clean)
    marks = run(scripts / "minigrad", "submit", "solved", "--chapters", "0", **clean)
    assert "checks give 1 of 1" in marks
