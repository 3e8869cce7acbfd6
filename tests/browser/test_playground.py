import re

import pytest

pytestmark = pytest.mark.browser

CELL = "from minigrad.show.widgets.playground import Playground\nPlayground()"


@pytest.mark.parametrize("dark", [False, True])
def test_it_plays_pauses_and_resets(lab, dark, tmp_path):
    notebook = lab(CELL, dark=dark)
    output = notebook.output()
    picture, status = output.locator("img.widget-image"), output.locator(".widget-html-content")
    play = output.locator(".widget-play button").first

    def epoch():
        return int(re.match(r"Epoch (\d+)", status.inner_text())[1])

    assert epoch() == 0
    notebook.changes(picture, play.click)
    notebook.wait_until(lambda: epoch() >= 30)
    output.screenshot(path=tmp_path / "playing.png")

    play.click()
    notebook.changes(picture, lambda: output.get_by_label("Data").select_option("spirals"))
    notebook.wait_until(lambda: epoch() == 0)
    notebook.page.wait_for_timeout(1000)
    assert epoch() == 0, "it went on training while paused"

    notebook.changes(picture, play.click)
    notebook.wait_until(lambda: epoch() > 0)
    output.get_by_role("button", name="Reset").click()
    notebook.wait_until(lambda: epoch() == 0)
    output.get_by_role("button", name="Step").click()
    notebook.wait_until(lambda: epoch() > 0)
    notebook.page.wait_for_timeout(1000)
    assert epoch() == 5, "it went on training after a reset"
