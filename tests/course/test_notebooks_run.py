"""The notebooks under nbval, each in a kernel of its own."""

import re

import pytest

from minigrad.course import catalog, editions, sources
from minigrad.course.cells import exercise_of
from tests.course.helpers import answered, run_nbval, second_answers

MILESTONES = {
    "00_tour": ("Test accuracy", 97),
    "10_pooling_and_cnns": ("Test accuracy", 97),
    "16_attention": ("Held-out accuracy", 95),
}


def text_of(cells, chapter):
    return "\n".join(cell.text for cell in cells if cell.chapter == chapter)


def assert_outcomes(process, cells, chapters, for_exercises):
    assert process.returncode == 0, process.stdout[-6000:]
    expected = [(e.id, for_exercises) for chapter in chapters for e in chapter.exercises]
    outcomes = [(exercise_of(cell.source), cell.outcome) for cell in cells]
    assert [pair for pair in outcomes if pair != (None, "passed")] == expected
    for chapter in (chapter.name for chapter in chapters if chapter.name in MILESTONES):
        label, least = MILESTONES[chapter]
        assert float(re.findall(rf"{label}: ([\d.]+)%", text_of(cells, chapter))[-1]) >= least
    if text := text_of(cells, "18_language_models"):
        (line,) = re.findall("Held-out perplexity: bigram (.*), recurrent (.*), GPT (.*)", text)
        bigram, recurrent, gpt = map(float, line)
        assert gpt < recurrent < bigram


def assert_the_course_runs_on(answers, folder, offline):
    chapters = list(catalog.chapters())
    notebooks = [answered(chapter, answers(chapter)) for chapter in chapters]
    process, cells = run_nbval(folder, notebooks, "--require-answers", offline=offline)
    assert_outcomes(process, cells, chapters, "passed")
    for chapter in chapters[1:]:
        earlier = [e for c in chapters[: chapter.number] for e in c.exercises if e.kind != "study"]
        assert f"running {len(earlier)} of your earlier answers" in text_of(cells, chapter.name)
    have_run = re.findall(r"\[[Tr]\] (\w+)", text_of(cells, "10_pooling_and_cnns"))
    for chapter in chapters[:11]:
        assert any(exercise.id in have_run for exercise in chapter.exercises), chapter.name


def test_the_solved_course_runs_in_order_on_its_own_answers_with_no_network(tmp_path):
    assert_the_course_runs_on(
        lambda c: {e.id: sources.solved(e) for e in c.exercises}, tmp_path, True
    )


@pytest.mark.slow
def test_the_course_runs_in_order_on_the_second_answers(tmp_path):
    assert_the_course_runs_on(second_answers, tmp_path, False)


@pytest.mark.slow
@pytest.mark.parametrize("name", catalog.chapter_names())
def test_a_blank_chapter_runs_by_itself_with_every_exercise_skipped(tmp_path, name):
    chapter = catalog.chapter(name)
    assert_outcomes(*run_nbval(tmp_path, [(name, editions.edition(chapter))]), [chapter], "skipped")


def test_nbval_fails_a_wrong_answer_and_skips_open_ones_unless_told_otherwise(tmp_path):
    wrong = sources.solved(catalog.find("node_sub")).replace("](self, other)", "](other, self)")
    notebook = answered(
        catalog.chapter("01_graphs"),
        {"node_sub": wrong, "as_node": sources.solved(catalog.find("as_node"))},
    )
    for options, for_open in [([], "skipped"), (["--require-answers"], "failed")]:
        process, cells = run_nbval(tmp_path, [notebook], *options)
        outcomes = {exercise_of(cell.source): cell.outcome for cell in cells}
        assert [outcomes[id] for id in ["node_sub", "as_node", "statement"]] == [
            "failed",
            "passed",
            for_open,
        ]
        assert process.returncode == 1 and "the sides are swapped" in process.stdout
    assert not (tmp_path / "answers").exists()
