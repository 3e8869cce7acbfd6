"""What must hold for each exercise of each chapter, including any that are added."""

import statistics

import pytest

from minigrad.course import catalog, installed, sources
from minigrad.course.attempt import attempt
from minigrad.course.cards import verdict_card
from minigrad.course.checks.reprs import describe
from minigrad.course.verdict import judge
from tests.course.helpers import answer_in, second_answers

EXERCISES = list(catalog.exercises())
SEEDS = [0, 2027]


@pytest.fixture(params=EXERCISES, ids=lambda e: f"{e.chapter.name}-{e.id}")
def exercise(request):
    return request.param


def assert_passes(exercise, cell):
    for seed in SEEDS:
        verdict = judge(exercise, answer_in(cell, exercise), seed)
        assert verdict.status == "passed", verdict_card(verdict, []).text()
        assert verdict.calls


def test_the_reference_passes(exercise):
    assert_passes(exercise, sources.solved(exercise))


def test_a_second_answer_passes(exercise):
    assert_passes(exercise, second_answers(exercise.chapter)[exercise.id])


def test_the_stub_is_not_attempted(exercise):
    assert judge(exercise, answer_in(sources.stub(exercise), exercise)).status == "open"


def test_each_known_mistake_is_refused(exercise):
    assert len({mistake.diagnosis for mistake in exercise.mistakes}) >= 2
    for mistake in exercise.mistakes:
        assert attempt(exercise, mistake.answer, 0).status == "wrong", mistake.diagnosis


@pytest.mark.slow
def test_each_known_mistake_gets_its_own_diagnosis(exercise):
    for mistake in exercise.mistakes:
        verdict = judge(exercise, mistake.answer)
        card = verdict_card(verdict, [])
        assert (verdict.status, verdict.diagnosis) == ("wrong", mistake.diagnosis), card.text()
        assert "library's own solution" not in card.text()
        assert "Likely mistake" in card.html()


class EqualToAnything:
    def __eq__(self, other):
        return True


def test_empty_and_borrowed_answers_fail(exercise):
    for answer in [
        lambda *args: None,
        lambda *args: "?",
        lambda *args: EqualToAnything(),
        lambda *args: exercise.reference(*args),
    ]:
        assert attempt(exercise, answer, 0).status == "wrong"


def test_the_library_calls_an_installed_answer(exercise):
    installed.install(exercise, answer_in(sources.solved(exercise), exercise))
    if exercise.kind == "study":
        assert not installed.is_installed(exercise)
    else:
        exercise.use()
        assert exercise.id in installed.has_run


def test_it_has_hints_a_time_budget_and_a_summary(exercise):
    assert len(exercise.hints) >= 2
    assert 0 < exercise.minutes <= 30
    assert exercise.checked


def test_ids_and_targets_are_unique():
    assert len({e.id for e in EXERCISES}) == len({e.target for e in EXERCISES}) == len(EXERCISES)


def test_the_median_answer_is_at_most_ten_lines():
    assert statistics.median(len(sources.split(e)[1].splitlines()) for e in EXERCISES) <= 10


@pytest.mark.parametrize(
    ("id", "solution"),
    [("relu_backward", "x > 0"), ("max_backward", "equal("), ("normalize", "sqrt")],
)
def test_a_card_expects_a_value_and_keeps_the_solution_to_itself(id, solution):
    exercise = next(e for e in EXERCISES if e.id == id)
    verdicts = [attempt(exercise, mistake.answer, 0) for mistake in exercise.mistakes]
    expected = [describe(verdict.failure.expected) for verdict in verdicts]
    assert expected
    assert not any(solution in text for text in expected)
