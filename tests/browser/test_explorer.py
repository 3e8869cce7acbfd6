import io
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from minigrad.show import explorer
from minigrad.show.tiles import Scale
from tests.show.models import IMAGES, small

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
    second_map = {"x": 0.36 * box["width"], "y": 0.3 * box["height"]}
    notebook.changes(canvas, lambda: canvas.hover(position=second_map))
    notebook.wait_until(lambda: notebook.is_true("view.pointed and view.pointed[0] == 1"))
    notebook.page.mouse.move(0, 0)
    notebook.wait_until(lambda: notebook.is_true("view.pointed is None"))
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
    notebook = lab(f"import os; os.chdir({str(tmp_path)!r})", CELL, size=(1280, 720))
    output, mouse = notebook.output(), notebook.page.mouse
    pad, status = output.locator(".minigrad-pad"), output.locator(".minigrad-status")

    def press(label):
        output.get_by_role("button", name=label, exact=True).click()

    status.wait_for()
    assert not pad.is_visible()
    press("Draw")
    pad.hover(position={"x": 35, "y": 30})
    box = pad.bounding_box()
    mouse.down()
    mouse.move(box["x"] + 35, box["y"] + 170, steps=8)
    mouse.up()
    notebook.wait_until(lambda: notebook.is_true("explorer.pad.ink[190, 40] == 1"))
    whole = output.bounding_box()
    assert (
        whole["height"] <= notebook.page.locator(".jp-WindowedPanel-outer").bounding_box()["height"]
    )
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


KINDS = f"""import sys; sys.path.append({str(Path(__file__).parents[2])!r})
import minigrad as mg
from tests.show.models import IMAGES, VisionTransformer, segmenter, small"""


def spot(canvas, x, y):
    """Return the position of one of the picture's pixels, at whatever size it is shown."""
    zoom = canvas.bounding_box()["width"] / 1000
    return {"x": x * zoom, "y": y * zoom}


def test_attention_follows_the_pointer_over_the_patches(lab):
    notebook = lab(KINDS, "(board := mg.explore(VisionTransformer(), IMAGES))", size=(1280, 720))
    canvas = notebook.output().locator(".minigrad-canvas")
    last_row, query = spot(canvas, 100, 310), "board.view.chosen_layer().layout.query"
    notebook.changes(canvas, lambda: canvas.hover(position=last_row))
    notebook.wait_until(lambda: notebook.is_true(f"{query} == 8"))
    notebook.page.mouse.move(0, 0)
    notebook.wait_until(lambda: notebook.is_true(f"{query} == 0"))
    canvas.click(position=last_row)
    notebook.page.mouse.move(0, 0)
    notebook.wait_until(lambda: notebook.is_true("board.view.patch == (2, 1)"))


@pytest.mark.parametrize(
    "model, mode", [("segmenter(2)", "output"), ("small(1)", "Grad-CAM")], ids=["map", "logit"]
)
def test_a_class_is_searched_for_and_each_new_view_is_drawn(lab, model, mode):
    cell = f"(board := mg.explore({model}, IMAGES, ['sky', '<b>cat</b>']))"
    notebook = lab(KINDS, cell, size=(1280, 720))
    output = notebook.output()
    canvas, status = output.locator(".minigrad-canvas"), output.locator(".minigrad-status")
    for text, reply in [("dog", "No class has 'dog'"), ("CAT", "<b>cat</b>")]:
        output.get_by_label("Class").fill(text)
        output.get_by_label("Class").press("Enter")
        status.filter(has_text=reply).wait_for()
    notebook.wait_until(lambda: notebook.is_true("board.view.target == 1"))
    for each in (mode, "integrated gradients", "optimised input"):
        notebook.changes(canvas, lambda each=each: output.get_by_label("Show").select_option(each))
        assert notebook.is_true(f"board.view.mode == {each!r}")
        status.filter(has_text="The model").wait_for()


def test_the_saved_page_is_browsed_with_no_kernel_and_no_network(chromium, tmp_path):
    model, path, names = small(), tmp_path / "page.html", ["</script><h3>", "b", "c"]
    explorer.save_html(model, IMAGES, path, classes=names, layer="2")
    page = chromium.new_page(viewport={"width": 1280, "height": 720}, offline=True)
    page.goto(path.as_uri())
    assert names[0] in page.locator("table").inner_text() and not page.locator("h3").count()
    assert page.locator("#title").inner_text() == "2: ReLU, 4×10×10"

    page.get_by_label("Layer").select_option("1")
    page.get_by_role("button", name="Previous").click()
    page.get_by_role("button", name="3", exact=True).click()
    values = explorer.activations(model, IMAGES[0], "0")[3]
    assert (
        page.locator("#range").inner_text() == f"Values: {values.min():.3g} to {values.max():.3g}"
    )
    shown = Image.open(io.BytesIO(page.locator("#enlarged").screenshot())).convert("RGB")
    expected = Scale(-1, 1, "RdBu_r").paint(values / np.abs(values).max())
    np.testing.assert_allclose(np.asarray(shown.resize((10, 10), 0), float), expected, atol=16)
    page.close()
