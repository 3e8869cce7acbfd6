import numpy as np
import pytest
from PIL import Image

from minigrad.data import image_folder, load_image, load_images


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


def test_a_folder_without_classes_is_one_batch(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    Image.new("L", (9, 5), 255).save(tmp_path / "b.PNG")
    Image.new("L", (4, 7), 0).save(tmp_path / "a.jpg")
    for stray in ("._a.jpg", "Thumbs.db"):
        (tmp_path / stray).write_bytes(b"stray")
    images = load_images("~", (2, 3))
    assert images.shape == (2, 3, 2, 3)
    assert images.mean(axis=(1, 2, 3)).tolist() == [0, 1]
    np.testing.assert_array_equal(load_image("~/b.PNG", (2, 3)), images[1])
    with pytest.raises(ValueError, match="use load_images"):
        image_folder(tmp_path)
    with pytest.raises(ValueError, match="not a folder with pictures"):
        load_images(tmp_path / "absent", 4)


def test_pictures_that_cannot_be_read_truly_are_named(tmp_path):
    Image.new("F", (4, 4), 0.5).save(tmp_path / "scan.tif")
    with pytest.raises(ValueError, match=r"scan\.tif: its pixels are floats"):
        load_images(tmp_path, 4)
    (tmp_path / "IMG_1.HEIC").write_bytes(b"\0\0\0\x18ftypheic")
    with pytest.raises(ValueError, match=r"IMG_1\.HEIC.*Save it as JPEG"):
        load_images(tmp_path, 4)
