import pytest

pytestmark = pytest.mark.browser

CELL = """from minigrad.course.small_llama import small_llama
from minigrad.show.widgets.text_explorer import TextExplorer
board = TextExplorer(small_llama(), "abc")
board"""


def test_typing_pointing_and_clicking(lab):
    notebook = lab(CELL)
    output = notebook.output()
    tokens, bars = output.locator(".tokens > span"), output.locator("button.candidate")
    output.locator("textarea").fill("<b>hi")
    output.get_by_role("button", name="Read", exact=True).click()
    notebook.wait_until(lambda: tokens.count() == 5)

    tokens.first.hover()
    assert tokens.all_text_contents() == ["<100%", "b–", ">–", "h–", "i–"]

    mosaic = output.locator(".mosaic img")
    box = mosaic.bounding_box()
    mosaic.click(position={"x": 0.9 * box["width"], "y": 0.25 * box["height"]})
    notebook.wait_until(lambda: "block 3, head 1" in output.inner_text())
    notebook.wait_until(lambda: notebook.is_true("board.panels.head == [3, 1]"))

    before = bars.first.inner_text()
    output.locator(".noUi-handle").first.press("Home")
    notebook.wait_until(lambda: bars.first.inner_text() != before)
    bars.first.click()
    notebook.wait_until(lambda: tokens.count() > 5)
