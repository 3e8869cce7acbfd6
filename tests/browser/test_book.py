"""The book's edition without solutions, read with no network."""

import pytest

from minigrad.course import catalog, sources
from scripts import book

pytestmark = pytest.mark.browser


def test_formulas_are_drawn_offline_and_no_solution_is_shown(tmp_path, chromium):
    book.main(tmp_path, "3", solutions=False)
    with chromium.new_context(offline=True) as context:
        page, fetched = context.new_page(), []
        page.on("request", lambda request: fetched.append(request.url))
        page.goto((tmp_path / "03_derivatives.html").as_uri())
        page.wait_for_selector(".MathJax_Display .mfrac", timeout=120_000)
        text = page.inner_text("main")
    assert [url for url in fetched if url.startswith("http")] == []
    assert "$$" not in text and "Read the source" not in text
    for exercise in catalog.chapter("03_derivatives").exercises:
        head, body = sources.split(exercise)
        assert head in text and f"{head}\n{body}" not in text
