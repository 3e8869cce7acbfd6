"""Answers written from the notebook alone."""


# %%
@course.exercise("embed_tokens")
def embed_tokens(tokens, table, positions):
    length = sizes(tokens)[0]
    return positions[np.arange(length)] + table[tokens]


# %%
@course.exercise("causal_mask")
def causal_mask(length):
    allowed = np.zeros((length, length), dtype=bool)
    for i in range(length):
        allowed[i, : i + 1] = True
    return allowed


# %%
@course.exercise("attention_weights")
def attention_weights(queries, keys, allowed):
    d = sizes(keys)[-1]
    scores = matmul(queries, keys, transpose_b=True) / np.sqrt(d)
    return softmax(where(allowed, scores, -np.inf), axis=-1)


# %%
@course.exercise("split_heads")
def split_heads(x, heads):
    length, width = sizes(x)
    pieces = reshape(x, (-1, length, heads, width // heads))
    return transpose(pieces, (0, 2, 1, 3))


# %%
@course.exercise("attend")
def attend(self, x, allowed):
    length, width = sizes(x)
    q = split_heads(self.query(x), self.heads)
    k = split_heads(self.key(x), self.heads)
    v = split_heads(self.value(x), self.heads)
    answers = matmul(self.maps(attention_weights(q, k, allowed)), v)
    return self.output(reshape(transpose(answers, (0, 2, 1, 3)), (-1, length, width)))


# %%
@course.exercise("layer_norm")
def layer_norm(x, scale, shift, eps):
    centred = x - mean(x, axis=-1, keepdims=True)
    variance = mean(centred * centred, axis=-1, keepdims=True)
    return scale * centred / sqrt(variance + eps) + shift


# %%
@course.exercise("transformer_block")
def transformer_block(self, x):
    x += self.attention(self.norm1(x))
    x += self.mlp(self.norm2(x))
    return x
