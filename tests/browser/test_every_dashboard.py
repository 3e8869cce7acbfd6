"""What must hold for every widget, including any that are added."""

import importlib
import pkgutil

import pytest

import minigrad.show
from minigrad.show.widgets.dashboard import Dashboard

pytestmark = pytest.mark.browser

# What each board is called with. One that isn't listed is called with nothing.
ARGUMENTS = {
    "DigitPad": "mg.models.lenet()",
    "Explorer": "mg.show.explorer.View(mg.models.lenet(), mg.data.digits()[1][0][:2])",
    "Stepper": "mg.sin(mg.constant(2.0)) * 3",
}
SETUP = """import gc
import matplotlib.pyplot as plt
import numpy as np
from ipywidgets import Widget
from matplotlib.figure import Figure
import minigrad as mg

def census():
    get_ipython().displayhook.flush()  # IPython keeps every result, in Out
    gc.collect()
    things = gc.get_objects()
    widgets = sum(issubclass(type(x), Widget) and x.comm is not None for x in things)
    figures = sum(issubclass(type(x), Figure) for x in things)
    print(f"{widgets} open widgets, {figures} figures, {len(plt.get_fignums())} in pyplot")"""


def boards():
    for module in pkgutil.walk_packages(minigrad.show.__path__, "minigrad.show."):
        importlib.import_module(module.name)
    return sorted(Dashboard.__subclasses__(), key=lambda board: board.__name__)


def run_cell(notebook, position):
    notebook.page.evaluate(
        "n => { jupyterapp.shell.currentWidget.content.activeCellIndex = n }", position
    )
    notebook.command("notebook:run-cell")


def rendered(output):
    """Tell whether a board is on show, with all of its pictures loaded."""
    pictures = output.locator(".jupyter-widgets :is(img, svg)")
    loaded = pictures.evaluate_all("all => all.map(i => i.tagName != 'IMG' || i.naturalWidth > 0)")
    return loaded and all(loaded)


@pytest.mark.parametrize("board", boards(), ids=lambda board: board.__name__)
def test_running_a_cell_thirty_times_piles_nothing_up(lab, board):
    name = board.__name__
    cell = f"from {board.__module__} import {name}\n{name}({ARGUMENTS.get(name, '')})"
    notebook = lab(SETUP, cell, "census()")
    output = notebook.output(1)

    def view():
        return output.bounding_box()["height"], output.locator("img, svg, canvas").count()

    run_cell(notebook, 1)
    notebook.wait_until(lambda: rendered(output))
    run_cell(notebook, 2)
    first_census, first_view = notebook.text(2), view()
    assert "open widgets" in first_census

    for _ in range(30):
        run_cell(notebook, 1)
    run_cell(notebook, 2)
    assert notebook.text(2) == first_census
    notebook.wait_until(lambda: rendered(output) and view() == first_view)
