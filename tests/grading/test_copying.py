"""Copies are found through their disguises, and independent answers are left alone."""

import ast
import builtins
import random
from pathlib import Path

from minigrad.course import catalog, sources
from minigrad.grading.copying import Answer, Model, matches
from minigrad.grading.sample import own_answers
from minigrad.grading.submissions.fingerprints import fingerprint
from tests.course.helpers import second_answers
from tests.grading.helpers import EXECUTOR

CHAPTERS = list(catalog.chapters())[:18]
SECOND = {id: cell for chapter in CHAPTERS for id, cell in second_answers(chapter).items()}
MODELS = {e.id: Model(sources.solved(e), " ".join(e.hints)) for c in CHAPTERS for e in c.exercises}
SHORT = """def mean(values):
    total = 0
    for x in values[1:]:
        total += x * x
    return total / (len(values) - 1) + max(values) - min(values)"""


def disguised(code, rng):
    """Rename every variable, move a result onto a line of its own, and lay the code out afresh."""
    tree = ast.parse(code)
    own = {n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    names = {name: f"v{rng.randrange(10**6)}" for name in sorted(own - vars(builtins).keys())}
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            node.id = names.get(node.id, node.id)
    function = tree.body[-1]
    if isinstance(function.body[-1], ast.Return):
        result = ast.unparse(function.body[-1].value)
        function.body[-1:] = ast.parse(f"answer = {result}\nreturn answer").body
    return ast.unparse(tree)


def found_among(submissions, models=MODELS, bug=""):
    work = [{id: Answer(fingerprint(code), bug) for id, code in s.items()} for s in submissions]
    used = {id: models.get(id, Model("pass")) for each in submissions for id in each}
    return {(match.first, match.second): match.reasons for match in matches(work, used)}


def test_no_second_answer_is_taken_for_the_reference_or_for_another_student_s():
    for answers in [SECOND, *map(second_answers, CHAPTERS), *({id: SECOND[id]} for id in SECOND)]:
        assert found_among([answers]) == {}
    for answers in map(second_answers, CHAPTERS):
        references = {id: MODELS[id].solution for id in answers}
        assert found_among([answers, references], models={}) == {}


def test_planted_copies_in_a_class_of_300():
    rng = random.Random(0)
    ids = [exercise.id for exercise in EXECUTOR.exercises]
    usual = {id: [SECOND[id], own_answers("").get(id, SECOND[id])] for id in ids}
    usual["leaf_values"].append(MODELS["leaf_values"].solution)  # short, and so anyone's
    people = [{id: disguised(rng.choice(usual[id]), rng) for id in ids} for _ in range(300)]
    # Long answers to other exercises stand for ways of solving it that only one student found.
    originals = ["im2col", "tile", "one_step", "occlusion_drops", "group_signature", "slide_filter"]
    for n, id in enumerate(originals):
        people[n]["toposort"] = SECOND[id]
    people[100]["toposort"] = disguised(SECOND[originals[0]], rng)
    people[101]["toposort"] = people[102]["toposort"] = disguised(SECOND[originals[1]], rng)
    people[103]["toposort"] = (
        disguised(SECOND[originals[2]], rng) + "\ndef unused(a):\n    return [a, a] * 2"
    )
    people[104]["toposort"] = disguised(MODELS["toposort"].solution, rng)
    for n in (105, 106):
        people[n]["toposort"] = SECOND["toposort"] + "\n    # took me ages, do not touch"
    planted = {(0, 100), (1, 101), (1, 102), (101, 102), (2, 103), (104, None), (105, 106)}
    assert found_among(people).keys() == planted


def test_a_shared_bug_or_comment_weighs_where_the_code_alone_does_not():
    pair = [{"mean": SHORT}, {"mean": disguised(SHORT, random.Random(0))}]
    assert found_among(pair) == {}
    assert "bug" in found_among(pair, bug="The result has the wrong value.")[0, 1]["mean"]
    commented = [{"mean": f"{each['mean']}  # the first one is always zero"} for each in pair]
    assert "comment" in found_among(commented)[0, 1]["mean"]
    assert found_among(commented, {"mean": Model("pass", "The first one is always zero.")}) == {}


def test_a_package_is_compared_without_what_the_class_was_given():
    given = Path(__file__).parents[1].joinpath("projects/solutions/closures/mytorch/autograd.py")
    own = [SECOND[id] for id in ("im2col", "tile", "one_step", "attend", "needed", "tile")]
    packages = [{"p": f"{given.read_text(encoding='utf-8')}\n{code}"} for code in own]
    assert found_among(packages, {"p": Model()}).keys() == {(1, 5)}


def test_code_that_cannot_be_parsed_has_no_fingerprint():
    for code in ["def f(:", "(" * 10_000, "x = " + "-" * 50_000 + "1", "\0"]:
        assert fingerprint(code) == ([], [])
    assert fingerprint("def f():\n    a = b\n    b = a").runs == []
