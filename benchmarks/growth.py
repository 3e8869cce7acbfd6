"""Each function and widget on a job of the usual size, and on one ten times that size."""

from __future__ import annotations

import gzip
import itertools
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import minigrad as mg
from benchmarks.folding import Residual
from benchmarks.overheads import chain
from benchmarks.reporting import median_seconds, peak_megabytes, print_table
from minigrad import nn
from minigrad.show import explorer
from minigrad.show.output import png_of
from minigrad.show.widgets.convolution import ConvolutionWindow
from minigrad.show.widgets.digit_pad import DigitPad
from minigrad.show.widgets.playground import Playground
from minigrad.show.widgets.stepper import Stepper

Jobs = Iterator[tuple[str, Callable[[], object]]]


def graphs(scale: int, folder: Path) -> Jobs:
    outputs, feeds = chain(2000 * scale)
    plan = mg.prepare(outputs, feeds)
    yield "build and differentiate 2,000 nodes", lambda: chain(2000 * scale)
    yield "`program` of them", lambda: mg.program(outputs)
    yield "`Executor` on them", lambda: mg.Executor(outputs).run(feeds)
    yield "their plan", lambda: plan.run(feeds)
    yield "`jvp` of them", lambda: mg.jvp(outputs[1], list(feeds), list(feeds.values()))
    small, small_feeds = chain(40 * scale)
    yield "`draw` 40 nodes", lambda: mg.draw(small, small_feeds).svg
    yield "`gradcheck` 40 nodes", lambda: mg.gradcheck(small[1], small_feeds)
    x = mg.Variable("x", (10 * scale,))
    yield "`jacobian` for 10 inputs", lambda: mg.jacobian(mg.tanh(x) * mg.sum(x), x)
    blocks, row = nn.Sequential(*(Residual(4) for _ in range(20 * scale))), np.ones((1, 4))
    yield "`draw` a model of 20 blocks", lambda: mg.draw(blocks, row).svg
    yield "`to_source` of it", lambda: mg.to_source(blocks, row)


def training(scale: int, folder: Path) -> Jobs:
    (images, labels), _ = mg.data.digits()
    model, x, y = mg.models.lenet(), images[: 1000 * scale], labels[: 1000 * scale]
    step = mg.TrainStep(model, mg.cross_entropy, mg.optim.Adam(model.parameters()))
    yield "a step of LeNet on 64 digits", lambda: step(x[: 64 * scale], y[: 64 * scale])
    yield "`fit` on 1,000 digits", lambda: mg.fit(model, x, y, progress=False)
    yield "`evaluate` on them", lambda: mg.evaluate(model, x, y)
    yield "`review` them", lambda: mg.review(model, x, y)
    yield "`model(array)` on them", lambda: model(x)
    yield "`augment` them", lambda: mg.data.augment(x, mirror=True)


def files(scale: int, folder: Path) -> Jobs:
    model = nn.Linear(1000 * scale, 1000)
    yield "`save` a million weights", lambda: mg.save(folder / "model", model)
    yield "`load` them", lambda: mg.load(folder / "model", model)
    digits = (255 * mg.data.digits()[0][0][:6000, 0]).astype(np.uint8)
    header = np.array([0x803, 6000 * scale, 28, 28], ">u4").tobytes()
    (folder / "idx").write_bytes(gzip.compress(header + digits.tobytes() * scale, 1))
    yield "`read_idx` of 6,000 digits", lambda: mg.data.read_idx(folder / "idx")
    cat = Image.fromarray((255 * mg.data.photo("cat")).astype(np.uint8).transpose(1, 2, 0))
    cat.resize([round(side * scale**0.5) for side in (1260, 950)]).save(folder / "large.jpg")
    yield "`load_image` of 1.2 megapixels", lambda: mg.data.load_image(folder / "large.jpg", 224)
    for number in range(100 * scale):
        (place := folder / "photos" / str(number % 2)).mkdir(parents=True, exist_ok=True)
        cat.save(place / f"{number}.jpg")
    yield "`image_folder` of 100 photos", lambda: mg.data.image_folder(folder / "photos")


def looking(scale: int, folder: Path) -> Jobs:
    maps = np.random.default_rng(0).normal(size=(3, 8 * scale, 24, 24))
    yield "`Show` 3 × 8 maps", lambda: png_of(mg.Show(channels=80).figure(maps))
    model, images = mg.models.lenet(), mg.data.digits()[0][0][: 200 * scale]
    yield "`top_images` of 200", lambda: explorer.top_images(model, images, "3", 0)
    wide = nn.Sequential(
        nn.Conv2d(1, 16 * scale, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(None, 10)
    )
    wide(images[:1])
    for name in ["saliency", "grad_cam", "occlusion"]:
        method = getattr(explorer, name)
        yield f"`{name}` with 16 channels", lambda method=method: method(wide, images[0])
    yield "open the explorer on them", lambda: mg.explore(wide, images[:8]).close()
    widget = mg.explore(wide, images[:8])
    samples: Any = itertools.cycle(range(8))
    yield "choose another sample in it", lambda: widget.change(sample=next(samples))
    pad, ink = DigitPad(wide), images[0, 0].repeat(8, 0).repeat(8, 1)
    yield "a stroke on the digit pad", lambda: pad.on_draw(ink)


def lesson_widgets(scale: int, folder: Path) -> Jobs:
    x = y = mg.Variable("x")
    for _ in range(2 * scale):
        y = mg.sin(y) * x
    yield "open a stepper on 4 ops", lambda: Stepper(y, {x: 1.0}).close()
    stepper, moves = Stepper(y, {x: 1.0}), itertools.cycle([1, -1])
    yield "a step in it", lambda: stepper.move(next(moves))
    playground = Playground(layers=2, width=16 if scale == 1 else 64)
    yield "a tick of the playground, 16 wide and 64", playground.advance
    window = ConvolutionWindow(np.eye(int(4 * scale**0.5)))
    yield "redraw the sliding window on 16 pixels", window.refresh


def measure(scale: int) -> dict[str, tuple[float, float]]:
    """Return each job's milliseconds and megabytes, once it has run before."""
    with tempfile.TemporaryDirectory() as folder:
        return {
            what: (1000 * median_seconds(run, 0.3), peak_megabytes(run))
            for jobs in (graphs, training, files, looking, lesson_widgets)
            for what, run in jobs(scale, Path(folder))
        }


def main() -> None:
    usual, large = measure(1), measure(10)
    rows = [
        (what, ms, large[what][0], large[what][0] / ms, large[what][1] / megabytes)
        for what, (ms, megabytes) in usual.items()
    ]
    header = ["job", "ms", "at ten times the size", "ratio", "ratio of new memory"]
    print_table("Functions and widgets", header, rows)
