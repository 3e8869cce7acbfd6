import pytest

pytestmark = pytest.mark.browser

WINDOW = """from minigrad.show.widgets.convolution import ConvolutionWindow
window = ConvolutionWindow()
window"""
PAD = """import minigrad as mg
from minigrad.show.widgets.digit_pad import DigitPad
mg.manual_seed(0)
(images, labels), _ = mg.data.digits()
model = mg.nn.Sequential(mg.nn.Flatten(), mg.nn.Linear(784, 10))
mg.fit(model, images, labels, epochs=2, progress=False)
board = DigitPad(model)
board"""
REPORT = "print(window.chosen, window.output.shape, board.verdict())"


def report(notebook):
    """Run the last cell again, which the kernel does after all that the widgets have sent."""
    notebook.page.locator(".jp-CodeCell .jp-InputPrompt").last.click()
    notebook.command("notebook:run-cell")
    return notebook.text()


def stroke(mouse, paper, points):
    box = paper.bounding_box()
    for number, (x, y) in enumerate(points):
        mouse.move(box["x"] + x, box["y"] + y, steps=4)
        if number == 0:
            mouse.down()
    mouse.up()


@pytest.mark.parametrize("dark", [False, True])
def test_the_window_follows_its_controls_and_the_pad_reads_a_drawing(lab, dark, tmp_path):
    notebook = lab(WINDOW, PAD, REPORT, dark=dark)
    window, pad = notebook.output(0), notebook.output(1)

    picture = window.locator(".minigrad-canvas")
    notebook.changes(picture, lambda: window.locator("select").select_option(index=5))
    for slider in window.locator(".noUi-handle").all():
        notebook.changes(picture, lambda slider=slider: slider.press("ArrowRight"))
    notebook.changes(picture, lambda: picture.hover(position={"x": 600, "y": 300}))
    assert "(2, 0) (3, 3) draw a digit" in report(notebook)

    picture, paper = pad.locator(".minigrad-canvas"), pad.locator(".minigrad-pad")
    seven = [(20, 30), (130, 30), (70, 180)]
    notebook.changes(picture, lambda: stroke(notebook.page.mouse, paper, seven))
    notebook.wait_until(lambda: "reads 7" in report(notebook))
    notebook.page.screenshot(path=tmp_path / "page.png")
    notebook.changes(picture, pad.get_by_text("Clear").click)
    notebook.wait_until(lambda: "draw a digit" in report(notebook))
