import numpy as np
import pytest
from numpy.testing import assert_allclose

import minigrad as mg
from minigrad import nn

pytestmark = pytest.mark.peer


def random_layers(rng):
    """Yield a layer's name, its arguments and an input's shape."""
    n, c, f, h, w = rng.integers([2, 1, 1, 6, 6], [5, 4, 5, 10, 10]).tolist()
    kernel, stride, dilation = (tuple(rng.integers(1, top, 2).tolist()) for top in (4, 3, 3))
    flag, images, half = bool(rng.integers(2)), (n, c, h, w), (kernel[0] // 2, kernel[1] // 2)
    yield "Linear", (w, f, flag), images[: rng.integers(4)] + (w,)
    yield "Conv2d", (c, f, kernel, stride, int(rng.integers(4)), dilation, 1, flag), images
    yield "Conv2d", (c, 2 * c, 3, 1, "same", dilation, c), images
    yield "MaxPool2d", (kernel, stride, half, dilation), images
    yield "AvgPool2d", (kernel, stride, half), images
    yield "AdaptiveAvgPool2d", ((f, c + 5),), images
    yield "Flatten", (int(flag), 2), images
    yield "Softmax", (int(rng.integers(-4, 4)),), images
    yield from ((name, (), images) for name in ["ReLU", "Tanh", "Sigmoid", "Identity"])
    yield "LogSoftmax", (int(rng.integers(-4, 4)),), images
    yield "LeakyReLU", (0.2,), images
    yield "Dropout2d", (0.0,), images
    yield "Dropout", (0.0,), images
    yield "BatchNorm1d", (c, 1e-3, None if flag else 0.3), images[: 2 + flag]
    yield "BatchNorm2d", (c,), images
    yield "BatchNorm2d", (c, 1e-5, 0.1, flag, not flag), images
    yield "LayerNorm", (images[2 + flag :], 1e-4, flag), images
    yield from ((name, (), images) for name in ["ReLU6", "Hardsigmoid", "Hardswish"])
    yield "GroupNorm", (c, c * f, 1e-3, flag), (n, c * f, h, w)[: rng.integers(2, 5)]
    yield "AvgPool2d", (kernel, stride, half, True, flag), images
    yield "ConvTranspose2d", (c, f, kernel, stride, half, (stride[0] - 1, 0), 1, flag), images
    yield "Upsample", (None, 2, "bilinear", flag), images
    yield "Upsample", ((h + c, f),), images
    yield "ZeroPad2d", (c,), images
    yield from ((name, ((c, 0, f, 1),), images) for name in ["ReflectionPad2d", "ReplicationPad2d"])
    yield "Embedding", (h, f), (n, w)


@pytest.mark.parametrize("seed", range(8))
def test_every_layer_in_both_modes(seed):
    import torch

    rng = np.random.default_rng(seed)
    for name, args, shape in random_layers(rng):
        ours, theirs = (
            getattr(nn, name)(*args).astype(np.float64),
            getattr(torch.nn, name)(*args).double(),
        )
        for parameter in theirs.parameters():
            parameter.data = torch.tensor(rng.normal(size=tuple(parameter.shape)))
        assert list(ours.state_dict()) == list(theirs.state_dict())
        ours.load_state_dict(theirs.state_dict())
        for training in [True, True, False]:
            is_tokens = name == "Embedding"
            value = rng.integers(args[0], size=shape) if is_tokens else rng.normal(size=shape)
            x, tensor = mg.Variable("x", shape), torch.tensor(value, requires_grad=not is_tokens)
            output, expected = ours.train(training)(x), theirs.train(training)(tensor)
            weights = rng.normal(size=output.shape)
            nodes = mg.gradients(output, [*ours.parameters(), x], seed=weights)[
                : -1 if is_tokens else None
            ]
            sources = [t for t in [*theirs.parameters(), tensor] if t.requires_grad]
            wanted = [expected, *torch.autograd.grad(expected, sources, torch.tensor(weights))]
            for got, target in zip(
                mg.Executor([output, *nodes]).run({x: value}), wanted, strict=True
            ):
                assert_allclose(got, target.detach(), atol=1e-9, err_msg=f"{name}{args}")
        for key, array in ours.state_dict().items():
            assert_allclose(array, theirs.state_dict()[key], err_msg=key)


@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-9), ("float32", 1e-3)])
def test_a_cnn_with_batch_norm_follows_pytorchs_loss_for_50_steps(dtype, tolerance):
    import torch

    def build(nn):
        return nn.Sequential(
            nn.Conv2d(1, 6, 3, padding=1), nn.BatchNorm2d(6), nn.ReLU(), nn.MaxPool2d(2),
            nn.Conv2d(6, 8, 3, stride=2), nn.BatchNorm2d(8), nn.ReLU(),
            nn.Flatten(), nn.Linear(288, 10),
        )  # fmt: skip

    ours, theirs = build(nn).astype(dtype), build(torch.nn).to(getattr(torch, dtype))
    theirs.load_state_dict({key: torch.tensor(a) for key, a in ours.state_dict().items()})
    step = mg.TrainStep(ours, mg.cross_entropy, mg.optim.SGD(ours.parameters(), 0.003, 0.9))
    optimizer, ((images, labels), _) = (
        torch.optim.SGD(theirs.parameters(), 0.003, 0.9),
        mg.data.digits(),
    )
    losses = []
    for x, y in mg.data.batches(images[:1600].astype(dtype), labels[:1600], 32):
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(theirs(torch.tensor(x)), torch.tensor(y))
        loss.backward()
        optimizer.step()
        losses.append((step(x, y), loss.item()))
    assert len(losses) == 50 and losses[-1][0] < losses[0][0] / 2
    assert_allclose(*zip(*losses, strict=True), rtol=10 * tolerance, atol=tolerance)
