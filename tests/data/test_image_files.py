import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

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


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_photo_is_turned_upright(tmp_path, orientation, suffix):
    exif, path = Image.Exif(), tmp_path / f"turned{suffix}"
    exif[0x0112] = orientation
    pixels = np.random.default_rng(0).integers(0, 256, (4, 8, 3), np.uint8)
    Image.fromarray(pixels).save(path, exif=exif)
    with Image.open(path) as file:
        upright = np.asarray(ImageOps.exif_transpose(file))
    assert upright.shape == ((4, 8, 3) if orientation < 5 else (8, 4, 3))
    np.testing.assert_allclose(load_image(path).transpose(1, 2, 0), upright / 255, atol=1e-6)


def exif_with(*entries):
    table = b"".join(struct.pack("<HHI4s", *entry) for entry in entries)
    return b"Exif\0\0II*\0" + struct.pack("<IH", 8, len(entries)) + table + bytes(4)


QUARTER_TURN = (0x0112, 3, 1, b"\6")


@pytest.mark.parametrize(
    "exif, shape",
    [
        (exif_with(QUARTER_TURN, (0x011A, 2, 3, b"72")), (3, 8, 4)),  # a resolution as text
        (exif_with(QUARTER_TURN, (0x0131, 11, 1, b"\0\0\x80?")), (3, 8, 4)),  # a name as a float
        (exif_with((0x0112, 3, 1, b"\x63")), (3, 4, 8)),
        (b"Exif\0\0nonsense", (3, 4, 8)),
    ],
)
@pytest.mark.parametrize("name", ["photo.jpg", "photo.png"])
def test_faulty_exif_does_not_hide_a_photo(tmp_path, name, exif, shape):
    Image.new("RGB", (8, 4)).save(tmp_path / name, exif=exif)
    assert load_image(tmp_path / name).shape == shape


DEEP = np.array([[0, 100, 200, 255, 256, 40_000, 65_535]], np.uint16)


@pytest.mark.parametrize("suffix", [".png", ".tif", ".pgm"])
def test_sixteen_bits_of_grey_are_all_kept(tmp_path, suffix):
    Image.fromarray(DEEP).save(tmp_path / f"scan{suffix}")
    for size in (None, DEEP.shape):
        image = load_image(tmp_path / f"scan{suffix}", size)
        np.testing.assert_allclose(image, [DEEP / 65535] * 3, atol=1e-7)


def test_sixteen_bits_of_colour_are_all_kept(tmp_path):
    colours = np.stack([DEEP, DEEP[:, ::-1], DEEP // 2])
    chunks = [
        b"IHDR" + struct.pack(">IIBB3x", DEEP.size, 1, 16, 2),
        b"IDAT" + zlib.compress(b"\0" + colours.transpose(1, 2, 0).astype(">u2").tobytes()),
        b"IEND",
    ]
    framed = [(len(c) - 4).to_bytes(4) + c + zlib.crc32(c).to_bytes(4) for c in chunks]
    (tmp_path / "deep.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))
    np.testing.assert_allclose(load_image(tmp_path / "deep.png"), colours / 65535, atol=1e-7)


def test_a_transparent_grey_of_sixteen_bits_is_white(tmp_path):
    Image.fromarray(DEEP).save(tmp_path / "scan.png", transparency=100)
    np.testing.assert_allclose(load_image(tmp_path / "scan.png")[0, 0, :3], [0, 1, 200 / 65535])


@pytest.mark.parametrize("ink, expected", [("white", [1, 0]), ("black", [0, 1])])
def test_a_drawing_on_a_transparent_ground_can_be_seen(tmp_path, ink, expected):
    drawing = Image.new("RGBA", (2, 1))
    drawing.paste(ink, (0, 0, 1, 1))
    drawing.save(tmp_path / "digit.png")
    assert load_image(tmp_path / "digit.png")[0, 0].tolist() == expected


@pytest.mark.filterwarnings("error")
def test_the_largest_photos_of_a_phone_open_and_larger_claims_do_not(tmp_path):
    Image.new("L", (16320, 12240), 51).save(path := tmp_path / "200 megapixels.jpg")
    np.testing.assert_allclose(load_image(path, 224), np.full((3, 224, 224), 0.2), atol=0.01)
    path.write_bytes(path.read_bytes().replace(struct.pack(">HH", 12240, 16320), b"\xf0" * 4, 1))
    with pytest.raises(ValueError, match="too many pixels"):
        load_image(path, 224)


def adobe_rgb():
    """Build an ICC profile from Adobe RGB's primaries and its gamma of 563 / 256."""

    def xyz(*values):
        return b"XYZ \0\0\0\0" + struct.pack(">3i", *(round(v * 65536) for v in values))

    white = xyz(0.9642, 1, 0.8249)
    tags = {
        b"wtpt": white,
        b"rXYZ": xyz(0.60974, 0.31111, 0.01947),
        b"gXYZ": xyz(0.20528, 0.62567, 0.06087),
        b"bXYZ": xyz(0.14919, 0.06322, 0.74457),
    } | dict.fromkeys([b"rTRC", b"gTRC", b"bTRC"], struct.pack(">4s4xIH6x", b"curv", 1, 563))
    table = b"".join(struct.pack(">4sII", tag, 216 + 20 * n, 20) for n, tag in enumerate(tags))
    header = struct.pack(">I4xI12s12x4s28x", 356, 0x02100000, b"mntrRGB XYZ ", b"acsp") + white[8:]
    return header.ljust(128, b"\0") + (7).to_bytes(4) + table + b"".join(tags.values())


@pytest.mark.parametrize("name, mode", [("a.jpg", "RGB"), ("a.png", "RGBA"), ("a.png", "P")])
@pytest.mark.parametrize(
    "profile, colour",
    [(adobe_rgb(), (227, 100, 42)), (b"broken", (200, 100, 50))],
    ids=["Adobe RGB", "broken"],
)
def test_colours_follow_their_profile(tmp_path, name, mode, profile, colour):
    Image.new(mode, (8, 8), (200, 100, 50)).save(tmp_path / name, icc_profile=profile)
    np.testing.assert_allclose(255 * load_image(tmp_path / name)[:, 0, 0], colour, atol=2)


def class_folders(root, **counts):
    for name, count in counts.items():
        (root / name).mkdir(parents=True)
        for n in range(count):
            Image.new("L", (2, 2)).save(root / name / f"{n}.png")
    return root


def test_a_class_without_pictures_moves_no_other_label(tmp_path):
    _, labels, classes = image_folder(class_folders(tmp_path / "train", ant=1, bee=0, cat=2))
    assert (labels.tolist(), classes) == ([0, 2, 2], ["ant", "bee", "cat"])
    test = class_folders(tmp_path / "test", cat=1)
    assert image_folder(test, classes=classes)[1].tolist() == [2]
    with pytest.raises(ValueError, match=r"\['cat'\], which are not among"):
        image_folder(test, classes=["ant"])
    with pytest.raises(ValueError, match="parts of a data set, not classes"):
        image_folder(tmp_path)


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
    Image.new("I", (4, 4), 200).save(tmp_path / "scan.tif")
    with pytest.raises(ValueError, match="no fixed white"):
        load_images(tmp_path, 4)
    (tmp_path / "IMG_1.HEIC").write_bytes(b"\0\0\0\x18ftypheic")
    with pytest.raises(ValueError, match=r"IMG_1\.HEIC.*Save it as JPEG"):
        load_images(tmp_path, 4)
