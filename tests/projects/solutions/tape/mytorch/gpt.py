"""GPT-2: the model, writing with it, and loading published weights."""

import numpy as np

from . import nn
from .autograd import Tensor, no_grad, rng, tensor
from .nn import functional as F


class Attention(nn.Module):
    def __init__(self, width, heads):
        super().__init__()
        self.heads = heads
        self.c_attn, self.c_proj = nn.Linear(width, 3 * width), nn.Linear(width, width)

    def forward(self, x):
        n, length, _ = x.shape
        parts = self.c_attn(x).reshape(n, length, 3, self.heads, -1).permute(2, 0, 3, 1, 4)
        y = F.scaled_dot_product_attention(parts[0], parts[1], parts[2], is_causal=True)
        return self.c_proj(y.transpose(1, 2).flatten(2))


class FeedForward(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.c_fc, self.c_proj = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)

    def forward(self, x):
        return self.c_proj(F.gelu(self.c_fc(x), approximate="tanh"))


class Block(nn.Module):
    def __init__(self, width, heads):
        super().__init__()
        self.ln_1, self.attn = nn.LayerNorm(width), Attention(width, heads)
        self.ln_2, self.mlp = nn.LayerNorm(width), FeedForward(width)

    def forward(self, x):
        x = x + self.attn(self.ln_1(x))
        return x + self.mlp(self.ln_2(x))


class GPT(nn.Module):
    def __init__(self, vocabulary, context, width, heads, depth):
        super().__init__()
        self.context = context
        self.wte, self.wpe = nn.Embedding(vocabulary, width), nn.Embedding(context, width)
        self.wte.weight.data *= 0.02
        self.wpe.weight.data *= 0.02
        self.h = nn.ModuleList(Block(width, heads) for _ in range(depth))
        self.ln_f = nn.LayerNorm(width)

    def forward(self, tokens):
        x = self.wte(tokens) + self.wpe(tensor(np.arange(tokens.shape[1])))
        for block in self.h:
            x = block(x)
        return self.ln_f(x) @ self.wte.weight.T


def choose(scores, temperature, top_k):
    if temperature == 0:
        return int(scores.argmax())
    best = np.argsort(-scores)[:top_k]
    chances = np.exp((scores[best].astype(np.float64) - scores.max()) / temperature)
    return int(rng.choice(best, p=chances / chances.sum()))


def generate(model, prompt, count, temperature=1.0, top_k=None):
    model.eval()
    text = list(prompt)
    with no_grad():
        for _ in range(count):
            scores = model(tensor([text[-model.context :]])).numpy()[0, -1]
            text.append(choose(scores, temperature, top_k))
    return text[len(prompt) :]


def load_gpt2(weights, heads):
    state = {}
    for name, array in weights.items():
        name = name.removeprefix("transformer.")
        if name.endswith(".attn.bias"):
            continue
        linear = name.endswith(("c_attn.weight", "c_proj.weight", "c_fc.weight"))
        state[name] = Tensor(array.T if linear else array)
    vocabulary, width = state["wte.weight"].shape
    depth = sum(name.endswith("ln_1.weight") for name in state)
    model = GPT(vocabulary, len(state["wpe.weight"]), width, heads, depth)
    model.load_state_dict(state)
    return model
