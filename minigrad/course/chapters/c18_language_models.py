"""The exercises that take a model from raw text to prose of its own."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from minigrad.course.chapters.c16_attention import batch, with_fixed_weights
from minigrad.course.checks.cases import compare_cases
from minigrad.course.checks.copies import copy_of
from minigrad.course.checks.numerics import float32
from minigrad.course.checks.trial import Trial
from minigrad.course.exercises import Chapter
from minigrad.data.text import next_token_examples
from minigrad.graph import Array, Node
from minigrad.models import Tokenizer, Transformer
from minigrad.models.baselines import RecurrentModel, bigram_table, perplexity
from minigrad.models.bpe import Pair, apply_merges, learn_merges, merge_pair, single_bytes
from minigrad.models.sampling import token_probabilities
from minigrad.nn.attention import sizes
from minigrad.ops import stack, tanh

chapter = Chapter(
    "18_language_models",
    "Language models",
    imports="""from collections import Counter
from itertools import pairwise
import numpy as np
import minigrad as mg
from minigrad import optim
from minigrad.models.baselines import RecurrentModel
from minigrad.models.bpe import merge_pair, single_bytes
from minigrad.nn.attention import sizes
from minigrad.ops import stack, tanh""",
)


def use_a_tokenizer() -> object:
    return Tokenizer.train("low lower", 258).encode("slow")


def random_word(trial: Trial, length: int) -> bytes:
    return bytes(trial.rng.choice(list(b"abc"), length).tolist())


@chapter.exercise(
    "merge_pair",
    merge_pair,
    kind="builder",
    minutes=8,
    hints=[
        "Try `[a, a, a]` with the pair `(a, a)` on paper. How far do you move after a merge?",
        "A `for` loop always moves by one. Keep an index of your own, in a `while` loop.",
        "If the piece at the index and the one after it are the pair, append their sum and move "
        "on by two. Otherwise append the one piece and move on by one. The last has none after it.",
    ],
    use=use_a_tokenizer,
)
def merging(trial: Trial) -> None:
    """Every occurrence is merged, from the left, and all other pieces are kept as they are."""
    cases = [([b"t", b"h", b"e"], (b"t", b"h")), ([b"e", b"t", b"h"], (b"t", b"h"))]
    cases += [(single_bytes(b"banana"), (b"a", b"n")), (single_bytes(b"aaa"), (b"a", b"a"))]
    cases += [([b"h", b"t"], (b"t", b"h")), ([b"th", b"e", b"t", b"he"], (b"th", b"e"))]
    cases += [([b"a", b"b", b"b"], (b"a", b"b")), ([b"a"], (b"a", b"a")), ([], (b"a", b"b"))]
    cases += [([b" ", b"a", b"\xc3", b"\xa9", b"ba", b"\xc3"], (b"\xc3", b"\xa9"))]
    cases += [([b"ba", b"b", b"a", b"bc"], (b"a", b"b"))]
    cases += [(single_bytes(random_word(trial, 30)), (b"a", last)) for last in [b"a", b"b"]]
    compare_cases(trial, cases)


right_merge = copy_of(merge_pair)


@merging.mistake("only the first occurrence was merged. Go on to the end of the list.")
def merges_once(pieces: list[bytes], pair: Pair) -> list[bytes]:
    for at, neighbours in enumerate(pairwise(pieces)):
        if neighbours == pair:
            return [*pieces[:at], pair[0] + pair[1], *pieces[at + 2 :]]
    return list(pieces)


@merging.mistake("the second piece of a pair was used again. After a merge, move on by two.")
def reuses_a_piece(pieces: list[bytes], pair: Pair) -> list[bytes]:
    return [a + b if (a, b) == pair else a for a, b in pairwise([*pieces, b""])]


@merging.mistake("the loop stops before the last piece, which is lost unless it was merged.")
def drops_the_last(pieces: list[bytes], pair: Pair) -> list[bytes]:
    merged = right_merge(pieces, pair)
    return merged[:-1] if merged[-1:] == pieces[-1:] else merged


def pair_counts(
    spellings: Mapping[bytes, list[bytes]], words: Mapping[bytes, int]
) -> Counter[Pair]:
    counts: Counter[Pair] = Counter()
    for word, pieces in spellings.items():
        counts.update([*pairwise(pieces)] * words[word])
    return counts


@chapter.exercise(
    "learn_merges",
    learn_merges,
    kind="builder",
    minutes=15,
    hints=[
        "Keep each word's present list of pieces from round to round, since merging changes it.",
        "In each round, start a new `Counter`. A pair counts as often as its word occurs.",
        "Make a dict from each word to its pieces. In each round, add up the pairs of every word, "
        "stop if there are none, note the commonest, and put every word through `merge_pair`.",
    ],
    use=use_a_tokenizer,
)
def learning(trial: Trial) -> None:
    """Each merge is a most frequent pair at its time, and learning ends when no pair is left."""
    hugs = {b"hug": 3, b"pug": 1, b"pun": 1}
    cases = [(hugs, 1), (hugs, 2), ({b"ab": 5, b"cd": 1, b"cde": 2}, 1), (hugs, 0)]
    cases += [({b"aaaa": 1, b"bc": 2}, 1), ({b"abab": 2, b"cd": 3}, 3)]
    compare_cases(trial, cases)
    with trial.diagnosing("it works while there are pairs. Stop when no word has two pieces left."):
        compare_cases(trial, [({b"hi": 2, b"a": 9}, 3), ({}, 1)])
    words = {random_word(trial, 6): int(n) for n in trial.rng.integers(1, 9, size=8)}
    merges, spellings = trial.call(words, 8), {word: single_bytes(word) for word in words}
    trial.require(len(merges) == 8, "There should be 8 merges.", actual=merges)
    for number, pair in enumerate(merges):
        counts = pair_counts(spellings, words)
        best, most = counts.most_common(1)[0]
        problem = f"Merge {number} occurs {counts[pair]} times, but another occurs {most} times."
        trial.require(counts[pair] == most, problem, best, pair)
        spellings = {word: merge_pair(pieces, pair) for word, pieces in spellings.items()}


right_merges = copy_of(learn_merges)


@learning.mistake("each word was counted once. Its pairs occur as often as the word does.")
def ignores_frequency(words: dict[bytes, int], count: int) -> list[Pair]:
    return right_merges(dict.fromkeys(words, 1), count)


@learning.mistake("the pairs were counted only once. Each merge makes new pairs, so count again.")
def counts_once(words: dict[bytes, int], count: int) -> list[Pair]:
    counts = pair_counts({word: single_bytes(word) for word in words}, words)
    return [pair for pair, _ in counts.most_common(count)]


@learning.mistake("the same pair wins every round. `merge_pair` returns a new list: keep it.")
def never_merges(words: dict[bytes, int], count: int) -> list[Pair]:
    return right_merges(words, 1) * count


class HugeRanks(Mapping[Pair, int]):
    """Stands for a real model's merges, and notes whether anything goes through all of them."""

    def __init__(self, ranks: dict[Pair, int]) -> None:
        self.ranks, self.was_looped_over = ranks, False

    def __getitem__(self, pair: Pair) -> int:
        return self.ranks[pair]

    def __iter__(self) -> Iterator[Pair]:
        self.was_looped_over = True
        return iter(self.ranks)

    def __len__(self) -> int:
        return len(self.ranks)

    def __repr__(self) -> str:
        return repr(self.ranks)


def ranked(*pairs: Pair) -> dict[Pair, int]:
    return {pair: rank for rank, pair in enumerate(pairs)}


@chapter.exercise(
    "apply_merges",
    apply_merges,
    kind="builder",
    minutes=10,
    hints=[
        "A word has only a few pairs. Ask of each whether it is in `ranks`.",
        "Among those that are, `min` with a `key` finds the one with the lowest rank.",
        "In a loop: list the word's pairs that are in `ranks`. If there are none, return the "
        "pieces. Otherwise merge the one of lowest rank with `merge_pair`, and look again.",
    ],
    use=use_a_tokenizer,
)
def applying(trial: Trial) -> None:
    """Merges are applied in the order of learning, without going through all that there are."""
    ranks = ranked((b"u", b"g"), (b"h", b"ug"), (b"p", b"u"))
    words = [b"mug", b"hug", b"pug", b"pupug", b"hughug", b"cat", b"u", b""]
    compare_cases(trial, [(word, ranks) for word in words])
    learned = ranked(*learn_merges({random_word(trial, 8): 1 for _ in range(9)}, 10))
    compare_cases(trial, [(random_word(trial, 12), learned) for _ in range(6)])
    huge = HugeRanks(ranks)
    trial.compare(trial.call(b"hug", huge), [b"hug"])
    with trial.diagnosing(
        "the pieces are right, but GPT-2 has 50,000 merges, and a book would take hours. Go "
        "through the word's few pairs, and look each one up."
    ):
        trial.require(not huge.was_looped_over, "Your function goes through all of `ranks`.")


def merge_by(choose: Callable[[list[Pair]], Pair], word: bytes, ranks: Any) -> list[bytes]:
    pieces = single_bytes(word)
    while known := [pair for pair in pairwise(pieces) if pair in ranks]:
        pieces = merge_pair(pieces, choose(known))
    return pieces


right_pieces = copy_of(apply_merges)


@applying.mistake("the leftmost pair was merged first. Take the one with the lowest rank.")
def goes_left_to_right(word: bytes, ranks: dict[Pair, int]) -> list[bytes]:
    return merge_by(lambda known: known[0], word, ranks)


@applying.mistake("the highest rank was merged first. The pair learned first has the lowest.")
def takes_the_latest(word: bytes, ranks: dict[Pair, int]) -> list[bytes]:
    return merge_by(lambda known: max(known, key=ranks.__getitem__), word, ranks)


@applying.mistake("only pairs of single bytes were merged. A merge makes new pairs: look again.")
def looks_once(word: bytes, ranks: dict[Pair, int]) -> list[bytes]:
    known = {pair: ranks[pair] for pair in pairwise(single_bytes(word)) if pair in ranks}
    return right_pieces(word, known)


@chapter.exercise(
    "next_token_examples",
    next_token_examples,
    kind="builder",
    minutes=8,
    hints=[
        "An example uses `length + 1` tokens of the text. Where can the last one start?",
        "Make an array of places, with a row for each example, and index `tokens` with it.",
        "The starts are below `len(tokens) - length`. A column of starts plus the row "
        "`np.arange(length)` gives the places of the inputs. The targets are one place further.",
    ],
    use=lambda: next_token_examples(np.arange(5), 2, 1),
)
def cutting(trial: Trial) -> None:
    """Each target follows its input, and every example that fits is there, for any stride."""
    text = np.arange(10, 20)
    cases = [(text[:8], 3, 3), (text[:7], 3, 3), (text[:6], 3, 3), (text[:6], 3, 1), (text, 2, 4)]
    compare_cases(trial, [*cases, (trial.rng.integers(500, size=50), 7, 5)])
    with trial.diagnosing("it works if an example fits. If none does, the shapes are (0, length)."):
        compare_cases(trial, [(text[:3], 3, 1), (text[:1], 3, 2)])
    kinds = [np.asarray(each).dtype.kind for each in trial.call(text, 3, 3)]
    trial.require(set(kinds) <= set("iu"), "Tokens must stay integers, to be looked up in a table.")


right_examples = copy_of(next_token_examples)


@cutting.mistake("the targets are the inputs themselves. Each should be one place further on.")
def does_not_shift(tokens: Array, length: int, stride: int) -> tuple[Array, Array]:
    inputs, _ = right_examples(tokens, length, stride)
    return inputs, inputs


@cutting.mistake("an example has only one target here. Each of its positions needs one.")
def one_target(tokens: Array, length: int, stride: int) -> tuple[Array, Array]:
    inputs, targets = right_examples(tokens, length, stride)
    return inputs, targets[:, -1]


@cutting.mistake("an example whose last target is the text's last token fits, and was left out.")
def stops_early(tokens: Array, length: int, stride: int) -> tuple[Array, Array]:
    return right_examples(tokens[:-1], length, stride)


@chapter.exercise(
    "perplexity",
    perplexity,
    kind="builder",
    minutes=15,
    hints=[
        "Add up the negative log-probabilities of the targets, batch by batch. Divide and "
        "exponentiate only at the end.",
        "As in chapter 6, subtract each row's largest score first. Then a log-probability is a "
        "score less the logarithm of the sum of the exponentials.",
        "Flatten a batch's scores to (rows * length, vocabulary) and its targets to one axis. "
        "Then `scores[np.arange(len(scores)), targets]` picks each target's score.",
    ],
    use=lambda: perplexity(Transformer(2, 1), np.array([[0]]), np.array([[1]]), 1),
)
def measuring(trial: Trial) -> None:
    """It is right for any size of batch, for long texts, and for huge or infinite scores."""

    def check(table: Array, inputs: Any, targets: Any, batch_size: int) -> None:
        sizes_seen = []

        def predict(rows: Array) -> Array:
            """Give row t of `table` as the scores after the token t."""
            sizes_seen.append(len(rows))
            return table[rows]

        case = (predict, np.array(inputs), np.array(targets), batch_size)
        result = trial.call(*case)
        trial.given["table"], most = table, max(sizes_seen, default=0)
        trial.compare(result, perplexity(*case), tolerance=1e-4)
        trial.require(most <= batch_size, f"`predict` was given {most} rows at once.")

    table = np.log([[1 / 2, 1 / 4, 1 / 4], [3 / 4, 1 / 8, 1 / 8]])
    check(table, [[0, 1]], [[0, 2]], 1)
    with trial.diagnosing("it works for log-probabilities. Scores need a softmax to become those."):
        check(table + 1, [[0, 1]], [[0, 2]], 1)
    check(table, [[0], [0], [1]], [[0], [0], [2]], 2)
    check(table, [[0], [1]], [[1], [0]], 5)
    drawn = trial.rng.integers(5, size=(2, 41, 30))
    check(trial.rng.normal(size=(5, 5)), drawn[0], drawn[1], 16)
    with trial.diagnosing(
        "it works for ordinary scores, but not for extreme ones. Subtract each row's largest, pick "
        "out the target's by indexing, and stay with logarithms until the end."
    ):
        check(float32([[1000, 999, -np.inf], [-1000, -1001, -1002]]), [[0, 1]], [[1, 0]], 1)
        check(float32([[0, -800]]), [[0] * 20], [[0] * 19 + [1]], 1)


right_perplexity = copy_of(perplexity)


@measuring.mistake("this is the mean loss. The perplexity is its exponential.")
def returns_the_loss(predict: Any, inputs: Array, targets: Array, batch_size: int) -> float:
    return np.log(right_perplexity(predict, inputs, targets, batch_size))


def each_batch(predict: Any, inputs: Array, targets: Array, size: int) -> list[float]:
    starts = range(0, len(inputs), size)
    return [
        right_perplexity(predict, inputs[n : n + size], targets[n : n + size], size) for n in starts
    ]


@measuring.mistake(
    "the batches' perplexities were averaged. Average the losses, then exponentiate."
)
def averages_perplexities(predict: Any, inputs: Array, targets: Array, batch_size: int) -> float:
    return float(np.mean(each_batch(predict, inputs, targets, batch_size)))


@measuring.mistake("a short last batch counted as much as a full one. Each target counts equally.")
def averages_batches(predict: Any, inputs: Array, targets: Array, batch_size: int) -> float:
    return np.exp(np.mean(np.log(each_batch(predict, inputs, targets, batch_size))))


@chapter.exercise(
    "bigram_table",
    bigram_table,
    kind="builder",
    minutes=8,
    hints=[
        "Start with a table of floats that holds `smoothing` everywhere, and count into it.",
        "`counts[a, b] += 1` with arrays for `a` and `b` counts a repeated pair only once. Use a "
        "loop, or `np.add.at` as in chapter 5.",
        "The pairs are `tokens[:-1]` and `tokens[1:]`. Divide each row by its own sum, with "
        "`keepdims=True`, and take the logarithm.",
    ],
    use=lambda: bigram_table(np.arange(2), 2, 1),
)
def counting_pairs(trial: Trial) -> None:
    """Each row is a distribution, for repeated pairs and for tokens that never occur too."""
    cases = [
        (np.array([0, 1]), 2, 1),
        (np.array([0, 1, 0, 1, 1]), 2, 1),
        (np.array([2, 0]), 4, 0.5),
    ]
    compare_cases(trial, [*cases, (np.array([1]), 2, 1), (trial.rng.integers(5, size=60), 6, 0.01)])


right_table = copy_of(bigram_table)


@counting_pairs.mistake("these are the probabilities. The table holds their logarithms.")
def omits_the_logarithm(tokens: Array, vocabulary: int, smoothing: float) -> Array:
    return np.exp(right_table(tokens, vocabulary, smoothing))


@counting_pairs.mistake("`+=` with arrays of indices counts a repeated pair once. Use `np.add.at`.")
def counts_repeats_once(tokens: Array, vocabulary: int, smoothing: float) -> Array:
    counts = np.full((vocabulary, vocabulary), float(smoothing))
    counts[tokens[:-1], tokens[1:]] += 1
    return np.log(counts / counts.sum(axis=1, keepdims=True))


@counting_pairs.mistake("without `keepdims=True`, the sums of the rows divide the columns.")
def divides_columns(tokens: Array, vocabulary: int, smoothing: float) -> Array:
    counts = np.full((vocabulary, vocabulary), float(smoothing))
    np.add.at(counts, (tokens[:-1], tokens[1:]), 1)
    return np.log(counts / counts.sum(axis=1))


@counting_pairs.mistake("the row is the token that comes first, and the column the one after it.")
def reads_backwards(tokens: Array, vocabulary: int, smoothing: float) -> Array:
    return right_table(tokens[::-1], vocabulary, smoothing)


@chapter.exercise(
    "recurrent_forward",
    RecurrentModel.forward,
    kind="builder",
    minutes=12,
    hints=[
        "A Python loop over the positions builds the graph. `x[:, t]` picks position t of a node.",
        "Each state has the shape (N, width). Keep them all in a list.",
        "Make the first state from the first vector alone, and each later one from its vector "
        "and the state before. `stack(states, axis=1)` gives (N, length, width) for `self.head`.",
    ],
    use=lambda: RecurrentModel(3, 2)(np.array([[0, 1]])),
)
def recurring(trial: Trial) -> None:
    """The scores are right for any batch and any length, so each state builds on the last."""
    model = with_fixed_weights(RecurrentModel(3, 2))
    for value in [np.array([[2]]), np.array([[2, 0, 1]]), trial.rng.integers(3, size=(4, 5))]:
        feeds: dict[Node, Array] = {}
        args = (model, batch("tokens", value, feeds))
        trial.compare_graphs(trial.call(*args), trial.reference(*args), feeds)


def news_of(self: RecurrentModel, tokens: Node) -> list[Node]:
    return [self.from_token(self.tokens(tokens))[:, t] for t in range(sizes(tokens)[0])]


right_scores = copy_of(RecurrentModel.forward)


@recurring.mistake("no state was carried on, so each position knows only its own token.")
def has_no_memory(self: RecurrentModel, tokens: Node) -> Node:
    return self.head(stack([tanh(new) for new in news_of(self, tokens)], axis=1))


@recurring.mistake("only the last state was scored. Every position predicts its own next token.")
def scores_the_last(self: RecurrentModel, tokens: Node) -> Node:
    return right_scores(self, tokens)[:, -1]


@recurring.mistake("the states were stacked in front of the batch. Positions go on axis 1.")
def stacks_in_front(self: RecurrentModel, tokens: Node) -> Node:
    return stack([right_scores(self, tokens)[:, t] for t in range(sizes(tokens)[0])])


@chapter.exercise(
    "token_probabilities",
    token_probabilities,
    kind="builder",
    minutes=15,
    hints=[
        "Subtract the largest score before `np.exp`, or a tiny temperature overflows.",
        "`np.argsort(-probabilities)` lists the tokens from the likeliest down, and `np.cumsum` "
        "gives running totals.",
        "A token is kept if the total of those before it in that order is still below `top_p`. "
        "Set the others to 0, in their original places, and divide by the new sum.",
    ],
    use=lambda: Transformer(3, 2).generate(np.array([[0]]), 1, temperature=1),
)
def sampling(trial: Trial) -> None:
    """The temperature and then the cut are right, for extreme scores and for ties too."""
    scores = np.log([0.1, 0.6, 0.3])
    settings = [(1.0, 1.0), (0.5, 1.0), (1.0, 0.8), (1.0, 0.2), (0.5, 0.7), (1.0, 0.95)]
    compare_cases(trial, [(scores, *each) for each in settings])
    compare_cases(trial, [(3 * trial.rng.normal(size=40), 1.5, 0.9)])
    with trial.diagnosing("a tiny temperature or a huge score overflows. Subtract the largest."):
        compare_cases(trial, [(scores, 1e-6, 1.0), (float32([1000, -np.inf, 1001]), 1.0, 0.9)])
    with trial.diagnosing("rounding can keep a running total just below 1. Then keep every token."):
        compare_cases(trial, [(np.zeros(size), 1.0, 1.0) for size in [10, 7, 13]])
    with trial.diagnosing("tokens that tie were kept or dropped together. Keep just enough."):
        kept = np.sort(trial.call(np.zeros(4), 1.0, 0.4))
        trial.compare(kept, np.array([0, 0, 0.5, 0.5]), "The result, sorted,")


right_probabilities = copy_of(token_probabilities)


def cut_to(probabilities: Array, keep: Callable[[Array], Array]) -> Array:
    """Keep the tokens that `keep` picks from the running totals, likeliest first."""
    order = np.argsort(-probabilities)
    return probabilities * keep(np.cumsum(probabilities[order]))[np.argsort(order)]


@sampling.mistake("the scores were multiplied by the temperature. They are divided by it.")
def multiplies(scores: Array, temperature: float, top_p: float) -> Array:
    return right_probabilities(scores, 1 / temperature, top_p)


@sampling.mistake("the token that takes the total past `top_p` was dropped. It must be kept.")
def stops_short(scores: Array, temperature: float, top_p: float) -> Array:
    kept = cut_to(right_probabilities(scores, temperature, 1), lambda sums: sums <= top_p + 1e-9)
    return kept / kept.sum()


@sampling.mistake("the kept probabilities no longer sum to 1. Divide by their sum.")
def does_not_rescale(scores: Array, temperature: float, top_p: float) -> Array:
    is_kept = right_probabilities(scores, temperature, top_p) > 0
    return right_probabilities(scores, temperature, 1) * is_kept


@sampling.mistake("the probabilities came back sorted. Each must be in its own token's place.")
def stays_sorted(scores: Array, temperature: float, top_p: float) -> Array:
    return np.sort(right_probabilities(scores, temperature, top_p))[::-1]
