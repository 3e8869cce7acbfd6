import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import minigrad as mg
from minigrad.models import Transformer

TOKENS = np.random.default_rng(0).integers(11, size=(5, 12))


def test_one_graph_serves_every_batch_size():
    model, tokens = Transformer(11, 12), mg.Variable("tokens", (None, 12))
    scores, whole = model(tokens), model(TOKENS)
    assert (scores.shape, whole.dtype) == ((None, 12, 11), np.float32)
    for size in [1, 2, 5]:
        assert_allclose(mg.Executor(scores).run({tokens: TOKENS[:size]}), whole[:size], atol=1e-5)


@pytest.mark.parametrize("length", [1, 7])
def test_scores_depend_on_no_later_token(length):
    model = Transformer(11, 12)
    assert_allclose(model(TOKENS[:, :length]), model(TOKENS)[:, :length], atol=1e-5)


@pytest.mark.parametrize("count", [0, 4])
def test_each_generated_token_is_the_likeliest_after_those_before_it(count):
    model = Transformer(11, 12)
    written = model.generate(TOKENS[:, :3], count)
    scores = model(np.column_stack([TOKENS[:, :3], written]))
    assert_array_equal(written, scores[:, 2:-1].argmax(axis=-1), strict=True)


@pytest.mark.parametrize(
    ("tokens", "error", "message"),
    [
        (np.zeros((1, 13), int), mg.ShapeError, "context of 12"),
        (np.zeros(12, int), mg.ShapeError, "batch, length"),
        (np.array([[11]]), ValueError, "token 11"),
        (np.array([[1.0]]), TypeError, "integer"),
    ],
)
def test_bad_tokens_are_explained(tokens, error, message):
    with pytest.raises(error, match=message):
        Transformer(11, 12)(tokens)


@pytest.mark.parametrize("target", ["minigrad", pytest.param("torch", marks=pytest.mark.peer)])
def test_to_source_folds_the_blocks_into_one_class_that_serves_any_batch(target):
    model, tokens = Transformer(11, 12, depth=3), TOKENS
    code = mg.to_source(model, TOKENS[:2], target)
    classes = re.findall(r"^class (\w+)", code.text, re.MULTILINE)
    assert classes == ["SelfAttention", "TransformerBlock", "Model"]
    if target == "torch":
        import torch

        tokens = torch.tensor(TOKENS)
    assert_allclose(code.build()(tokens).tolist(), model(TOKENS), atol=1e-5)
