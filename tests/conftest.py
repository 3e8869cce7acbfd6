import matplotlib
import pytest

import minigrad as mg
from minigrad.course.store import FOLDER_VARIABLE
from minigrad.replaceable import SLOTS

matplotlib.use("Agg")

# These files hold notebook cells, which the tests read as text.
collect_ignore = ["course/second_answers"]


@pytest.fixture(autouse=True)
def clean_slate(tmp_path, monkeypatch):
    """Seed the library, keep saved answers in a scratch folder, and leave nothing installed."""
    mg.manual_seed(0)
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path / "answers"))
    yield
    for slot in SLOTS.values():
        slot.fill(slot.original)
