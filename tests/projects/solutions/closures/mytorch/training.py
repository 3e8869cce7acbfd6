"""The two loops that PyTorch leaves to its users."""

from .autograd import no_grad
from .nn.functional import cross_entropy


def train_epoch(model, loader, optimizer):
    """Take one step for each batch. Return the mean loss for an example."""
    model.train()
    total, count = 0.0, 0
    for inputs, labels in loader:
        loss = cross_entropy(model(inputs), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        total += loss.item() * len(labels)
        count += len(labels)
    return total / count


def evaluate(model, loader):
    """Return the fraction of the examples whose label gets the highest score."""
    model.eval()
    right, count = 0, 0
    with no_grad():
        for inputs, labels in loader:
            right += int((model(inputs).argmax(1).data == labels.data).sum())
            count += len(labels)
    return right / count
