import pytest

pytestmark = pytest.mark.browser

BOARD = """import io, time
import ipywidgets
from PIL import Image
from minigrad.show.widgets.dashboard import Dashboard
from minigrad.show.widgets.canvas import Canvas
from minigrad.show.widgets.pad import Pad

def swatch(colour):
    file = io.BytesIO()
    Image.new("RGB", (200, 100), colour).save(file, "png")
    return file.getvalue()

def point(kind, x, y):
    label.value = f"{kind} at {x:.1f}, {y:.1f}"
    canvas.picture = swatch((int(255 * x), int(255 * y), 0))

def draw(ink):
    time.sleep(0.2)
    label.value = f"ink: top right {ink[20, 200]}, bottom left {ink[200, 20]}"

class Sample(Dashboard):
    def still(self):
        return canvas.picture

label, canvas = ipywidgets.Label(), Canvas(point, picture=swatch("blue"), width=400)
Sample([canvas, Pad(draw), label])"""


def test_the_canvas_and_the_pad_report_the_pointer(lab):
    notebook = lab(BOARD)
    output, mouse = notebook.output(), notebook.page.mouse
    canvas, pad = output.locator(".minigrad-canvas"), output.locator(".minigrad-pad")

    notebook.changes(canvas, lambda: canvas.hover(position={"x": 80, "y": 140}))
    output.get_by_text("move at 0.2, 0.7").wait_for()
    canvas.click(position={"x": 360, "y": 20})
    output.get_by_text("click at 0.9, 0.1").wait_for()

    box = pad.bounding_box()
    mouse.move(box["x"] + 20, box["y"] + 20)
    mouse.down()
    mouse.move(box["x"] + 200, box["y"] + 20, steps=20)
    mouse.up()
    mouse.move(box["x"] + 20, box["y"] + 200)
    output.get_by_text("ink: top right 1.0, bottom left 0.0").wait_for()
    output.get_by_text("Clear").click()
    output.get_by_text("ink: top right 0.0, bottom left 0.0").wait_for()
