import pytest

from tests.projects.helpers import BEGUN, ONE_FILE

pytestmark = pytest.mark.browser


def test_a_card_turns_when_a_file_is_edited_beside_the_notebook(lab, lab_server, tmp_path):
    notebook = lab(
        'from minigrad import course\nproject = course.project("p1_scalars")',
        'project.check("p1_value")',
        size=(1280, 720),
    )
    page, card = notebook.page, notebook.output(1).locator(".minigrad-card")
    assert "not attempted" in card.inner_text()
    file = lab_server.root / "mytorch" / "__init__.py"
    file.parent.mkdir()
    file.touch()
    notebook.command("docmanager:open", path="mytorch/__init__.py", options={"mode": "split-right"})
    editor = page.locator(".jp-FileEditor .cm-content")

    for source, heading in [(BEGUN, "not right yet"), (ONE_FILE, "passed")]:
        editor.click()
        page.keyboard.press("Control+a")
        page.keyboard.insert_text(source)
        page.keyboard.press("Control+s")
        notebook.wait_until(lambda source=source: file.read_text("utf-8") == source)
        page.locator(".jp-CodeCell .cm-content").nth(1).click()
        page.keyboard.press("Control+Enter")
        card.get_by_text(f"p1_value: {heading}").wait_for()
        page.screenshot(path=tmp_path / f"{heading}.png")
        assert ("self.data - other.data" in card.inner_text()) == (source == BEGUN)
        assert not page.locator("#planted").count()
    assert notebook.is_true("(__import__('mytorch').Value(2) + 3).data == 5")
