"""ResNet-18 on one photo, beside PyTorch. The weights are random, so nothing is downloaded."""

from __future__ import annotations

import json
import sys
from statistics import median
from typing import Any

import numpy as np

import minigrad as mg
from benchmarks.reporting import in_own_process, median_seconds, print_table


def measure(library: str) -> dict[str, Any]:
    mg.manual_seed(0)
    model, image = mg.models.resnet18().eval(), mg.data.photo("cat", 224)[None]
    if library == "PyTorch":
        import torch

        from benchmarks.torch_resnet import resnet18

        weights = {name: torch.tensor(array) for name, array in model.state_dict().items()}
        model, image = resnet18().eval(), torch.tensor(image)
        model.load_state_dict(weights)
        model = torch.inference_mode()(model)
    return {"scores": model(image).tolist(), "seconds": median_seconds(lambda: model(image), 2)}


def main() -> None:
    rounds = [
        [in_own_process(__name__, name) for name in ("minigrad", "PyTorch")] for _ in range(3)
    ]
    np.testing.assert_allclose(*(result["scores"] for result in rounds[0]), atol=1e-3)
    ours, theirs = (1000 * median(r["seconds"] for r in side) for side in zip(*rounds, strict=True))
    print_table(
        "ResNet-18 on one image",
        ["minigrad, ms", "PyTorch, ms", "speed"],
        [(ours, theirs, theirs / ours)],
    )


if __name__ == "__main__":
    print(json.dumps(measure(sys.argv[1])))
