"""The exercise runtime as a student meets it: cells run one after another in a kernel."""

import itertools
import linecache
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import minigrad as mg
from minigrad import course
from minigrad.course import catalog, installed, session, sources, stages, store
from minigrad.course.stages.notebook import RECORD
from minigrad.replaceable import SLOTS, is_replaced
from minigrad.train.metrics import accuracy

RIGHT = """@course.exercise("accuracy")
def accuracy(scores, labels):
    return float((scores.argmax(1) == labels).mean())
"""
WRONG = RIGHT.replace("mean", "sum")
CELLS = itertools.count()


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    """Return a function that runs a cell and returns what it printed."""
    monkeypatch.setattr(session, "session", session.Session())
    for exercise in catalog.exercises():
        installed.uninstall(exercise)
    namespace = {"course": course, "np": np, "mg": mg}

    def run(cell):
        name = f"<cell {next(CELLS)}>"
        linecache.cache[name] = (0, None, cell.splitlines(keepends=True), name)
        exec(compile(cell, name, "exec"), namespace)
        return capsys.readouterr().out

    run('course.start("00_tour")')
    return run


def new_kernel(run, chapter="01_graphs"):
    for exercise in catalog.exercises():
        installed.uninstall(exercise)
    return run(f'course.start("{chapter}")')


def answer(body):
    return RIGHT.replace("return float((scores.argmax(1) == labels).mean())", body)


def test_a_passing_answer_is_installed_saved_and_running_in_a_later_chapter(run, tmp_path):
    assert "accuracy: passed" in run(RIGHT) and is_replaced(accuracy)
    assert "(scores.argmax(1) == labels)" in (tmp_path / "answers" / "accuracy.py").read_text(
        "utf-8"
    )
    assert "its own code." in new_kernel(run, "00_tour") and not is_replaced(accuracy)
    assert "1 of your earlier answers" in new_kernel(run) and is_replaced(accuracy)
    with course.reference():
        assert not is_replaced(accuracy)
    assert (
        course.whose("accuracy", "toposort")
        == "Running on your accuracy and the reference toposort."
    )


def test_a_wrong_answer_gets_the_case_and_its_diagnosis_and_the_reference_runs(run, tmp_path):
    run(RIGHT)
    card = run(WRONG)
    for part in ["not right yet", "number of right guesses", "labels = [1, 0, 2, 1]", "0.75"]:
        assert part in card
    assert run("print(accuracy(np.eye(2), np.array([0, 0])))") == "0.5\n"
    assert [path.name for path in tmp_path.glob("answers/**/*.py")] == ["accuracy_1.py"]


def test_a_stub_is_neutral_and_leaves_a_saved_answer_alone(run, tmp_path):
    run(RIGHT)
    card = run(sources.stub(catalog.find("accuracy")))
    assert "not attempted" in card and 'course.hint("accuracy")' in card
    assert not is_replaced(accuracy) and (tmp_path / "answers" / "accuracy.py").exists()


@pytest.mark.parametrize(
    ("body", "problem"),
    [
        ("pass", "returned None"),
        ("return scores", "has shape (4, 3), not ()"),
        ("scores[0] = 0; return 0.75", "changed its argument `scores`"),
        ("raise KeyboardInterrupt", "interrupted"),
        ("raise SystemExit(1)", "SystemExit"),
        ("return 1 / 0", "in accuracy:  return 1 / 0"),
        ("return mg.accuracy(scores, labels)", "comes straight back to you"),
        ("return mg.train.metrics.accuracy.__wrapped__(scores, labels)", "library's own solution"),
        ("return type('Any', (float,), {'__eq__': lambda a, b: True})()", "equal to anything"),
        ("return 0.75", "wrong value"),
    ],
)
def test_the_check_survives_any_answer_and_leaves_the_library_whole(run, body, problem):
    state, tracer = mg.rng.generator().bit_generator.state, sys.gettrace()
    card = run(answer(body))
    assert problem in card and "passed" not in card and "trial.py" not in card
    assert not any(is_replaced(exercise.target) for exercise in catalog.exercises())
    assert (mg.rng.generator().bit_generator.state, sys.gettrace()) == (state, tracer)


def test_an_answer_may_have_helpers_and_trial_code_in_its_cell(run, tmp_path):
    run("example = np.eye(2)")
    cell = "import math\nAXES = {}\nAXES['class'] = 1\nprint(example)\n"
    cell += answer("return math.fsum(hits(scores, labels)) / len(labels)")
    cell += "def hits(s, l):\n    return s.argmax(AXES['class']) == l\n"
    cell += "scores = accuracy(example, np.arange(2))\nprint('mine:', scores)"
    assert run(cell).endswith("mine: 1.0\n") and is_replaced(accuracy)
    assert "example" not in (tmp_path / "answers" / "accuracy.py").read_text("utf-8")


def test_an_answer_that_leans_on_another_cell_is_told_at_once(run):
    run("AXIS = 1")
    assert "uses `AXIS`, which neither" in run(RIGHT.replace("(1)", "(AXIS)"))
    assert not is_replaced(accuracy)


def test_one_bug_costs_once(run):
    run(sources.solved(catalog.find("as_node")))
    SLOTS[mg.graph.as_node].fill(lambda value: 1 / 0)
    assert "call_op: passed" in run(sources.solved(catalog.find("call_op")))


def test_an_error_through_an_answer_names_it_and_reset_goes_back(run, tmp_path):
    run(RIGHT)
    with pytest.raises(ValueError, match=r"course\.reset\('accuracy'\)"):
        accuracy(np.eye(2), np.arange(3))
    course.reset("accuracy")
    assert "its own code." in new_kernel(run) and list(tmp_path.glob("answers/set_aside/*.py"))


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text.replace(b"mean", b"sum"),
        lambda text: text[:-20] + b"(",
        lambda text: b"\xff",
    ],
)
def test_a_saved_answer_that_stops_passing_is_set_aside_with_a_notice(run, tmp_path, damage):
    run(RIGHT)
    path = tmp_path / "answers" / "accuracy.py"
    path.write_bytes(damaged := damage(path.read_bytes()))
    assert "no longer passes" in new_kernel(run) and not is_replaced(accuracy)
    assert (path.parent / "set_aside" / "accuracy_1.py").read_bytes() == damaged


def test_an_answer_saved_in_format_1_opens(run, tmp_path):
    (tmp_path / "answers").mkdir()
    shutil.copy(
        Path(__file__).parents[1] / "stored" / "answer_1.txt", tmp_path / "answers" / "accuracy.py"
    )
    assert "1 of your earlier answers" in new_kernel(run)


def test_an_answer_that_comes_back_to_itself_through_the_library_is_told_so(run):
    cell = '@course.exercise("gradient_list")\ndef gradient_list(output, sources, seed):\n    '
    card = run(cell + "return mg.gradients(output, sources, seed=seed)")
    assert "comes straight back to you" in card and "seed = <Variable seed" in card
    card = run(cell + "return gradient_list(output, sources, seed)")
    assert "limit on recursion" in card and "comes straight back to you" not in card


def test_progress_tells_what_ran_and_what_training_used(run):
    for id in ["accuracy", "statement", "evaluate", "toposort", "polynomial"]:
        run(sources.solved(catalog.find(id)))
    str(mg.Variable("x") + 1)
    mg.fit(mg.nn.Linear(2, 2), np.eye(2), [0, 1], progress=False)
    states = course.progress().states
    assert [states[id] for id in ["toposort", "statement", "evaluate", "polynomial", "needed"]] == [
        "trained", "ran", "installed", "installed", "open",
    ]  # fmt: skip
    new_kernel(run)
    assert course.progress().states["toposort"] == "passed"


def test_a_study_that_made_the_trained_model_counts_too(run):
    run(sources.solved(catalog.find("my_network")))
    run("mg.fit(my_network(1, 8, 2), np.ones((2, 1, 8, 8)), [0, 1], progress=False)")
    assert course.progress().states["my_network"] == "trained"


def test_reset_takes_a_study_back_to_the_reference(run):
    run(
        '@course.exercise("central_difference")\ndef central_difference(f, x, h):\n'
        "    print('mine')\n    return (f(x + h) - f(x - h)) / (2 * h)"
    )
    assert run("central_difference(abs, 1, 0.5)") == "mine\n"
    run('course.reset("central_difference")')
    assert run("print(central_difference(abs, 1, 0.5))") == "1.0\n"


def test_an_answer_that_made_a_model_counts_once_that_model_is_trained(run):
    run(sources.solved(catalog.find("lenet")))
    model = mg.models.lenet()
    mg.fit(mg.nn.Linear(2, 2), np.eye(2), [0, 1], progress=False)
    assert course.progress().states["lenet"] == "ran"
    mg.fit(model, np.ones((2, 1, 28, 28)), [0, 1], progress=False)
    session.record_training()
    assert "In this notebook, training used 1 of your answers" in repr(course.progress())
    assert session.saved_progress(store.Store()).states["lenet"] == "trained"
    run(sources.solved(catalog.find("lenet")))
    assert course.progress().states["lenet"] == "installed"


def test_training_again_on_the_same_plan_still_counts_the_answers_that_built_it(run):
    run(sources.solved(catalog.find("backpropagate")))
    model = mg.nn.Linear(2, 2)
    for _ in range(2):
        mg.fit(model, np.eye(2), [0, 1], progress=False)
        assert course.progress().states["backpropagate"] == "trained"


def test_the_map_speaks_of_the_evaluation_loop_only_once_it_is_written(run):
    run(RIGHT)
    assert "Executor" not in repr(course.progress()) + course.progress()._repr_html_()
    run(sources.solved(catalog.find("evaluate")))
    assert "Executor" in repr(course.progress()) and "Executor" in course.progress()._repr_html_()


def test_a_read_only_folder_stops_nothing(run, tmp_path, monkeypatch):
    def refuse(*args):
        raise PermissionError("read-only")

    run(RIGHT)
    run(sources.solved(catalog.find("as_node")))
    (tmp_path / "answers" / ".passed.json").unlink()
    (tmp_path / "answers" / "as_node.py").write_text("(", encoding="utf-8")
    monkeypatch.setattr(store, "write_atomically", refuse)
    monkeypatch.setattr(Path, "replace", refuse)
    opening = new_kernel(run, "02_executor")
    assert "as_node no longer passes" in opening and "1 of your earlier answers" in opening
    mg.fit(mg.nn.Linear(2, 2), np.eye(2), [0, 1], validation=0.5, progress=False)
    session.record_training()
    assert course.progress().states["accuracy"] == "trained"
    assert "could not be moved" in run('course.reset("accuracy")') and not is_replaced(accuracy)
    assert "could not be saved" in run(RIGHT) and is_replaced(accuracy)


def test_hints_come_one_at_a_time_and_solutions_can_be_turned_off(run):
    assert ["2. " in run('course.hint("accuracy")') for _ in range(2)] == [False, True]
    assert "argmax" in run('course.solution("accuracy")')
    run('course.start("00_tour", solutions=False)')
    assert "argmax" not in run('course.solution("accuracy")')
    with pytest.raises(LookupError, match="Did you mean 'accuracy'"):
        course.hint("acuracy")
    with pytest.raises(TypeError, match="in quotes"):
        course.hint(mg.accuracy)


def test_a_wrong_answer_says_that_it_takes_back_a_pass(run):
    assert "takes back" not in run(WRONG)
    run(RIGHT)
    assert "takes back your earlier pass" in run(WRONG)


def test_what_an_answer_prints_is_capped_and_shown_once(run):
    printed = run(
        answer("for _ in range(500): print('hello')\n    " + RIGHT.splitlines()[-1].strip())
    )
    assert "passed" in printed and "left out" in printed and 10 < printed.count("hello") < 100


def test_an_installed_answer_may_print_the_node_that_it_is_spelling(run):
    run(
        sources.solved(catalog.find("statement")).replace(
            "    return", "    print(node)\n    return"
        )
    )
    assert run("print(mg.Variable('x') + 1)") == "v1 = x + 1\n" * 2


def test_an_answer_that_uses_an_earlier_one_runs_in_a_later_chapter(run):
    cell = '@course.exercise("call_op")\ndef call_op(self, *xs):\n'
    cell += "    return Node(self, map(as_node, xs))"
    assert "passed" in run(cell)
    assert "1 of your earlier answers" in new_kernel(run, "02_executor")
    assert run("print(mg.Variable('x') + 1)") == "v1 = x + 1\n"


def test_code_left_under_the_stubs_last_line_is_pointed_out(run):
    stub = sources.stub(catalog.find("accuracy"))
    assert "Take that out" in run(f"{stub}\n    return 1") and "Take that out" not in run(stub)


def train(lr):
    mg.manual_seed(0)
    model, x = mg.nn.Linear(40, 1), np.random.default_rng(0).normal(size=(64, 40))
    optimizer = mg.optim.SGD(model.parameters(), lr=lr)
    with pytest.raises(FloatingPointError) as caught:
        mg.fit(model, x, x[:, :1], 200, loss=mg.mse_loss, optimizer=optimizer, progress=False)
    return " ".join(getattr(caught.value, "__notes__", []))


@pytest.mark.parametrize("harm", ["np.nan", "1000"])
def test_failed_training_names_the_answer_to_blame(run, harm):
    for id in ["toposort", "linear", "descend", "add_up"]:
        installed.install(catalog.find(id), catalog.find(id).reference)
    assert "to blame" not in train(lr=50)
    run(
        '@course.exercise("descend")\ndef descend(weight, direction, lr):\n'
        f"    weight -= lr * direction * ({harm} if weight.shape == (1, 40) else 1)"
    )
    assert "Your answer to 'descend' is to blame" in train(lr=0.05)


def test_the_map_counts_the_stages_of_projects(run):
    assert "Project" not in repr(course.progress())
    store.Store().write_notes(RECORD, {stages.projects()[0].stages[0].id: True})
    assert "Project 1" in repr(course.progress()) and "1 of" in course.progress()._repr_html_()
