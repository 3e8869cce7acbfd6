"""Make the README's pictures. Run `pytest --all scripts/readme_pictures.py`.

It runs under pytest to borrow the browser tests' JupyterLab, and needs timm's ResNet-50.
"""

import io
from pathlib import Path
from typing import Any

from PIL import Image

import minigrad as mg
from minigrad.show.output import png_of
from tests.browser.conftest import chromium, lab, lab_server  # noqa: F401

FOLDER = Path(__file__).parents[1] / "docs" / "pictures"
CELL = """import timm, minigrad as mg
model = timm.create_model("resnet50.a1_in1k", pretrained=True)
mg.explore(model, cat)"""
SETUP = """import numpy as np, minigrad as mg
from minigrad.models import imagenet
mean, std = np.reshape([imagenet.MEAN, imagenet.DEVIATION], (2, 3, 1, 1))
cat = (mg.data.photo("cat", 224) - mean) / std"""


def save_small(png: bytes, name: str) -> None:
    picture = Image.open(io.BytesIO(png)).convert("RGB")
    picture.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=2).save(FOLDER / name, optimize=True)


def test_picture_of_the_explorer(lab: Any) -> None:  # noqa: F811
    notebook = lab(SETUP, CELL)
    notebook.page.set_viewport_size({"width": 1240, "height": 1100})
    canvas = notebook.output().locator(".minigrad-canvas")
    canvas.wait_for()
    notebook.page.locator(".minigrad-still").wait_for(state="hidden")
    save_small(notebook.page.locator(".jp-CodeCell").nth(1).screenshot(), "explorer.png")


def test_picture_of_show() -> None:
    (images, labels), _ = mg.data.digits()
    mg.manual_seed(0)
    model = mg.models.lenet()
    mg.fit(model, images, labels, progress=False)
    figure = mg.Show("LeNet's first convolution").figure(model[0](images[:3]))
    save_small(png_of(figure), "show.png")
