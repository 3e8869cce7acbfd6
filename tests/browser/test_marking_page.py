"""What is typed on the page of a question's answers comes back as marks."""

import json

import pytest

from minigrad.grading.assignment import PROMPT, load
from minigrad.grading.handout import handout
from tests.grading.helpers import grade, read, write

pytestmark = pytest.mark.browser

WEEK = b"""
from minigrad.grading import Assignment

assignment = Assignment("0")
assignment.question("why", "Why?", chapter=0, points=2)
"""


def test_typed_marks_become_decisions(tmp_path, chromium):
    assignment = load(write(tmp_path, {"week.py": WEEK}) / "week.py")
    blank = json.dumps(handout(assignment, assignment.chapters[0]))
    write(tmp_path, {"in/=Lee, Ann/a.ipynb": blank.replace(PROMPT, "<b>So.</b>").encode()})
    command, out = ["--assignment", tmp_path / "week.py"], tmp_path / "out"
    assert grade(tmp_path / "in", out, *command)["'=Lee, Ann"]["total"] == ""

    with chromium.new_page() as page:
        page.goto((out / "by_exercise" / "why.html").as_uri())
        assert page.locator("td blockquote").inner_text() == "<b>So.</b>"
        page.get_by_label("points").fill("1.5")
        page.get_by_label("comment").fill('Good, but "short"')
        rows = page.locator("textarea").input_value()

    write(out, {"decisions.csv": (read(out / "decisions.csv") + rows).encode()})
    assert grade(tmp_path / "in", out, *command)["'=Lee, Ann"]["total"] == "1.5"
    assert "Good, but &#34;short&#34;" in read(out / "feedback" / "Lee_Ann.html")
