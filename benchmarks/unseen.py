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

    stem = [nn.Conv2d(3, 16, 3, padding=1), nn.BatchNorm2d(16), nn.ReLU(), nn.MaxPool2d(2)]
    head = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(16, 10)]
    return nn.Sequential(*stem, Block(16), Block(16), *head)


def strided(nn: Any) -> Any:
    return nn.Sequential(
        nn.Conv2d(3, 24, 5, 2, 2), nn.ReLU(), nn.Conv2d(24, 48, 3, 2, 1), nn.ReLU(),
        nn.Conv2d(48, 48, 3, 2, 1), nn.ReLU(), nn.Flatten(), nn.Linear(768, 10),
    )  # fmt: skip


def odd_sizes(nn: Any) -> Any:
    return nn.Sequential(
        nn.Conv2d(2, 7, (3, 5), padding=(1, 0)), nn.Tanh(), nn.MaxPool2d(3, 2),
        nn.Conv2d(7, 13, (4, 2)), nn.ReLU(), nn.AvgPool2d(2), nn.Flatten(), nn.Linear(390, 10),
    )  # fmt: skip


def with_dropout(nn: Any) -> Any:
    return nn.Sequential(
        nn.Linear(784, 256), nn.ReLU(), nn.Dropout(0.2),
        nn.Linear(256, 256), nn.ReLU(), nn.Dropout(0.2), nn.Linear(256, 10),
    )  # fmt: skip


def attention(nn: Any) -> Any:
    class Attend(nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.norm, self.mix, self.out = nn.LayerNorm(64), nn.Linear(64, 192), nn.Linear(64, 64)

        def forward(self, x: Any) -> Any:
            mixed = self.mix(self.norm(x))
            if nn is not mg.nn:  # PyTorch gets its own fused kernel
                q, k, v = mixed.reshape(-1, 32, 3, 4, 16).permute(2, 0, 3, 1, 4)
                heads = nn.functional.scaled_dot_product_attention(q, k, v)
                return x + self.out(heads.transpose(1, 2).reshape(-1, 32, 64))
            parts = mg.reshape(mixed, (-1, 32, 3, 4, 16))
            q, k, v = (mg.transpose(parts[:, :, n], (0, 2, 1, 3)) for n in range(3))
            heads = mg.softmax(mg.matmul(q, k, transpose_b=True) / 4) @ v
            return x + self.out(mg.reshape(mg.transpose(heads, (0, 2, 1, 3)), (-1, 32, 64)))

    return nn.Sequential(Attend(), Attend(), nn.Flatten(), nn.Linear(2048, 10))


UNSEEN = {
    "residual": Workload((64, 3, 32, 32), residual),
    "strided": Workload((64, 3, 32, 32), strided),
    "odd sizes": Workload((37, 2, 27, 31), odd_sizes),
    "dropout, Adam": Workload((128, 784), with_dropout, adam=True),
    "attention": Workload((32, 32, 64), attention, adam=True),
    "cnn, batch of 1": COURSE_SIZED["cnn"]._replace(shape=(1, 1, 28, 28)),
    "cnn, batch of 512": COURSE_SIZED["cnn"]._replace(shape=(512, 1, 28, 28)),
}
