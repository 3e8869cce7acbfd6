import re

import pytest

pytestmark = pytest.mark.browser

CELL = "from minigrad.show.widgets.playground import Playground\nPlayground()"


@pytest.mark.parametrize("dark", [False, True])
def test_it_plays_pauses_and_resets(lab, dark, tmp_path):
    notebook = lab(CELL, dark=dark)
    output = notebook.output()
    picture, status = output.locator("img.widget-image"), output.locator(".widget-html-content")
    play = output.get_by_role("button", name=re.compile("Play|Pause"))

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


def test_play_outlasts_a_reload_and_ends_when_the_cell_is_run_again(lab):
    notebook = lab(CELL.replace("Playground()", "board = Playground()\nboard"))
    output = notebook.output()
    output.get_by_role("button", name="Play").click()
    notebook.wait_until(lambda: notebook.is_true("board.experiment.epoch > 0"))
    notebook.command("docmanager:save")
    notebook.open()
    output.get_by_role("button", name="Pause").wait_for()
    assert notebook.is_true("(seen := board.experiment.epoch)")
    notebook.wait_until(lambda: notebook.is_true("board.experiment.epoch > seen + 10"))

    notebook.run_all()
    output.get_by_text("Epoch 0").wait_for()
    ticks = notebook.page.evaluate("""async () => {
        const { kernel } = jupyterapp.shell.currentWidget.sessionContext.session;
        let ticks = 0;
        kernel.anyMessage.connect((_, { msg }) => {
            ticks += msg.content.data?.content?.kind == "tick";
        });
        await new Promise((done) => setTimeout(done, 1000));
        return ticks;
    }""")
    assert ticks == 0
