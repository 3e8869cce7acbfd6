"""What must hold for every widget, including any that are added."""

import importlib
import pkgutil

import pytest

import minigrad.show
from minigrad.show.widgets.dashboard import Dashboard
from minigrad.show.widgets.digit_pad import DigitPad

pytestmark = pytest.mark.browser

# What each board is called with. One that isn't listed is called with nothing.
ARGUMENTS = {
    "DigitPad": "mg.models.lenet()",
    "Explorer": "mg.show.explorer.View(mg.models.lenet(), mg.data.digits()[1][0][:2])",
    "Stepper": "mg.sin(mg.constant(2.0)) * 3",
    "TextExplorer": "small_llama()",
}
SETUP = """import gc
import matplotlib.pyplot as plt
import numpy as np
from ipywidgets import Widget
from matplotlib.figure import Figure
import minigrad as mg
from minigrad.course.small_llama import small_llama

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


def cell_for(board):
    name = board.__name__
    return f"from {board.__module__} import {name}\n{name}({ARGUMENTS.get(name, '')})"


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
    notebook = lab(SETUP, cell_for(board), "census()")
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


def shows_still_pictures(notebook):
    """Wait until each widget has given way to its still picture, and nothing else is left of it."""
    for cell in range(1, len(boards()) + 1):
        output = notebook.output(cell)
        output.get_by_text("Run the cell").wait_for()
        assert output.locator("img:visible").evaluate("image => image.naturalWidth") > 100
        assert not output.locator(":is(button, select, canvas):visible").count()
        assert "Error" not in output.inner_text()


def test_saved_widgets_show_their_pictures_after_the_server_is_restarted(lab, tmp_path):
    notebook = lab(SETUP, *map(cell_for, boards()), size=(1280, 720))
    page = notebook.page
    notebook.wait_until(lambda: page.locator(".minigrad-monitor").count() == len(boards()))
    assert not page.locator(".minigrad-still:visible").count()
    notebook.command("docmanager:save")
    notebook.server.stop()
    shows_still_pictures(notebook)
    assert page.get_by_text("kernel has gone").count() == len(boards())

    notebook.server.start()
    notebook.open()
    notebook.wait_until(lambda: page.get_by_text("model not found").count() == len(boards()))
    shows_still_pictures(notebook)
    page.screenshot(path=tmp_path / "reopened.png")
    notebook.run_all()
    notebook.wait_until(lambda: rendered(notebook.output(1)))
    notebook.wait_until(lambda: not page.locator(".minigrad-still:visible").count())


@pytest.mark.parametrize(
    "ending",
    ["session.kernel.restart()", "shutdown()", "session.kernel.requestExecute({code: crash})"],
)
def test_a_widget_whose_kernel_has_gone_says_so_and_takes_no_drawing(lab, ending, tmp_path):
    notebook = lab(SETUP, cell_for(DigitPad), size=(1280, 720))
    output = notebook.output()
    output.locator(".minigrad-pad").wait_for()
    script = f"crash => {{ jupyterapp.shell.currentWidget.sessionContext.{ending} }}"
    notebook.page.evaluate(script, "import os; os._exit(1)")
    output.get_by_text("kernel has gone").wait_for()
    output.get_by_text("Run the cell").wait_for()
    assert not output.locator(":is(.minigrad-pad, .minigrad-canvas):visible").count()
    notebook.page.screenshot(path=tmp_path / "gone.png")
    notebook.open()  # the server refuses to shut down a kernel that is still restarting
