import numpy as np
import pytest
from PIL import Image

pytestmark = pytest.mark.browser

CELL = """import minigrad as mg
mg.manual_seed(0)
explorer = mg.explore(mg.models.lenet(), mg.data.digits()[1][0][:20])
view = explorer.view
explorer"""


def test_layer_pointer_switch_and_uploads(lab, tmp_path):
    notebook = lab(CELL, dark=True)
    output = notebook.output()
    canvas, status = output.locator(".minigrad-canvas"), output.locator(".minigrad-status")

    def says(text):
        notebook.wait_until(lambda: text in status.inner_text())

    says("The model says")
    layers = output.locator("select").first
    notebook.changes(canvas, lambda: layers.select_option(index=4))
    assert notebook.is_true("view.layer == '4' and view.pointed is None")
    box = canvas.bounding_box()
    second_map = {"x": 0.42 * box["width"], "y": 0.3 * box["height"]}
    notebook.changes(canvas, lambda: canvas.hover(position=second_map))
    notebook.wait_until(lambda: notebook.is_true("view.pointed and view.pointed[0] == 1"))
    notebook.changes(canvas, lambda: canvas.click(position=second_map))
    output.get_by_label("Switch it off").check()
    says("Off in layer 4: 1.")

    (tmp_path / "notes.jpg").write_bytes(b"not a picture")
    output.locator("input[type=file]").set_input_files(tmp_path / "notes.jpg")
    says("notes.jpg: Can't read the file")
    grain = np.random.default_rng(0).integers(0, 256, (1500, 2000, 3), np.uint8)
    Image.fromarray(grain).resize((8000, 6000), 0).save(tmp_path / "phone.jpg")
    assert (tmp_path / "phone.jpg").stat().st_size > 10 * 2**20
    before = canvas.get_attribute("src")
    output.locator("input[type=file]").set_input_files(tmp_path / "phone.jpg")
    says("The model says")
    assert canvas.get_attribute("src") != before
    assert notebook.is_true("view.sample is None and view.picture.shape == (1, 28, 28)")
    assert canvas.bounding_box()["height"] == box["height"]
    output.screenshot(path=tmp_path / "explorer.png")


def test_drawing_saving_and_going_back(lab, tmp_path):
    notebook = lab(f"import os; os.chdir({str(tmp_path)!r})", CELL)
    output, mouse = notebook.output(), notebook.page.mouse
    pad, status = output.locator(".minigrad-pad"), output.locator(".minigrad-status")

    def press(label):
        output.get_by_role("button", name=label, exact=True).click()

    status.wait_for()
    assert not pad.is_visible()
    press("Draw")
    pad.hover(position={"x": 40, "y": 30})
    box = pad.bounding_box()
    mouse.down()
    mouse.move(box["x"] + 40, box["y"] + 190, steps=8)
    mouse.up()
    notebook.wait_until(lambda: notebook.is_true("explorer.pad.ink[190, 40] == 1"))
    # The upright stroke at the pad's left has been centred, and made 20 pixels tall.
    assert notebook.is_true("view.sample is None and view.picture[0, 6:22, 14].min() > 0.5")
    assert notebook.is_true("view.picture[0].any(axis=1).sum() == 20")

    for name in ("explorer-1.png", "explorer-2.png"):
        press("Save PNG")
        status.filter(has_text=name).wait_for()
    on_show = output.locator(".minigrad-canvas").evaluate(
        "async (image) => [...new Uint8Array(await (await fetch(image.src)).arrayBuffer())]"
    )
    assert (tmp_path / "explorer-1.png").read_bytes() == bytes(on_show)

    press("Clear")
    notebook.wait_until(lambda: notebook.is_true("not view.picture.any()"))
    press("Undo changes")
    notebook.wait_until(lambda: notebook.is_true("view.sample == 0 and view.picture.any()"))
    press("Draw")
    pad.wait_for(state="hidden")
