"""ResNet-18: its weights, its preprocessing, and what it says when it can't get them."""

import json
import os
import socket
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import minigrad as mg
from minigrad.models import imagenet, imagenet_crop, resnet18

CATCH_THE_ERROR = """
import minigrad as mg
try:
    mg.models.resnet18(pretrained=True)
except ConnectionError as error:
    print(error)
"""


def logits_in_pytorch(model, images):
    import torch

    from benchmarks import torch_resnet

    twin = torch_resnet.resnet18().train(model.training)
    twin.load_state_dict({key: torch.tensor(array) for key, array in model.state_dict().items()})
    with torch.no_grad():
        return twin(torch.tensor(images)).numpy()


def complaint(cache, **variables):
    """Ask for the weights with an empty cache, in a new process, and return the error's text."""
    environment = {key: value for key, value in os.environ.items() if not key.startswith("HF_")}
    return subprocess.run(
        [sys.executable, "-c", CATCH_THE_ERROR],
        env=environment | {"HF_HOME": str(cache), "HF_HUB_CACHE": str(cache)} | variables,
        capture_output=True,
        encoding="utf-8",
        timeout=60,
        check=True,
    )


def test_it_has_the_published_size_and_takes_images_of_any_shape():
    model = resnet18()
    assert sum(parameter.data.size for parameter in model.parameters()) == 11_689_512
    assert model.training and model.classes is None
    scores = model(np.random.default_rng(0).random((2, 3, 33, 47)))
    assert (scores.shape, scores.dtype) == ((2, 1000), np.float32)


@pytest.mark.peer
def test_in_training_it_matches_pytorch():
    model, images = resnet18(), np.random.default_rng(0).random((4, 3, 64, 48), np.float32)
    np.testing.assert_allclose(model(images), logits_in_pytorch(model, images), rtol=0, atol=1e-3)


@pytest.mark.peer
@pytest.mark.slow
def test_pretrained_logits_match_pytorch():
    model = resnet18(pretrained=True)
    assert not any(module.training for module in model.modules())
    assert model.state_dict().keys() == imagenet.resnet18_weights().keys()
    images = np.random.default_rng(0).random((2, 3, 224, 224), np.float32)
    np.testing.assert_allclose(model(images), logits_in_pytorch(model, images), rtol=0, atol=1e-3)


@pytest.mark.slow
def test_the_preprocessing_is_the_one_published_with_the_weights():
    path = imagenet.model_file("timm/resnet18.a1_in1k", "config.json")
    published = json.loads(path.read_text(encoding="utf-8"))["pretrained_cfg"]
    assert [published[key] for key in ("mean", "std", "crop_pct", "interpolation")] == [
        list(imagenet.MEAN), list(imagenet.DEVIATION), imagenet.CROP_FRACTION, "bicubic"
    ]  # fmt: skip


@pytest.mark.slow
def test_it_names_the_cat():
    model = resnet18(pretrained=True)
    scores = model(imagenet_crop(mg.data.photo("cat"))[None])
    assert len(model.classes) == 1000
    assert model.classes[scores.argmax()] in {"tabby", "tiger cat", "Egyptian cat"}


def test_offline_it_says_what_it_needs(tmp_path):
    said = complaint(tmp_path, HF_HUB_OFFLINE="1").stdout
    assert "timm/resnet18.a1_in1k" in said and "network connection" in said


def test_a_hub_that_cannot_be_reached_is_not_tried_again_and_again(tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        result = complaint(tmp_path, HF_ENDPOINT=address, no_proxy="127.0.0.1")
    assert "network connection" in result.stdout
    assert "Retrying" not in result.stderr


@pytest.mark.parametrize(
    ("shape", "top", "left"), [((235, 235), 6, 6), ((235, 400), 6, 88), ((300, 235), 38, 6)]
)
def test_the_crop_is_the_middle_of_an_array_or_a_file(tmp_path, shape, top, left):
    pixels = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    Image.fromarray(pixels).save(tmp_path / "photo.png")
    image = pixels.transpose(2, 0, 1) / np.float32(255)
    for photo in (image, tmp_path / "photo.png"):
        assert np.array_equal(imagenet_crop(photo), image[:, top : top + 224, left : left + 224])


def test_the_crop_keeps_proportions():
    image = np.zeros((3, 470, 940))
    image[:, 135:335, 370:570] = 1
    bright = imagenet_crop(image)[0] > 0.5
    assert [bright.any(axis).sum() for axis in (0, 1)] == pytest.approx([100, 100], abs=1)


@pytest.mark.parametrize(
    ("photo", "advice"), [(np.zeros((9, 9, 3)), "shape"), (np.full((3, 9, 9), 255), "divide")]
)
def test_the_crop_explains_a_photo_in_the_wrong_form(photo, advice):
    with pytest.raises(ValueError, match=advice):
        imagenet_crop(photo)
