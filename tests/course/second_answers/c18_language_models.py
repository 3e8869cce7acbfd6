"""Answers written from the notebook alone."""


# %%
@course.exercise("merge_pair")
def merge_pair(pieces, pair):
    out = []
    i = 0
    while i < len(pieces):
        if tuple(pieces[i : i + 2]) == pair:
            out.append(pair[0] + pair[1])
            i += 2
        else:
            out.append(pieces[i])
            i += 1
    return out


# %%
@course.exercise("learn_merges")
def learn_merges(words, count):
    split = {word: single_bytes(word) for word in words}
    merges = []
    for _ in range(count):
        counts = Counter()
        for word, pieces in split.items():
            for pair in pairwise(pieces):
                counts[pair] += words[word]
        if not counts:
            break
        best = max(counts, key=counts.get)
        merges.append(best)
        split = {word: merge_pair(pieces, best) for word, pieces in split.items()}
    return merges


# %%
@course.exercise("apply_merges")
def apply_merges(word, ranks):
    pieces = single_bytes(word)
    while True:
        known = [pair for pair in pairwise(pieces) if pair in ranks]
        if not known:
            return pieces
        pieces = merge_pair(pieces, min(known, key=ranks.get))


# %%
@course.exercise("next_token_examples")
def next_token_examples(tokens, length, stride):
    starts = np.arange(0, len(tokens) - length, stride)
    where = starts[:, None] + np.arange(length)
    return tokens[where], tokens[where + 1]


# %%
@course.exercise("perplexity")
def perplexity(predict, inputs, targets, batch_size):
    total = 0.0
    for i in range(0, len(inputs), batch_size):
        s = predict(inputs[i : i + batch_size])
        s = s - s.max(axis=-1, keepdims=True)
        logp = s - np.log(np.exp(s).sum(axis=-1, keepdims=True))
        t = targets[i : i + batch_size].ravel()
        total -= logp.reshape(len(t), -1)[np.arange(len(t)), t].sum()
    return np.exp(total / targets.size)


# %%
@course.exercise("bigram_table")
def bigram_table(tokens, vocabulary, smoothing):
    counts = np.full((vocabulary, vocabulary), smoothing)
    for a, b in pairwise(tokens):
        counts[a, b] += 1
    return np.log(counts / counts.sum(axis=1, keepdims=True))


# %%
@course.exercise("recurrent_forward")
def recurrent_forward(self, tokens):
    x = self.tokens(tokens)
    states = []
    for t in range(sizes(tokens)[0]):
        z = self.from_token(x[:, t])
        if states:
            z = z + self.from_state(states[-1])
        states.append(tanh(z))
    return self.head(stack(states, 1))


# %%
@course.exercise("token_probabilities")
def token_probabilities(scores, temperature, top_p):
    p = np.exp((scores - scores.max()) / temperature)
    p = p / p.sum()
    if top_p >= 1:
        return p
    order = np.argsort(-p)
    n = (np.cumsum(p[order]) < top_p).sum() + 1
    p[order[n:]] = 0
    return p / p.sum()
