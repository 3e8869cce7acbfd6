"""Models that the planner was not tuned on, to show whether its passes are general."""

from __future__ import annotations

from typing import Any

import minigrad as mg
from benchmarks.models import COURSE_SIZED, Workload


def residual(nn: Any) -> Any:
    class Block(nn.Module):
        def __init__(self, width: int) -> None:
            super().__init__()
            layers = [nn.Conv2d(width, width, 3, padding=1, bias=False), nn.BatchNorm2d(width)]
            again = [nn.Conv2d(width, width, 3, padding=1, bias=False), nn.BatchNorm2d(width)]
            self.body, self.relu = nn.Sequential(*layers, nn.ReLU(), *again), nn.ReLU()

        def forward(self, x: Any) -> Any:
            return self.relu(x + self.body(x))

    stem = [nn.Conv2d(1, 20, 3, padding=1), nn.BatchNorm2d(20), nn.ReLU(), nn.MaxPool2d(2)]
    wider = [nn.Conv2d(20, 40, 1), nn.MaxPool2d(2)]
    head = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(40, 10)]
    return nn.Sequential(*stem, Block(20), *wider, Block(40), *head)


def strided(nn: Any) -> Any:
    return nn.Sequential(
        nn.Conv2d(3, 18, 5, 2, 2), nn.ReLU(), nn.Conv2d(18, 36, 3, 2, 1), nn.ReLU(),
        nn.Conv2d(36, 60, 3, 2, 1), nn.ReLU(), nn.Flatten(), nn.Linear(1500, 10),
    )  # fmt: skip


def odd_sizes(nn: Any) -> Any:
    return nn.Sequential(
        nn.Conv2d(2, 9, (3, 7), padding=(1, 2)), nn.ReLU(), nn.MaxPool2d(3, 2),
        nn.Conv2d(9, 19, (4, 3)), nn.Tanh(), nn.AvgPool2d(2), nn.Flatten(), nn.Linear(665, 10),
    )  # fmt: skip


def with_dropout(nn: Any) -> Any:
    return nn.Sequential(
        nn.Linear(400, 360), nn.ReLU(), nn.Dropout(0.2),
        nn.Linear(360, 200), nn.ReLU(), nn.Dropout(0.4), nn.Linear(200, 10),
    )  # fmt: skip


def attention(nn: Any) -> Any:
    class Attend(nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.norm, self.mix, self.out = nn.LayerNorm(80), nn.Linear(80, 240), nn.Linear(80, 80)

        def forward(self, x: Any) -> Any:
            mixed = self.mix(self.norm(x))
            if nn is not mg.nn:  # PyTorch gets its own fused kernel
                q, k, v = mixed.reshape(-1, 36, 3, 5, 16).permute(2, 0, 3, 1, 4)
                heads = nn.functional.scaled_dot_product_attention(q, k, v)
                return x + self.out(heads.transpose(1, 2).reshape(-1, 36, 80))
            parts = mg.reshape(mixed, (-1, 36, 3, 5, 16))
            q, k, v = (mg.transpose(parts[:, :, n], (0, 2, 1, 3)) for n in range(3))
            heads = mg.softmax(mg.matmul(q, k, transpose_b=True) / 4) @ v
            return x + self.out(mg.reshape(mg.transpose(heads, (0, 2, 1, 3)), (-1, 36, 80)))

    return nn.Sequential(Attend(), Attend(), nn.Flatten(), nn.Linear(2880, 10))


UNSEEN = {
    "residual": Workload((56, 1, 32, 32), residual),
    "strided": Workload((72, 3, 36, 36), strided),
    "odd sizes": Workload((59, 2, 27, 37), odd_sizes),
    "dropout, Adam": Workload((112, 400), with_dropout, adam=True),
    "attention": Workload((28, 36, 80), attention, adam=True),
    "vgg, batch of 1": COURSE_SIZED["vgg"]._replace(shape=(1, 3, 32, 32)),
    "vgg, batch of 512": COURSE_SIZED["vgg"]._replace(shape=(512, 3, 32, 32)),
}
