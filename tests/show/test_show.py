import numpy as np
import pytest

import minigrad as mg


@pytest.mark.parametrize(
    "shape, value",
    [((1, 1, 5, 5), 1), ((2, 512, 7, 7), -1), ((1, 2, 4, 4), 0), ((1, 2, 4, 4), np.nan)],
)
def test_it_draws_awkward_maps(shape, value):
    picture = mg.Show().figure(np.full(shape, value)).axes[0].images[0].get_array()
    assert min(picture.shape[:2]) >= 24
    assert (tuple(picture[0, 0]) == (255, 0, 255)) == np.isnan(value)


@pytest.mark.parametrize("samples, channels", [(1, 32), (2, 23)])
def test_large_maps_go_on_in_further_rows_each_under_its_own_number(samples, channels):
    levels = np.arange(samples * channels).reshape(samples, channels, 1, 1)
    maps = levels * np.ones((112, 112))
    axes = mg.Show().figure(maps).axes[0]
    picture = axes.images[0].get_array()
    assert 112 * axes.get_window_extent().width / picture.shape[1] > 90  # pixels for one map
    assert [int(text.get_text()) for text in axes.texts] == samples * list(range(channels))
    colours = [picture[text.get_position()[::-1]] for text in axes.texts]
    np.testing.assert_array_equal(colours, mg.show.tiles.Scale.of(maps).paint(levels.ravel()))
