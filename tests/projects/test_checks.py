"""The stages' checks: sound designs pass them, PyTorch agrees with them, and faults fail them."""

import pytest

from minigrad.course import catalog
from minigrad.course.stages import find_stage, judge_stage, start_python
from minigrad.course.stages.process import StudentProcess
from minigrad.course.stages.stage import cases_of
from minigrad.course.stages.verdict import attempt
from tests.projects import faults
from tests.projects.helpers import DESIGNS, STAGES, edited, solution, write_package

STUDENT_LIKE = list(faults.student_like())[::2]  # `faults.main` tries them all
NOT_IN_PYTORCH = ["train_epoch", "evaluate", "GPT", "generate", "load_gpt2"]

# Convolution as its definition has it, with a tensor op for every window.
LOOPS = """def conv2d(images, weight, bias=None, stride=1, padding=0):
    patches = windows(images, weight.shape[-1], stride, padding)
    shape = (len(images), len(weight), *patches.shape[2:4])
    maps = 0
    for n, o, r, s in np.ndindex(shape):
        place = np.zeros(shape, np.float32)
        place[n, o, r, s] = 1
        for c, i, j in np.ndindex(weight.shape[1:]):
            maps = maps + Tensor(place) * patches[n, c, r, s, i, j] * weight[o, c, i, j]
    return maps if bias is None else maps + bias.reshape(-1, 1, 1)


def fast_conv2d("""


def test_stages_have_ids_of_their_own_and_a_sitting_s_work():
    ids = [stage.id for stage in STAGES] + [exercise.id for exercise in catalog.exercises()]
    assert len(set(ids)) == len(ids)
    for stage in STAGES:
        assert 15 <= stage.minutes <= 40 and len(stage.hints) >= 3 and stage.checked, stage.id


@pytest.mark.parametrize("stage", STAGES, ids=lambda stage: stage.id)
def test_the_notebook_s_results_cannot_be_replayed_for_another_seed(stage):
    pairs = zip(cases_of(stage.check, 0), cases_of(stage.check, 1), strict=True)
    assert any(repr(first.expected) != repr(second.expected) for first, second in pairs)


@pytest.mark.slow
@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("stage", STAGES, ids=lambda stage: stage.id)
def test_every_design_passes_every_stage(stage, design):
    verdict = judge_stage(stage, solution(design), seed=1 + DESIGNS.index(design))
    assert verdict.status == "passed", f"{verdict.problem}\n{verdict.details}"


@pytest.mark.slow
def test_a_slow_but_right_answer_passes(tmp_path):
    folder = write_package(tmp_path, edited("nn/functional.py", "def conv2d(", LOOPS))
    assert judge_stage(find_stage("p4_convolution"), folder).status == "passed"


@pytest.mark.peer
def test_pytorch_itself_passes_every_case_that_uses_only_its_names():
    # The briefs differ from PyTorch in one thing: `numpy()` never refuses.
    program = """
import sys, torch
numpy = torch.Tensor.numpy
torch.Tensor.numpy = lambda self: numpy(self, force=True)
sys.modules["mytorch"] = torch
from minigrad.course.stages import worker
worker.PackageImporter.install = worker.ImportGuard.find_spec = lambda *_: None
worker.main()"""
    cases = [case for stage in STAGES[4:] for case in cases_of(stage.check, 3)]
    cases = [c for c in cases if not any(f"torch.{name}(" in repr(c) for name in NOT_IN_PYTORCH)]
    with StudentProcess({}, lambda _: start_python(program), 600) as process:
        faulty = [(case.about, fault) for case in cases if (fault := attempt(process, case).fault)]
    assert len(cases) > 600 and not faulty


@pytest.mark.parametrize(
    "fault",
    [
        pytest.param(
            fault, id=fault.name, marks=[pytest.mark.slow] * (not fault.diagnosis or n % 6 > 0)
        )
        for n, fault in enumerate(STUDENT_LIKE)
    ],
)
def test_a_student_s_fault_fails_its_own_stage_with_no_false_diagnosis(fault):
    verdict = faults.verdict_on(fault, fault.stage)
    assert verdict.status == "wrong"
    assert fault.diagnosis in verdict.diagnosis if fault.diagnosis else not verdict.diagnosis


@pytest.mark.slow
def test_mechanical_faults_fail_their_own_stages_and_most_get_their_line_listed():
    sample = list(faults.mechanical("closures", faults.COUNT, faults.SEED))[:10]
    verdicts = [(f, faults.verdict_on(f, f.stage)) for f in sample if f.stage != faults.HARMLESS]
    assert [fault.name for fault, verdict in verdicts if verdict.status != "wrong"] == []
    assert sum(faults.has_true_pointer(*pair) for pair in verdicts) > len(verdicts) / 2
