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

    stem = [nn.Conv2d(3, 32, 3, padding=1), nn.BatchNorm2d(32), nn.ReLU(), nn.MaxPool2d(2)]
    head = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(32, 10)]
    return nn.Sequential(*stem, Block(32), Block(32), *head)


def strided(nn: Any) -> Any:
    return nn.Sequential(
        nn.Conv2d(1, 20, 4, 2, 1), nn.ReLU(), nn.Conv2d(20, 40, 4, 2, 1), nn.ReLU(),
        nn.Conv2d(40, 80, 3, 2, 1), nn.ReLU(), nn.Flatten(), nn.Linear(2000, 10),
    )  # fmt: skip


def odd_sizes(nn: Any) -> Any:
    return nn.Sequential(
        nn.Conv2d(3, 11, (5, 3), padding=(0, 1)), nn.Tanh(), nn.MaxPool2d(3, 2),
        nn.Conv2d(11, 17, (2, 5)), nn.ReLU(), nn.AvgPool2d(2), nn.Flatten(), nn.Linear(408, 10),
    )  # fmt: skip


def with_dropout(nn: Any) -> Any:
    return nn.Sequential(
        nn.Linear(576, 320), nn.ReLU(), nn.Dropout(0.3),
        nn.Linear(320, 160), nn.Tanh(), nn.Dropout(0.1), nn.Linear(160, 10),
    )  # fmt: skip


def attention(nn: Any) -> Any:
    class Attend(nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.norm, self.mix, self.out = nn.LayerNorm(64), nn.Linear(64, 192), nn.Linear(64, 64)

        def forward(self, x: Any) -> Any:
            mixed = self.mix(self.norm(x))
            if nn is not mg.nn:  # PyTorch gets its own fused kernel
                q, k, v = mixed.reshape(-1, 24, 3, 4, 16).permute(2, 0, 3, 1, 4)
                heads = nn.functional.scaled_dot_product_attention(q, k, v)
                return x + self.out(heads.transpose(1, 2).reshape(-1, 24, 64))
            parts = mg.reshape(mixed, (-1, 24, 3, 4, 16))
            q, k, v = (mg.transpose(parts[:, :, n], (0, 2, 1, 3)) for n in range(3))
            heads = mg.softmax(mg.matmul(q, k, transpose_b=True) / 4) @ v
            return x + self.out(mg.reshape(mg.transpose(heads, (0, 2, 1, 3)), (-1, 24, 64)))

    return nn.Sequential(Attend(), Attend(), Attend(), nn.Flatten(), nn.Linear(1536, 10))


UNSEEN = {
    "residual": Workload((48, 3, 28, 28), residual),
    "strided": Workload((48, 1, 40, 40), strided),
    "odd sizes": Workload((43, 3, 33, 25), odd_sizes),
    "dropout, Adam": Workload((80, 576), with_dropout, adam=True),
    "attention": Workload((40, 24, 64), attention, adam=True),
    "lenet, batch of 1": COURSE_SIZED["lenet"]._replace(shape=(1, 1, 28, 28)),
    "lenet, batch of 512": COURSE_SIZED["lenet"]._replace(shape=(512, 1, 28, 28)),
}
