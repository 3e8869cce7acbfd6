"""Running written source beside the model that it came from."""

import numpy as np

import minigrad as mg
from minigrad import nn
from minigrad.nn.tracing import nodes_in, trace


class Net(nn.Module):
    """A module whose forward is `function(self, *inputs)`, and whose members are keywords."""

    def __init__(self, function, **members):
        super().__init__()
        self.function = function
        for name, member in members.items():
            setattr(self, name, member)

    def forward(self, *inputs):
        return self.function(self, *inputs)


def graph_results(outputs, feeds, parameters):
    """Return the outputs, then the gradients of the float inputs and of the parameters."""
    leaves = [node for node, value in feeds.items() if value.dtype.kind == "f"] + list(parameters)
    loss = sum(mg.sum(mg.sin(output)) for output in outputs)
    mg.manual_seed(0)
    return mg.Executor([*outputs, *mg.gradients(loss, leaves)]).run(feeds)


def minigrad_results(model, arrays, parameters):
    result, feeds = trace(model, arrays, {}, None)
    return graph_results(nodes_in(result), feeds, parameters)


def torch_results(model, arrays, parameters):
    import torch

    inputs = [torch.tensor(array, requires_grad=array.dtype.kind == "f") for array in arrays]
    result = model(*inputs)
    outputs = list(result.values()) if isinstance(result, dict) else result
    outputs = [outputs] if isinstance(outputs, torch.Tensor) else list(outputs)
    leaves = [tensor for tensor in inputs if tensor.requires_grad] + parameters
    loss = sum(output.sin().sum() for output in outputs) + 0 * leaves[0].sum()
    grads = torch.autograd.grad(loss, leaves, allow_unused=True, materialize_grads=True)
    return [tensor.detach().numpy() for tensor in [*outputs, *grads]]


def assert_matches(code, arrays, expected, parameters, training=None):
    """Compare outputs and gradients. The rebuilt model's parameters are found by their values."""
    rebuilt = code.build()
    if training is not None:
        rebuilt.train(training)
    by_value = {np.asarray(p.data).tobytes(): p for p in rebuilt.parameters()}
    assert len(list(rebuilt.parameters())) == len(parameters)
    twins = [by_value[parameter.data.tobytes()] for parameter in parameters]
    run = torch_results if code.target == "torch" else minigrad_results
    for got, wanted in zip(run(rebuilt, arrays, twins), expected, strict=True):
        assert got.shape == wanted.shape, code.text
        np.testing.assert_allclose(got, wanted, rtol=1e-6, atol=1e-7, err_msg=code.text)


def assert_round_trip(model, inputs, target, training=None):
    """Write a model from a batch of 3, and compare at 3 and at 5. `inputs(n)` makes a batch."""
    rng = np.random.default_rng(0)
    parameters = list(model.astype(np.float64).parameters())
    for parameter in parameters:
        parameter.data = parameter.data + rng.normal(0, 0.1, parameter.shape)
    for size in (3, 5):
        code, arrays = mg.to_source(model, inputs(3), target), inputs(size)
        if training is not None:
            model.train(training)
        expected = minigrad_results(model, arrays, parameters)
        assert_matches(code, arrays, expected, parameters, training)
    return code
