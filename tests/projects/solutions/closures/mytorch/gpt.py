"""GPT-2, under the names that its published weights have."""

import numpy as np

from . import nn
from .autograd import Tensor, no_grad
from .creation import rand, randn
from .nn import functional as F


class Attention(nn.Module):
    """Lets each position gather from those before it, in several ways at once."""

    def __init__(self, width, heads):
        super().__init__()
        self.c_attn = nn.Linear(width, 3 * width)
        self.c_proj = nn.Linear(width, width)
        self.heads = heads

    def forward(self, x):
        count, length, width = x.shape
        parts = self.c_attn(x).reshape(count, length, 3, self.heads, -1).permute(2, 0, 3, 1, 4)
        query, key, value = parts[0], parts[1], parts[2]  # each (count, heads, length, -1)
        gathered = F.scaled_dot_product_attention(query, key, value, is_causal=True)
        return self.c_proj(gathered.transpose(1, 2).reshape(count, length, width))


class FeedForward(nn.Module):
    """Works on each position by itself."""

    def __init__(self, width):
        super().__init__()
        self.c_fc = nn.Linear(width, 4 * width)
        self.c_proj = nn.Linear(4 * width, width)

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
    """Maps tokens of shape (N, length) to scores for each one's successor."""

    def __init__(self, vocabulary, context, width, heads, depth):
        super().__init__()
        self.context = context
        self.wte, self.wpe = nn.Embedding(vocabulary, width), nn.Embedding(context, width)
        self.h = nn.Sequential(*(Block(width, heads) for _ in range(depth)))
        self.ln_f = nn.LayerNorm(width)
        # The table of tokens also makes the scores, which should start out nearly equal.
        for table in (self.wte, self.wpe):
            table.weight.copy_(0.02 * randn(*table.weight.shape))

    def forward(self, tokens):
        count, length = tokens.shape
        x = self.wte(tokens) + self.wpe(Tensor(np.arange(length)))
        x = self.ln_f(self.h(x)).reshape(count * length, -1)
        return (x @ self.wte.weight.T).reshape(count, length, -1)


def generate(model, prompt, count, temperature=1.0, top_k=None):
    """Return `count` tokens to follow the list `prompt`, each chosen in view of those before."""
    model.eval()
    tokens = list(prompt)
    with no_grad():
        for _ in range(count):
            scores = model(Tensor([tokens[-model.context :]]))[0, -1]
            tokens.append(choose(scores, temperature, top_k))
    return tokens[len(prompt) :]


def choose(scores, temperature, top_k):
    if temperature == 0:
        return scores.argmax().item()
    best = np.argsort(-scores.data)[:top_k]
    # Lay the chances end to end, and see which of them a random point falls in.
    ends = F.softmax(scores[best] / temperature, 0).data.cumsum()
    return int(best[np.searchsorted(ends, rand(1).item() * ends[-1])])


def load_gpt2(weights, heads):
    """Build the GPT that a dict of published arrays describes."""
    state = {}
    for name, array in weights.items():
        name = name.removeprefix("transformer.")
        if not name.endswith(".attn.bias"):  # that is a causal mask, which we make for ourselves
            is_linear = name.startswith("h.") and array.ndim == 2
            state[name] = Tensor(array.T if is_linear else array)
    vocabulary, width = state["wte.weight"].shape
    depth = sum(name.endswith("ln_1.weight") for name in state)
    model = GPT(vocabulary, len(state["wpe.weight"]), width, heads, depth)
    model.load_state_dict(state)
    return model
