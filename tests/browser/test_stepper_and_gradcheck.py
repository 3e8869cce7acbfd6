import pytest

pytestmark = pytest.mark.browser

STEPPER = """import minigrad as mg
from minigrad.show.widgets.stepper import Stepper
x = mg.Variable("x")
h = 3 * x
Stepper(h * h + h, {x: 2}, step=6)"""
GRADCHECK = """class Cube(mg.Op):
    def forward(self, x):
        return x**3
    def backward(self, grad, x):
        return (grad * x**2,)
mg.gradcheck(mg.sin(Cube()(h)) + h, {x: 2})"""


@pytest.mark.parametrize("dark", [False, True])
def test_the_stepper_steps_and_goes_wrong_and_gradcheck_draws(lab, dark, tmp_path):
    notebook = lab(STEPPER, GRADCHECK, dark=dark)
    stepper, report = notebook.output(0), notebook.output(1)
    picture = stepper.locator(".widget-html-content", has=notebook.page.locator("svg"))
    size = picture.bounding_box()
    notebook.changes(picture, stepper.get_by_role("button", name="Next").click)
    stepper.get_by_text("grad 39").wait_for()
    stepper.get_by_role("button", name="Next").click()
    stepper.get_by_text("Every gradient agrees").wait_for()
    notebook.changes(picture, stepper.get_by_role("checkbox").check)
    stepper.get_by_text("the gradient of x is 3, not 39").wait_for()
    assert picture.bounding_box()["height"] == size["height"]
    assert "The rule of Cube is wrong" in report.inner_text()
    assert report.locator("img").evaluate("image => image.naturalWidth") > 0
    notebook.page.screenshot(path=tmp_path / "page.png")
