import numpy as np
import pytest
from numpy.testing import assert_allclose

import minigrad as mg
from minigrad.course.small_llama import small_llama
from minigrad.show.widgets.text_explorer import TextExplorer


@pytest.fixture
def board():
    mg.manual_seed(0)
    return TextExplorer(small_llama(), "a b")


def test_it_shows_the_models_own_probabilities_at_any_temperature(board):
    scores = board.model(np.array([[97, 32, 98]]))[0, -1]
    board.temperature.value = 0.5
    _, chances, tokens = zip(*board.panels.candidates, strict=True)
    assert list(tokens) == np.argsort(-scores)[:10].tolist()
    assert_allclose(chances, np.exp(2 * scores[list(tokens)]) / np.exp(2 * scores).sum(), 1e-4)
    assert board.panels.reading["guesses"][-1][0] == board.panels.candidates[0][0]


def test_the_browser_gets_each_heads_weights_by_token(board):
    seen, sent = [], board.panels.reading
    board.model.blocks[2].attention.maps.register_forward_hook(lambda *args: seen.append(args[2]))
    board.model(np.array([[97, 32, 98]]))
    assert sent["tokens"] == [["a", 97], ["·", 32], ["b", 98]]
    weights = np.frombuffer(sent["attention"], np.uint8).reshape(4, sent["heads"], 3, 3)
    assert_allclose(weights[2] / 255, seen[0][0], atol=0.003)


def test_exploring_leaves_no_hook_and_uses_no_random_number(board):
    state = mg.rng.generator().bit_generator.state
    board.draw_token()
    assert len(board.prompt.value) > 3
    assert board.model.can_cache() and mg.rng.generator().bit_generator.state == state


@pytest.mark.parametrize(("text", "note"), [("", "Type some text"), ("a" * 70, "the last 64")])
def test_an_empty_or_long_prompt_gets_a_note(board, text, note):
    board.prompt.value = text
    board.read_prompt()
    assert note in board.note.value
    assert board.still().startswith(b"\x89PNG")


def test_a_head_that_the_model_lacks_is_refused():
    with pytest.raises(ValueError, match="4 blocks of 6 heads"):
        TextExplorer(small_llama(), head=(4, 0))
