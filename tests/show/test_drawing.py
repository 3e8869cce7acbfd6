import pytest

import minigrad as mg
from minigrad.show import diagram


def folded_chain(length):
    """The first half's values are each used again, by ever longer arrows."""
    nodes = [mg.Variable("x")]
    for _ in range(length):
        nodes.append(mg.sin(nodes[-1]))
    return sum(reversed(nodes[:-1]), nodes[-1])


@pytest.mark.parametrize(("length", "has_dashes"), [(20, False), (240, True)])
def test_every_arrow_is_drawn_and_only_a_large_picture_cuts_corners(length, has_dashes):
    picture = mg.draw(folded_chain(length))
    assert picture.svg.count("l-7 -3.5v7z") == 3 * length
    assert ("dasharray" in picture.svg) == has_dashes
    assert sum(map(len, diagram.into_columns(picture.boxes))) < diagram.MOST_PLACES
