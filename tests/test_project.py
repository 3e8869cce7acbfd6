"""What holds for the project as a whole: its layers, its docs, and its ways of being installed."""

import ast
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import minigrad as mg

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]

# A part may import only from itself and from the parts before it.
LAYERS = """replaceable context interrupts files rng origins shapes graph formulas diagnostics ops
autodiff precision executor forward_mode gradient_check plan nn optim data train safetensors_file
checkpoint models codegen convert show course grading cli __main__""".split()  # noqa: SIM905


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for parts in ((prefix + alias.name).split(".") for alias in node.names):
                if parts[0] == "minigrad" and parts[1:2] != ["__version__"]:
                    # The package's front door gathers all of the framework and of `show`.
                    yield parts[1] if parts[1:] and parts[1] in LAYERS else "show"


def test_imports_point_one_way():
    for path in (ROOT / "minigrad").rglob("*.py"):
        part = path.relative_to(ROOT / "minigrad").parts[0].removesuffix(".py")
        if part != "__init__":
            assert set(imported_parts(path)) <= set(LAYERS[: LAYERS.index(part) + 1]), path


def test_the_api_page_names_everything_public():
    page = set(re.findall(r"\w+", (ROOT / "docs" / "api.md").read_text(encoding="utf-8")))
    names = [name for name in dir(mg) if name[0] != "_" and callable(getattr(mg, name))]
    for package in [mg.nn, mg.optim, mg.data, mg.models]:
        names += [name for name in dir(package) if callable(getattr(package, name))]
    assert set(names) - {"Any"} <= page


def with_marks(page):
    needs_peer = re.search(r"^(import|from) (torch|timm)", page.read_text("utf-8"), re.M)
    return pytest.param(page, id=page.name, marks=[pytest.mark.peer] if needs_peer else [])


@pytest.mark.parametrize("page", [with_marks(page) for page in PAGES])
def test_links_lead_somewhere_and_examples_run(page, tmp_path):
    text = page.read_text(encoding="utf-8")
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", re.sub(r"(?s)```.*?```", "", text)):
        assert (page.parent / target).exists(), target
    (tmp_path / "examples.py").write_text(
        "\n".join(re.findall(r"```python\n(.*?)```", text, re.S)), "utf-8"
    )
    run(
        sys.executable,
        "-W",
        "error::EncodingWarning",
        "examples.py",
        cwd=tmp_path,
        MPLBACKEND="Agg",
    )


def run(*command, cwd, **settings):
    env = os.environ | settings
    process = subprocess.run(command, cwd=cwd, env=env, capture_output=True, encoding="utf-8")
    assert process.returncode == 0, process.stdout[-3000:] + process.stderr[-3000:]
    return process.stdout


@pytest.mark.parametrize(
    "source",
    [
        pytest.param("wheel", marks=pytest.mark.slow),
        pytest.param("git", marks=pytest.mark.slow),
        pytest.param("conda", marks=pytest.mark.conda),
    ],
)
def test_the_main_job_runs_from_a_clean_install_in_an_awkward_folder(source, tmp_path):
    # conda's own Python can't start from a folder with an apostrophe in its name.
    home = tmp_path / ("cours été 2" if source == "conda" else "cours d'été 2")
    copy = tmp_path / "le dépôt"
    for name in run("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    if source == "wheel":
        run(sys.executable, "-m", "build", cwd=copy)
        target = next(copy.glob("dist/*.whl"))
    elif source == "git":
        for command in [["init"], ["add", "."], ["commit", "-m", "Copy"]]:
            run(
                "git",
                "-c",
                "user.name=Test",
                "-c",
                "user.email=test@example.org",
                *command,
                cwd=copy,
            )
        target = f"git+{copy.as_uri()}"
    scripts = home / "env" / ("Scripts" if os.name == "nt" else "bin")
    clean = {
        "cwd": home,
        "PYTHONPATH": "",
        "MINIGRAD_ANSWERS": "",
        "PATH": f"{scripts}{os.pathsep}{os.environ['PATH']}",
    }
    home.mkdir()
    if source == "conda":
        create = ["micromamba", "create", "--yes", "--prefix", home / "env"]
        run(*create, "--file", "environment.yml", **clean | {"cwd": copy})
    else:
        run(sys.executable, "-m", "venv", "env", **clean)
        run(scripts / "python", "-m", "pip", "install", "--no-compile", target, **clean)
    run(scripts / "minigrad", "release", "hand out", "--chapters", "0-1", "--solved", **clean)
    run(
        scripts / "pytest",
        "--nbval-lax",
        "--require-answers",
        "--answers",
        "answers",
        "hand out",
        **clean,
    )
    assert "passed 8 of" in run(scripts / "minigrad", "progress", **clean)


@pytest.mark.slow
def test_the_book_has_figures_still_pictures_and_a_table_of_contents(tmp_path):
    run(sys.executable, "-m", "scripts.book", tmp_path, "3-4", cwd=ROOT)
    contents, page = (
        (tmp_path / name).read_text("utf-8") for name in ["index.html", "03_derivatives.html"]
    )
    assert 'href="04_reverse_mode.html#Questions"' in contents
    assert 'href="04_reverse_mode.html"' in page and "data:image/png" in page
    assert (
        "widget-view"
        not in (tmp_path / "04_reverse_mode.html").read_text("utf-8").partition("<body")[2]
    )
