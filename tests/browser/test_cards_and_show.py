import pytest

pytestmark = pytest.mark.browser

SETUP = "import numpy as np\nimport minigrad as mg\nfrom minigrad import course"
SWAPPED = """@course.exercise("node_sub")
def node_sub(self, other):
    return mg.ops.arithmetic.Subtract()(other, self)"""
MARKUP = """@course.exercise("accuracy")
def accuracy(scores, labels):
    return "<h1 id=planted>large</h1>" """
LOOP = """show, maps = mg.Show("steps"), np.ones((1, 2, 8, 8))
for step in range(23):
    print("step", step)
    show(step * maps)"""


@pytest.mark.parametrize("dark", [False, True])
def test_cards_draw_graphs_and_keep_text_as_text(lab, dark, tmp_path):
    notebook = lab(SETUP, SWAPPED, MARKUP, "course.progress()", dark=dark)
    card = notebook.output(1).locator(".minigrad-card")
    assert "the sides are swapped" in card.inner_text()
    assert card.locator("img").evaluate_all("all => all.map(i => i.naturalWidth > 0)") == [True]
    assert "<h1 id=planted>" in notebook.text(2)
    assert not notebook.page.locator("#planted").count()
    notebook.page.screenshot(path=tmp_path / "page.png")


def test_show_puts_each_picture_under_its_caption_and_prints_no_array(lab):
    notebook = lab(SETUP, LOOP, "show(maps)", "maps")
    assert "array(" in notebook.text(3)
    outputs = notebook.output(1).locator(".jp-OutputArea-output")
    shown = outputs.evaluate_all("all => all.map(e => e.querySelector('img') ? 1 : e.innerText)")
    assert [str(each).strip() for each in shown[:4]] == ["step 0", "1", "step 1", "1"]
    assert shown.count(1) == 20
    assert notebook.output(2).locator("img").count() == 1
    assert "array(" not in notebook.output(2).inner_text()
