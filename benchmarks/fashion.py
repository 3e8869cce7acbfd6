"""The capstone's recipe on the whole of Fashion-MNIST, in minigrad and in PyTorch.

This is the long benchmark, and takes minutes: `python -m benchmarks.fashion [FOLDER]`.
"""

from __future__ import annotations

import argparse
import math
import multiprocessing
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import minigrad as mg
from benchmarks.reporting import print_table
from minigrad.data.datasets import DataSet
from minigrad.graph import Array
from minigrad.models import recipe

# A trainer learns from the training set, and returns its seconds and its scores for the test set.
Trainer = Callable[[mg.nn.Module, DataSet, int], tuple[float, Array]]

# The arguments that each kind of layer is rebuilt from. Both libraries give them the same names.
SETTINGS = {
    "BatchNorm1d": ["num_features"],
    "BatchNorm2d": ["num_features"],
    "Conv2d": ["in_channels", "out_channels", "kernel_size", "stride", "padding"],
    "Dropout": ["p"],
    "Flatten": [],
    "Linear": ["in_features", "out_features"],
    "MaxPool2d": ["kernel_size", "stride"],
    "ReLU": [],
}


def with_minigrad(model: mg.nn.Module, data: DataSet, epochs: int) -> tuple[float, Array]:
    """Follow the recipe as the capstone does."""
    train, (test_images, _) = data
    start = time.perf_counter()
    recipe.train(model, *train, epochs, progress=False)
    return time.perf_counter() - start, mg.predict(model, test_images)


def with_pytorch(model: mg.nn.Module, data: DataSet, epochs: int) -> tuple[float, Array]:
    """Follow the same recipe in PyTorch, from the same starting weights."""
    import torch

    torch.manual_seed(0)
    (images, labels), (test_images, _) = data
    twin = pytorch_twin(model).to(memory_format=torch.channels_last)  # its faster layout on a CPU
    optimizer = torch.optim.AdamW(twin.parameters(), weight_decay=recipe.WEIGHT_DECAY)
    steps = epochs * math.ceil(len(images) / recipe.BATCH_SIZE)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, recipe.PEAK_RATE, total_steps=steps, cycle_momentum=False
    )
    loss = torch.nn.CrossEntropyLoss(label_smoothing=recipe.SMOOTHING)
    start = time.perf_counter()
    for _ in range(epochs):
        for x, y in mg.data.batches(images, labels, recipe.BATCH_SIZE, join_single=True):
            optimizer.zero_grad()
            loss(twin(torch.from_numpy(x)), torch.from_numpy(y)).backward()
            optimizer.step()
            schedule.step()
    seconds = time.perf_counter() - start
    twin.eval()
    with torch.no_grad():
        scores = [twin(batch) for batch in torch.from_numpy(test_images).split(256)]
    return seconds, torch.cat(scores).numpy()


def pytorch_twin(model: Any) -> Any:
    """Rebuild the recipe's `Sequential` in PyTorch, layer by layer, with its weights."""
    import torch

    def rebuild(layer: Any) -> Any:
        kind = type(layer).__name__
        settings = {name: getattr(layer, name) for name in SETTINGS[kind]}
        if kind in ("Conv2d", "Linear"):
            settings["bias"] = layer.bias is not None
        return getattr(torch.nn, kind)(**settings)

    twin = torch.nn.Sequential(*map(rebuild, model))
    twin.load_state_dict({key: torch.tensor(array) for key, array in model.state_dict().items()})
    return twin


def measure(trainer: Trainer, folder: str | None, epochs: int, limit: int | None) -> list[object]:
    """Train a new network, and return its test accuracy and the seconds that training took."""
    train, test = ((x[:limit], y[:limit]) for x, y in mg.data.fashion_mnist(folder))
    mg.manual_seed(0)
    seconds, scores = trainer(recipe.network(1, 28, 10), (train, test), epochs)
    return [f"{len(train[0]):,}", epochs, f"{mg.accuracy(scores, test[1]):.2%}", seconds]


def in_own_process(function: Callable[..., list[object]], *args: object) -> list[object]:
    """Call a function in a new interpreter, so that no library's threads get in another's way."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def main(arguments: Sequence[str] = ()) -> None:
    """Print the accuracy and the training time of each library."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", help="holds the IDX files (default: download them)")
    parser.add_argument("--epochs", type=int, default=recipe.EPOCHS)
    parser.add_argument("--limit", type=int, help="use only this many images, for a quick trial")
    options = parser.parse_args(arguments)
    settings = (options.folder, options.epochs, options.limit)
    trainers = {"minigrad": with_minigrad, "PyTorch": with_pytorch}
    print_table(
        "The capstone's recipe on Fashion-MNIST",
        ["Library", "Training images", "Epochs", "Test accuracy", "Training (s)"],
        ([name, *in_own_process(measure, run, *settings)] for name, run in trainers.items()),
    )


if __name__ == "__main__":
    main(sys.argv[1:])
