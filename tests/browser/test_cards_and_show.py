import pytest

pytestmark = pytest.mark.browser

SETUP = "import numpy as np\nimport minigrad as mg\nfrom minigrad import course"
SWAPPED = """@course.exercise("node_sub")
def node_sub(self, other):
    return mg.ops.arithmetic.Subtract()(other, self)"""
MARKUP = """@course.exercise("accuracy")
def accuracy(scores, labels):
    return "<h1 id=planted>large</h1>" """
LOOP = """show = mg.Show("steps")
for step in range(4):
    show(np.random.default_rng(step).normal(size=(2, 6, 8, 8)))"""


@pytest.mark.parametrize("dark", [False, True])
def test_cards_draw_graphs_and_keep_text_as_text_and_show_keeps_one_picture(lab, dark, tmp_path):
    notebook = lab(SETUP, SWAPPED, MARKUP, LOOP, "course.progress()", dark=dark)
    card = notebook.output(1).locator(".minigrad-card")
    assert "the sides are swapped" in card.inner_text()
    assert card.locator("img").evaluate_all("all => all.map(i => i.naturalWidth > 0)") == [True]
    assert "<h1 id=planted>" in notebook.text(2)
    assert not notebook.page.locator("#planted").count()
    assert notebook.output(3).locator("img").count() == 1
    notebook.page.screenshot(path=tmp_path / "page.png")
