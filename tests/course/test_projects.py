"""The capstone on data other than the digits."""

import shutil
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest
from PIL import Image

import minigrad as mg
from minigrad.course import catalog, editions
from minigrad.course.figures.capstone import show_confusion, show_pictures
from minigrad.course.projects import load_project

pytestmark = pytest.mark.filterwarnings("ignore:FigureCanvasAgg is non-interactive")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def make_folder(root, counts):
    """Write noisy pictures of many sizes, in which each class has a colour of its own."""
    random = np.random.default_rng(0)
    for colour, (name, count) in enumerate(counts.items()):
        (root / name).mkdir(parents=True)
        for number in range(count):
            pixels = random.integers(0, 100, (*random.integers(20, 90, 2), 3), np.uint8)
            pixels[..., colour] += 150
            Image.fromarray(pixels).save(root / name / f"{number}.{['png', 'JPG'][number % 2]}")
    (root / ".DS_Store").write_bytes(b"stray")
    return root


def test_every_class_of_a_folder_is_in_both_piles(tmp_path):
    project = load_project(make_folder(tmp_path, {"red": 3, "green": 10}))
    assert project.classes == ["green", "red"]
    assert project.train[0].shape == (10, 3, 32, 32)
    assert np.bincount(project.test[1]).tolist() == [2, 1]


@pytest.mark.parametrize("counts", [{"red": 2, "green": 5}, {"red": 2}, {"green": 5}])
def test_too_few_pictures_or_classes_are_counted_in_the_error(tmp_path, counts):
    with pytest.raises(ValueError, match=r"at least 3 pictures, but it has \d in (red|green)"):
        load_project(make_folder(tmp_path, counts))


def test_a_misspelt_choice_lists_the_choices():
    with pytest.raises(ValueError, match='"digits", "fashion" or a folder'):
        load_project("fashoin")


def test_a_folder_of_idx_files_stands_for_fashion(tmp_path):
    shutil.copytree(Path(mg.data.__file__).with_name("digits"), tmp_path / "idx")
    project = load_project(tmp_path / "idx")
    assert project.classes == mg.data.FASHION_CLASSES and len(project.train[0]) == 10_000


def test_class_names_are_drawn_as_text():
    names = [r"$\nonsense$", "b"]
    show_confusion(np.array([[3, 0], [0, 2]]), names)
    show_pictures(np.zeros((2, 3, 4, 4)), names)
    for number in plt.get_fignums():
        figure = plt.figure(number)
        figure.canvas.draw()
        assert names[0] in [text.get_text() for text in figure.findobj(plt.Text)]


@pytest.mark.slow
def test_the_notebook_runs_on_a_small_folder_of_colour_pictures(tmp_path):
    from nbclient import NotebookClient

    folder = make_folder(tmp_path / "pictures", {"red": 3, "green": 4, "blue $": 6})
    notebook = editions.edition(catalog.chapter("17_capstone"), solved=True)
    for cell in notebook.cells:
        cell.source = cell.source.replace('DATA = "digits"', f"DATA = {str(folder)!r}")
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    printed = "".join(output.get("text", "") for output in outputs)
    assert "(3, 32, 32) in 3 classes" in printed
    assert "test accuracy 100.0%" in printed
    assert "from torch import nn" in printed and "nn.Linear(128, 3)" in printed
