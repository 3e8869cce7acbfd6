import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import minigrad as mg
from minigrad import nn
from minigrad.course.small_llama import small_llama
from minigrad.models import Chat, Tokenizer, Transformer
from minigrad.models.decoding import CachedReader
from minigrad.models.sampling import Sampler
from minigrad.plan.program import Program

TOKENS = np.random.default_rng(0).integers(256, size=(2, 100))


@pytest.fixture(params=[small_llama, lambda: Transformer(258, 100)], ids=["llama", "transformer"])
def model(request):
    mg.manual_seed(0)
    return request.param()


@pytest.fixture
def small():
    mg.manual_seed(0)
    return Transformer(256, 20, depth=1)


def test_the_cache_gives_the_same_scores_however_the_text_arrives(model):
    assert model.can_cache()
    read, whole, start = CachedReader(model), model(TOKENS), 0
    for end in [3, 4, 5, 75, 76, 100]:
        assert_allclose(read(TOKENS[:, start:end]), whole[:, end - 1], atol=1e-4)
        start = end


def test_the_last_blocks_scores_are_the_models(model):
    scores = mg.Executor(model.layer_scores(mg.constant(TOKENS[:, :5]))).run()
    assert scores.shape == (2, len(model.blocks), 258)
    assert_allclose(scores[:, -1], model(TOKENS[:, :5])[:, -1], atol=1e-4)


def test_a_longer_text_needs_no_new_plan_and_sees_new_weights(small, monkeypatch):
    small.generate(TOKENS[:, :3], 2)
    monkeypatch.delattr(Program, "place")
    small.head.bias.data = 100 * np.eye(256)[7]
    assert_array_equal(small.generate(TOKENS[:, :5], 15), np.full((2, 15), 7))


class Smear(nn.Module):
    def forward(self, x):
        return 9 * mg.mean(x, 1, keepdims=True)


@pytest.mark.parametrize(
    "change",
    [
        lambda block: None,
        lambda block: setattr(block, "mlp", Smear()),
        lambda block: setattr(block.attention, "maps", nn.Softmax(-1)),
        lambda block: setattr(block.attention, "causal", False),
    ],
)
def test_by_default_a_changed_model_writes_what_it_would_without_a_cache(change):
    mg.manual_seed(0)
    model = Transformer(256, 20, width=8)
    change(model.blocks[0])
    written = model.generate(TOKENS[:, :3], 5)
    assert_array_equal(written, model.generate(TOKENS[:, :3], 5, cache=False))


def test_a_hook_sees_the_whole_text(small):
    shapes = []
    with small.blocks[0].attention.maps.register_forward_hook(lambda *a: shapes.append(a[2].shape)):
        small.generate(TOKENS[:1, :3], 2)
    assert shapes == [(1, 2, 3, 3), (1, 2, 4, 4)]
    assert small.can_cache()


def test_rows_end_at_an_end_token_and_repeat_it(small):
    free = small.generate(TOKENS[:, :3], 8)
    small.end_tokens = [free[0, 0], free[1, 2]]
    expected = [[free[0, 0]] * 3, free[1, :3]]
    assert_array_equal(small.generate(TOKENS[:, :3], 8), expected)
    assert_array_equal(small.generate(TOKENS[:, :3], 8, stop=()), free)


def test_a_sliding_text_is_continued_from_its_last_tokens(small):
    written = small.generate(TOKENS[:, :30], 3, slide=True)
    text = np.hstack([TOKENS[:, :30], written])
    assert_array_equal(written[:, 2], small(text[:, 12:32])[:, -1].argmax(axis=-1))


def test_sampling_follows_the_seed_and_greedy_writing_draws_nothing(small):
    def sample():
        return small.generate(TOKENS[:, :3], 9, temperature=1).tolist()

    mg.manual_seed(1)
    first, second = sample(), sample()
    mg.manual_seed(1)
    small.generate(TOKENS[:, :3], 9)
    assert first == sample() != second


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, [0, 1, 0]),
        ({"temperature": 1}, [0.1, 0.6, 0.3]),
        ({"temperature": 0.5}, np.array([1, 36, 9]) / 46),
        ({"top_p": 0.8}, [0, 2 / 3, 1 / 3]),
        ({"top_k": 2}, [0, 2 / 3, 1 / 3]),
    ],
)
def test_tokens_are_drawn_as_often_as_they_should_be(settings, expected):
    mg.manual_seed(0)
    drawn = Sampler(**settings)(np.tile(np.log([0.1, 0.6, 0.3]), (2000, 1)))
    assert_allclose(np.bincount(drawn, minlength=3) / 2000, expected, atol=0.025)


def test_a_stream_is_the_text_even_where_a_character_has_several_tokens(small, capsys):
    small.tokenizer, pieces = Tokenizer([]), []
    small.head.bias.data = 100 * np.isin(np.arange(256), list("é".encode()))
    text = small.complete("Caf", 15, temperature=5, stream=pieces.append)
    assert "".join(pieces) == text and "é" in pieces
    assert small.complete("Caf", 4, stream=True) + "\n" == capsys.readouterr().out


@pytest.mark.parametrize(
    ("prompts", "settings", "error", "message"),
    [
        (TOKENS[:, :21], {}, mg.ShapeError, "context of 20"),
        (TOKENS[:, :19], {}, mg.ShapeError, "room to write 2, not 3"),
        (TOKENS[:, :0], {}, mg.ShapeError, "length from 1"),
        ([1, 2], {}, mg.ShapeError, "batch, length"),
        ("Once upon", {}, TypeError, "complete"),
        ([[1.5]], {}, TypeError, "integers"),
        ([[256]], {}, ValueError, "token 256"),
        ([[1]], {"temperature": -1}, ValueError, "temperature"),
        ([[1]], {"top_p": 90}, ValueError, "top_p"),
        ([[1]], {"stream": True}, ValueError, "Tokenizer"),
        ([[1], [2]], {"stream": True}, ValueError, "one text"),
    ],
)
def test_misuse_is_explained(small, prompts, settings, error, message):
    with pytest.raises(error, match=message):
        small.generate(prompts, 3, **settings)


def test_a_chat_keeps_every_message_and_survives_one_that_is_too_long():
    chat = Chat(small_llama(), "Be brief.", count=3)
    chat.model.context = 80
    replies = [chat.say(text) for text in ["One", "Two", "Three"]]
    with pytest.raises(mg.ShapeError, match="context of 80"):
        chat.say("Four" * 30)
    assert [each["content"] for each in chat.messages[1::2]] == replies
