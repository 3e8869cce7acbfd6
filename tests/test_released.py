"""What the first release made and showed still works. Its code is taken from git's history."""

import os
import re
import subprocess
import sys
import tarfile
from pathlib import Path

import nbformat
import numpy as np
import pytest

import minigrad as mg
from minigrad import course
from minigrad.course import catalog, installed
from tests.course.helpers import run_nbval

pytestmark = pytest.mark.slow
RELEASE = "ac98daf"

# This runs on the released code, in the folder that is to hold what it makes.
MAKE = """
from pathlib import Path
import numpy as np
import minigrad as mg
from minigrad import nn, optim
from minigrad.course import catalog, cells, editions, sources, store

assert "released" in mg.__file__
solved = [(chapter.name, editions.edition(chapter, solved=True)) for chapter in catalog.chapters()]
editions.write_missing(Path("solved"), solved)
for exercise in catalog.exercises():
    store.Store().save(exercise, cells.standalone(sources.solved(exercise), exercise))

mg.manual_seed(0)
(images, labels), _ = mg.data.digits()
x, lenet = mg.Variable("x"), mg.models.lenet()
joined = mg.concatenate([mg.adaptive_avg_pool2d(x, 3), mg.avg_pool2d(x, 9)], 1)[:, [0, 1, 1]]
loss = mg.cross_entropy(lenet(x), labels[:2]) + mg.sum(joined @ np.arange(3.0))
for name, model, example in [
    ("lenet", lenet, images[:2]),
    ("recipe", mg.models.recipe.network(1, 28, 10).eval(), images[:2]),
    ("transformer", mg.models.Transformer(10, 4), labels[:8].reshape(2, 4)),
    ("gradient", mg.gradients(loss, x), np.random.default_rng(0).random((2, 1, 28, 28), "f4")),
]:
    code = mg.to_source(model, example if isinstance(model, nn.Module) else {x: example})
    Path(f"{name}.txt").write_text(code.text, encoding="utf-8")
    np.savez(name, example=example, result=code.build()(example), **code.arrays)

optimizer = optim.Adam(lenet.parameters())
step = mg.TrainStep(lenet, mg.cross_entropy, optimizer)
step(images[:32], labels[:32])
mg.save("run.safetensors", lenet, optimizer)
np.save("losses", [step(images[:32], labels[:32]) for _ in range(4)])
"""


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    archive = ["git", "archive", "--output", folder / "code.tar", RELEASE]
    subprocess.run(archive, cwd=Path(__file__).parents[1], check=True)
    with tarfile.open(folder / "code.tar") as code:
        code.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="module")
def made(released):
    (released / "made").mkdir()
    env = os.environ | {"PYTHONPATH": str(released), "MINIGRAD_ANSWERS": ""}
    subprocess.run([sys.executable, "-c", MAKE], cwd=released / "made", env=env, check=True)
    return released / "made"


def test_its_solved_notebooks_pass(made, tmp_path):
    notebooks = [(path.stem, nbformat.read(path, 4)) for path in made.glob("solved/*.ipynb")]
    process, cells = run_nbval(tmp_path, notebooks, "--require-answers")
    assert process.returncode == 0, process.stdout[-6000:]
    assert len({cell.chapter for cell in cells}) == 18


def test_its_saved_answers_are_installed(made, monkeypatch):
    monkeypatch.setenv("MINIGRAD_ANSWERS", str(made / "answers"))
    saved = [catalog.find(path.stem) for path in made.glob("answers/*.py")]
    course.start("18_language_models")
    assert len(saved) == 125
    assert [e.id for e in saved if e.kind != "study" and not installed.is_installed(e)] == []


@pytest.mark.parametrize("name", ["lenet", "recipe", "transformer", "gradient"])
def test_the_source_that_it_exported_gives_the_same_numbers(made, name):
    arrays, namespace = dict(np.load(made / f"{name}.npz")), {"__name__": "model"}
    example, result = arrays.pop("example"), arrays.pop("result")
    exec((made / f"{name}.txt").read_text(encoding="utf-8"), namespace)
    model = namespace["Model"]()
    model.load_state_dict(arrays)
    np.testing.assert_allclose(model(example), result, rtol=1e-4, atol=1e-5)


def test_its_checkpoint_resumes(made):
    (images, labels), _ = mg.data.digits()
    model = mg.models.lenet()
    optimizer = mg.optim.Adam(model.parameters())
    mg.load(made / "run.safetensors", model, optimizer)
    step = mg.TrainStep(model, mg.cross_entropy, optimizer)
    losses = [step(images[:32], labels[:32]) for _ in range(4)]
    np.testing.assert_allclose(losses, np.load(made / "losses.npy"), rtol=1e-4)


def test_the_examples_in_its_docs_run(released, tmp_path):
    pages = [released / "README.md", *released.glob("docs/*.md")]
    examples = [re.findall(r"```python\n(.*?)```", p.read_text("utf-8"), re.S) for p in pages]
    assert sum(map(len, examples)) > 8
    for blocks in filter(None, examples):
        (tmp_path / "examples.py").write_text("\n".join(blocks), "utf-8")
        env = os.environ | {"MPLBACKEND": "Agg"}
        subprocess.run([sys.executable, "examples.py"], cwd=tmp_path, env=env, check=True)
