"""Training loops and checkpoints."""

import pickle

from .autograd import no_grad
from .nn.functional import cross_entropy


def train_epoch(model, loader, optimizer):
    model.train()
    total, count = 0.0, 0
    for x, y in loader:
        loss = cross_entropy(model(x), y)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        total += loss.item() * len(y)
        count += len(y)
    return total / count


def evaluate(model, loader):
    model.eval()
    right, count = 0, 0
    with no_grad():
        for x, y in loader:
            right += int((model(x).argmax(1).numpy() == y.numpy()).sum())
            count += len(y)
    return right / count


def save(state, path):
    with open(path, "wb") as file:
        pickle.dump(state, file)


def load(path):
    """Load a checkpoint. It is a pickle, so load only files that you trust."""
    with open(path, "rb") as file:
        return pickle.load(file)
