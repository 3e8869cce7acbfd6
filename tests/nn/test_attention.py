import numpy as np
import pytest
from numpy.testing import assert_allclose

import minigrad as mg
from minigrad import nn

X = np.random.default_rng(0).normal(size=(3, 5, 8)).astype(np.float32)


@pytest.mark.parametrize("causal", [True, False])
def test_the_maps_are_averages_that_hide_the_future_if_asked(causal):
    layer, seen = nn.SelfAttention(8, 2, causal), []
    layer.maps.register_forward_hook(lambda module, inputs, output: seen.append(output))
    layer(X)
    (maps,) = seen
    assert maps.shape == (3, 2, 5, 5)
    assert_allclose(maps.sum(axis=-1), 1, rtol=1e-5)
    assert np.triu(maps, 1).any() != causal


@pytest.mark.parametrize("heads", [0, 3])
def test_heads_must_share_the_width_equally(heads):
    with pytest.raises(ValueError, match="shared equally"):
        nn.SelfAttention(8, heads)


@pytest.mark.parametrize(
    ("shape", "advice"),
    [(None, "every size"), ((2, None, 8), "every size"), ((5, 8), "batch of one")],
)
def test_an_unusable_shape_is_explained(shape, advice):
    with pytest.raises(mg.ShapeError, match=advice):
        nn.SelfAttention(8, 2)(mg.Variable("x", shape))


@pytest.mark.peer
@pytest.mark.parametrize("causal", [True, False])
def test_a_block_and_its_gradient_agree_with_pytorch(causal):
    import torch

    block = nn.TransformerBlock(8, 2, causal)
    ours, state = block.state_dict(), {}
    renamed = {"self_attn.out_proj": "attention.output", "linear1": "mlp.0", "linear2": "mlp.2"}
    for kind in ["weight", "bias"]:
        parts = [ours[f"attention.{name}.{kind}"] for name in ["query", "key", "value"]]
        state[f"self_attn.in_proj_{kind}"] = np.concatenate(parts)
        for theirs, name in (renamed | {"norm1": "norm1", "norm2": "norm2"}).items():
            state[f"{theirs}.{kind}"] = ours[f"{name}.{kind}"]
    peer = torch.nn.TransformerEncoderLayer(8, 2, 32, 0.0, batch_first=True, norm_first=True)
    peer.load_state_dict({key: torch.tensor(array) for key, array in state.items()})
    tensor = torch.tensor(X, requires_grad=True)
    expected = peer(tensor, torch.ones(5, 5, dtype=bool).triu(1) if causal else None)
    expected.sin().sum().backward()

    x = mg.Variable("x", (None, 5, 8))
    y = block(x)
    value, grad = mg.Executor([y, mg.gradients(mg.sin(y), x)]).run({x: X})
    assert_allclose(value, expected.detach().numpy(), atol=1e-5)
    assert_allclose(grad, tensor.grad.numpy(), atol=1e-5)
