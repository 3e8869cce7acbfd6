"""Each line is a PyTorch function of `x`, (N, 4, 6, 5), and the weights `w`, (4, 4, 3, 2)."""

# ruff: noqa: E501

import numpy as np
import pytest
import torch

import minigrad as mg
from tests.convert.helpers import assert_close, assert_same_function, batch_of

pytestmark = pytest.mark.peer

CASES = """
x.abs().sqrt() + x.sin() * x.cos() - x.exp().log1p() + (x * x + 1).log() + x.tanh()
torch.add(x, x.square(), alpha=2) - torch.sub(1, -x, alpha=3) + (1 - x) / 3 + 2 / (x**2 + 1)
(x.abs() + 1).rsqrt() + 2**x + (x.abs() + 1) ** x + x.sign() + x.erf() + x.floor() * x.ceil()
torch.addcmul(x, x, x, value=2) + torch.addcdiv(x, x, x.exp()) + torch.lerp(x, x * x, 0.3)
x.clamp(-0.5, 0.5) + x.clamp(min=0) + x.clamp_max(0.1) + x.clip(x.mean(), None)
torch.maximum(x, x.flip(1)) + torch.min(x, x.flip(2, 3)) + torch.minimum(x, -x)
torch.where((x > 0) & ~(x >= 1) | (x < -1), x, 0.5) + x.masked_fill(x <= 0, 2) + (x != 0).float()
x * (x == x.amax((2, 3), keepdim=True)).to(x.dtype) + x.relu().bool() * x.detach()
x + torch.ones_like(x) + torch.zeros_like(x) + torch.full_like(x, 2) + x.new_ones(len(x), 1, 1, 1)
x.sum((1, 2)) + x.mean(1).amin(1) + x.max(1)[0].min(dim=1).values + x.max() + x.sum()
x.var(1) + x.std(1, unbiased=False) + x.var((1,), correction=2) + x.var() + x.logsumexp(1)
sum(torch.var_mean(x, (2, 3), keepdim=True)) + sum(torch.std_mean(x, 1, False, True))
x.norm(dim=1) + x.norm(1, 1) + torch.linalg.vector_norm(x, torch.inf, 1) + x.norm(p=2, dim=1)
F.normalize(x.relu()[:, :2], dim=1)
x @ x.mT + torch.bmm(x[:, 0], x[:, 1].transpose(1, 2))[:, None]
torch.addmm(w[0, 0, 0], x[:, :3, 0, 0], w[0, 0], beta=2, alpha=3) + x[:, :2, 0, 0].mm(w[0, 0, :2].t())
torch.einsum("bchw,dcij->bdhi", x, w)
torch.einsum("...ij,...kj,ab->...ika", x, x, w[0, 0]) + torch.einsum("bchw->b", x).view(-1, 1, 1, 1, 1)
torch.einsum("bcij,bcik", x, x)
x.view(x.size(0), -1) + x.reshape(-1, 120) + x.flatten(1) + x.permute(0, 2, 3, 1).contiguous().view_as(x).flatten(1)
x.reshape(x.shape[0] * 4, 30).unflatten(1, (-1, 3)).movedim(0, 2).swapaxes(0, 1)
x[:, :1, None, 2].squeeze(1).squeeze((1, 2)).unsqueeze(-1)
x[..., 1:, ::2][:, -1] + x.narrow(2, 1, 5).select(1, 0)[..., :-2]
w[:1].expand(x.shape[0], -1, -1, -1) + w[:1].repeat(len(x), 1, 1, 1) * x[:, :1, :1, :1].expand(-1, 4, 3, 2)
x.repeat(1, 2, 1, 3) + x.repeat_interleave(2, 1).tile(3) + x[:, :1].expand_as(x).repeat(1, 2, 1, 3)
torch.cat([*x.chunk(3, 3)[::-1], *x.split([1, 4], -1), torch.stack(x.unbind(3), 3)], 3)
x[:, [2, 0, 0]] + x.index_select(1, torch.tensor([1, 1, 3])) + x[:, torch.tensor([True, False, True, True])]
x.gather(2, torch.tensor([3, 0]).view(1, 1, 2, 1).expand(len(x), 4, 2, 5))
x.roll((1, -2), (2, 3)) + x.roll(0, 1)
x.unfold(2, 3, 2).flatten(1).sum(1, keepdim=True) + F.unfold(x, (2, 3), (2, 1), 1, (1, 2)).flatten(1)
F.pixel_unshuffle(F.pixel_shuffle(x, 2).roll(1, 3), 2) + F.channel_shuffle(x, 2)
F.pad(x, (1, 2, -1, 0), value=3) + sum(F.pad(x, (2, 1, 0, -1), m) for m in ["reflect", "replicate"])
F.pad(x, (1, 2, 3, 0), "circular")
F.conv2d(x, w, w[:, 0, 0, 0], (2, 1), (1, 0), (1, 2))
F.conv2d(x, w[:, :2], padding="same", groups=2) + F.conv2d(x, w[:, :, :1, :1], padding="valid")
F.conv1d(x[..., 0], w[..., 0], None, 2, 1) + F.conv1d(x[..., 0], w[:, :, 0], padding="same")[..., :3]
F.conv_transpose2d(x, w[:, :2], w[:, 0, 0, 0], (2, 3), (1, 0), (1, 2), 2, (1, 2))
F.max_pool2d(x, 3, 2, ceil_mode=True)
F.max_pool2d(x, 2, (3, 2), 1, (2, 1), ceil_mode=True)
F.avg_pool2d(x, 3, 2, 1, ceil_mode=True) + F.avg_pool2d(x, 3, 2, 1, True, False)
F.avg_pool2d(x, 3, 1, 1, count_include_pad=False)
F.avg_pool2d(x, 2, 2, 1, ceil_mode=True)
F.max_pool1d(x[..., 0], 2) + F.avg_pool1d(x[..., 0], 3, 2, 1) + F.adaptive_avg_pool1d(x[..., 0], 3)
F.adaptive_avg_pool2d(x, (2, 3)) + F.adaptive_max_pool2d(x, (2, 1)) + F.adaptive_max_pool2d(x, (2, 3))
sum(F.interpolate(x, (9, 3), mode=m) for m in ["nearest", "nearest-exact", "bilinear", "bicubic", "area"])
sum(F.interpolate(x, scale_factor=(1.7, 0.7), mode=m) for m in ["nearest", "bilinear", "bicubic"])
sum(F.interpolate(x, (11, 1), mode=m, align_corners=True) for m in ["bilinear", "bicubic"])
sum(F.interpolate(x, (2, 8), mode=m, antialias=True) for m in ["bilinear", "bicubic"])
F.batch_norm(x, None, None, w[:, 0, 0, 0], training=True) + F.batch_norm(x, w[0, :, 0, 0].detach(), torch.ones(4).to(x))
F.group_norm(x, 2, w[:, 0, 0, 0], w[:, 1, 0, 0]) + F.instance_norm(x, bias=w[:, 0, 0, 0])
F.layer_norm(x, (6, 5)) + F.rms_norm(x[..., :2], (2,), w[0, 0, 0], 0.1).sum(-1, keepdim=True)
F.scaled_dot_product_attention(x, x.flip(2), x, is_causal=True, scale=0.3)
sum(F.scaled_dot_product_attention(x, x, x, m) for m in [None, torch.eye(6) < 1, torch.eye(6).to(x)])
F.linear(x[..., :2], w[0, 0], w[0, 1, :, 0]).softmax(1) + x[..., :3].log_softmax(-1)
sum(f(4 * x) for f in [F.relu, F.relu6, F.hardswish, F.hardsigmoid, F.hardtanh, F.leaky_relu, F.sigmoid])
sum(f(4 * x) for f in [F.gelu, F.silu, F.mish, F.elu, F.selu, F.celu, F.softplus, F.logsigmoid, F.softsign])
F.gelu(x, approximate="tanh") + F.prelu(x, w[:, 0, 0, 0]) + F.softplus(x, 2, 1) + F.celu(x, 2)
F.glu(x, 1)
F.interpolate(x[:, 0], 10) + F.interpolate(x[:, 1], scale_factor=2, mode="linear")
F.local_response_norm(x, 3, 0.5) + w[0, 0, 0].dot(w[0, 0].t().mv(w[0, 1, :, 0]))
F.embedding(torch.tensor([3, 0]), w[:, 0, 0]) * F.embedding(torch.tensor([1, 2]), x.sum(0)[0], 2)[:, :2]
""".strip().splitlines()


@pytest.mark.parametrize("case", CASES)
def test_values_and_gradients_are_pytorchs_for_any_batch_and_in_source(case):
    class Case(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.w = torch.nn.Parameter(torch.tensor(batch_of(4, (4, 3, 2), np.float64)))

        def forward(self, x):
            return eval(case, {"torch": torch, "F": torch.nn.functional, "x": x, "w": self.w})

    theirs = Case().eval()
    ours = mg.from_torch(theirs, batch_of(1, (4, 6, 5)))
    x = batch_of(5, (4, 6, 5), np.float64)
    assert_same_function(ours, theirs, x, 1e-6)
    assert_close(mg.to_source(ours, x).build()(x), ours(x), 1e-9)
