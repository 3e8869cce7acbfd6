import numpy as np
import pytest
from PIL import Image

from minigrad.data import image_folder, load_image


@pytest.mark.parametrize(
    "name, picture, colour",
    [
        ("clear.png", Image.new("RGBA", (4, 4), (0, 0, 0, 0)), (1, 1, 1)),
        ("palette.gif", Image.new("RGB", (4, 4), "red").convert("P"), (1, 0, 0)),
        ("grey.png", Image.new("L", (4, 4), 51), (0.2, 0.2, 0.2)),
        ("cyan.JPG", Image.new("CMYK", (4, 4), (255, 0, 0, 0)), (0, 1, 1)),
    ],
)
def test_pictures_read_as_a_viewer_shows_them(tmp_path, name, picture, colour):
    (tmp_path / "things").mkdir()
    (tmp_path / "things" / ".DS_Store").write_bytes(b"stray")
    picture.save(tmp_path / "things" / name)
    (image,), _, _ = image_folder(tmp_path, 4)
    np.testing.assert_allclose(image[:, 0, 0], colour, atol=0.02)


def test_a_photo_is_turned_upright(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6  # the orientation tag: a quarter turn clockwise
    Image.new("RGB", (8, 4)).save(tmp_path / "turned.jpg", exif=exif)
    assert load_image(tmp_path / "turned.jpg").shape == (3, 8, 4)
