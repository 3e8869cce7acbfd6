"""Answers written from the notebook alone."""


# %%
@course.exercise("rms_norm")
def rms_norm(x, scale, eps):
    return x / sqrt(mean(x * x, axis=-1, keepdims=True) + eps) * scale


# %%
@course.exercise("gated_mlp")
def gated_mlp(self, x):
    g = self.gate(x)
    return self.down(g * sigmoid(g) * self.up(x))


# %%
@course.exercise("rotate")
def rotate(x, positions, speeds):
    half = sizes(x)[-1] // 2
    angle = positions[:, None] * speeds
    a, b = x[..., :half], x[..., half:]
    c, s = cos(angle), sin(angle)
    return concatenate([a * c - b * s, a * s + b * c], -1)


# %%
@course.exercise("grouped_attend")
def grouped_attend(self, x, allowed):
    pos = constant(np.arange(sizes(x)[0]))
    q = rotate(split_heads(self.query(x), self.heads), pos, self.speeds)
    k = rotate(split_heads(self.key(x), self.key_heads), pos, self.speeds)
    v = split_heads(self.value(x), self.key_heads)
    which = np.arange(self.heads) // (self.heads // self.key_heads)
    w = self.maps(attention_weights(q, k[:, which], allowed))
    return self.output(join_heads(w @ v[:, which]))


# %%
@course.exercise("layer_scores")
def layer_scores(self, tokens):
    x = self.embed(tokens)
    found = []
    for block in self.blocks:
        x = block(x)
        found.append(self.head(self.norm(x[:, -1])))
    return stack(found, 1)


# %%
@course.exercise("cached_attention")
def cached_attention(queries, keys, values, key_cache, value_cache, start):
    new, d = queries.shape[-2:]
    end = start + new
    key_cache[..., start:end, :] = keys
    value_cache[..., start:end, :] = values
    s = queries @ key_cache[..., :end, :].swapaxes(-1, -2) / np.sqrt(d)
    ok = np.arange(end) <= np.arange(start, end)[:, None]
    s = np.where(ok, s, -np.inf)
    w = np.exp(s - s.max(axis=-1, keepdims=True))
    w /= w.sum(axis=-1, keepdims=True)
    return w @ value_cache[..., :end, :]


# %%
@course.exercise("write_tokens")
def write_tokens(read, choose, prompts, count, stop):
    columns = []
    feed = prompts
    done = np.zeros(len(prompts), dtype=bool)
    while len(columns) < count and not done.all():
        new = choose(read(feed))
        if columns:
            new = np.where(done, columns[-1], new)
        columns.append(new)
        done = np.isin(new, stop)
        feed = new[:, None]
    return np.stack(columns, axis=1)


# %%
@course.exercise("chat_say")
def chat_say(self, text):
    question = {"role": "user", "content": text}
    past = self.messages
    prompt = self.tokenizer.encode_chat(self.system + past + [question])
    while len(prompt) > self.room and past:
        past = past[2:]
        prompt = self.tokenizer.encode_chat(self.system + past + [question])
    reply = self.tokenizer.decode(self.write(prompt))
    self.messages += [question, {"role": "assistant", "content": reply}]
    return reply
