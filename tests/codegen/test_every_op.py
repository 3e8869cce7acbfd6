"""The table of ops, through both exports."""

import pytest

import minigrad as mg
from tests.codegen.helpers import assert_matches, graph_results
from tests.ops.cases import CASES

pytestmark = pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)


def test_an_op_is_written_with_its_value_and_its_gradient(case, target):
    output, feeds = case.graph(known=True)
    code = mg.to_source(output, feeds, target)
    assert_matches(code, list(feeds.values()), graph_results([output], feeds, []), [])


def test_the_graph_of_its_gradient_is_written_too(case):
    output, feeds = case.graph()
    grads = mg.gradients(mg.sin(output), feeds)
    code = mg.to_source(tuple(grads), feeds)
    assert_matches(code, list(feeds.values()), graph_results(grads, feeds, []), [])
