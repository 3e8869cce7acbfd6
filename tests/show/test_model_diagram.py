"""Drawing a model with its blocks collapsed."""

from xml.etree import ElementTree

import numpy as np
import pytest

import minigrad as mg


def headings(diagram):
    return [box.lines[0] for box in diagram.boxes]


def test_blocks_open_one_level_at_a_time():
    model = mg.models.resnet18()
    assert headings(mg.draw(model)).count("Sequential") == 4
    assert headings(mg.draw(model, depth=2)).count("BasicBlock") == 8
    sums = [box for box in mg.draw(model, depth=3).boxes if box.lines[0] == "add"]
    assert [len(box.inputs) for box in sums] == [2] * 8


def test_an_example_adds_shapes():
    assert mg.draw(mg.models.lenet(), np.ones((2, 1, 28, 28))).boxes[-1].lines[-1] == "2×10"


def test_a_model_that_reads_shapes_asks_for_an_example():
    model = mg.models.Transformer(5, 4)
    with pytest.raises(mg.ShapeError, match="Give an example"):
        mg.draw(model)
    assert headings(mg.draw(model, [[1, 2]], depth=2)).count("TransformerBlock") == 2


def test_a_long_model_goes_on_in_further_rows():
    diagram = mg.draw(mg.models.lenet(), np.ones((2, 1, 28, 28)))
    picture = ElementTree.fromstring(diagram.svg)
    assert int(picture.get("width")) <= 800
    texts = [text.text for text in picture.iterfind(".//{*}text")]
    assert texts == [line for box in diagram.boxes for line in box.lines]
