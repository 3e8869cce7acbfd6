"""The record of a training run, and its curves."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np


@dataclass(repr=False)
class History:
    """The loss of every batch, and for each epoch the mean loss and the validation measures."""

    batch_loss: list[float] = field(default_factory=list)
    loss: list[float] = field(default_factory=list)
    validation_loss: list[float] = field(default_factory=list)
    validation_accuracy: list[float] = field(default_factory=list)

    def summary(self) -> str:
        """Describe the latest epoch in one line."""
        parts = [f"loss {value:.4f}" for value in self.loss[-1:]]
        parts += [f"validation loss {value:.4f}" for value in self.validation_loss[-1:]]
        parts += [f"validation accuracy {value:.1%}" for value in self.validation_accuracy[-1:]]
        return ", ".join(parts)

    def __repr__(self) -> str:
        return f"<History of {len(self.loss)} epochs: {self.summary()}>"

    def plot(self) -> None:
        """Draw the loss, and the validation accuracy if there is one, against the epoch."""
        import matplotlib.pyplot as plt

        panels = 2 if self.validation_accuracy else 1
        _, axes = plt.subplots(
            1, panels, figsize=(4.5 * panels, 3), layout="constrained", squeeze=False
        )
        epochs = np.arange(1, len(self.loss) + 1)
        moments = np.linspace(0, len(self.loss), len(self.batch_loss) + 1)[1:]
        loss = axes[0, 0]
        loss.plot(
            moments, self.batch_loss, color="C0", alpha=0.35, lw=0.8, label="training, each batch"
        )
        loss.plot(
            epochs - 0.5, self.loss, "o-", color="C0", ms=4, label="training, mean of the epoch"
        )
        if self.validation_loss:
            loss.plot(epochs, self.validation_loss, "s-", color="C1", ms=4, label="validation")
        loss.set(xlabel="epoch", ylabel="loss")
        loss.legend(frameon=False)
        if self.validation_accuracy:
            axes[0, 1].plot(
                epochs, 100 * np.array(self.validation_accuracy), "s-", color="C1", ms=4
            )
            axes[0, 1].set(xlabel="epoch", ylabel="validation accuracy (%)")
        for panel in axes.flat:
            panel.xaxis.get_major_locator().set_params(integer=True)
