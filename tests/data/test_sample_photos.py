import numpy as np
import pytest

from minigrad.data import photo
from minigrad.data.sample_photos import FOLDER


@pytest.mark.parametrize("name", ["cat", "coffee", "rocket"])
def test_each_photo_loads_and_is_credited(name):
    picture = photo(name)
    assert (len(picture), picture.dtype) == (3, np.float32)
    assert 0 <= picture.min() < 0.5 < picture.max() <= 1
    assert f"`{name}.jpg`" in (FOLDER / "README.md").read_text(encoding="utf-8")


def test_an_unknown_name_gets_the_list_of_names():
    with pytest.raises(ValueError, match=r"cat, coffee, rocket.*load_image"):
        photo("dog")
