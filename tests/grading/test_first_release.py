"""An assignment file, notebooks and a results folder that the first release wrote still work."""

import zipfile
from pathlib import Path

import pytest

from tests.grading.helpers import grade, table


@pytest.mark.slow
def test_regrading_keeps_the_seed_and_the_marks(tmp_path):
    with zipfile.ZipFile(Path(__file__).with_name("first_release.zip")) as archive:
        archive.extractall(tmp_path)
    out = tmp_path / "results"
    marks = table(out / "gradebook.csv")
    kept = {name: (out / name).read_bytes() for name in ("seed.txt", "upload.csv")}
    options = ["--assignment", tmp_path / "week2.py", "--lms", tmp_path / "canvas.csv"]
    assert list(grade(tmp_path / "submissions", out, *options).values()) == marks
    assert kept == {name: (out / name).read_bytes() for name in kept}
    assert {page.name for page in out.glob("feedback/*")} == {"ann_101.html", "bo_102.html"}
