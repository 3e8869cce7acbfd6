"""Byte-pair encoding: learning which neighbouring pieces of text to merge, and merging them."""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Mapping
from itertools import pairwise

from minigrad.replaceable import replaceable

Pair = tuple[bytes, bytes]


def single_bytes(word: bytes) -> list[bytes]:
    """Cut a word into pieces of one byte each.

    >>> single_bytes(b"low")
    [b'l', b'o', b'w']
    """
    return [word[at : at + 1] for at in range(len(word))]


@replaceable
def merge_pair(pieces: list[bytes], pair: Pair) -> list[bytes]:
    """Return a new list in which each occurrence of `pair` has become a single piece.

    `pieces` is a list of `bytes`, and `pair` a tuple of two. It occurs wherever its first piece
    is directly followed by its second. Work from left to right, and use no piece twice.
    """
    merged, at = [], 0
    while at < len(pieces):
        if pieces[at] == pair[0] and at + 1 < len(pieces) and pieces[at + 1] == pair[1]:
            merged.append(pair[0] + pair[1])
            at += 2
        else:
            merged.append(pieces[at])
            at += 1
    return merged


@replaceable
def learn_merges(words: Mapping[bytes, int], count: int) -> list[Pair]:
    """Return a list of `count` pairs to merge, in the order in which they were learned.

    `words` is a dict from each word, as `bytes`, to the number of times that it occurs in a text.
    A word starts as `single_bytes(word)`. In each round, find the pair of neighbouring pieces that
    is most frequent in the text, and merge it in every word with `merge_pair`. Pairs may overlap:
    "aaa" holds (a, a) twice. If several are equally frequent, any of them will do. Stop early if
    no word has two pieces left.
    """
    spellings = {word: single_bytes(word) for word in words}
    merges: list[Pair] = []
    while len(merges) < count:
        frequency: Counter[Pair] = Counter()
        for word, pieces in spellings.items():
            for pair in pairwise(pieces):
                frequency[pair] += words[word]
        if not frequency:
            break
        best = max(frequency, key=frequency.get)  # type: ignore[arg-type]
        merges.append(best)
        for word in words:
            if best[0] + best[1] in word:
                spellings[word] = merge_pair(spellings[word], best)
    return merges


@replaceable
def apply_merges(word: bytes, ranks: Mapping[Pair, int]) -> list[bytes]:
    """Return the list of pieces that `word` becomes, starting from `single_bytes(word)`.

    `ranks` is a dict from each learned pair to its place in the order of learning, from 0. Of
    the pairs that the word holds at present, merge the one that was learned first, and go on
    until it holds none. `ranks` may be huge, so look pairs up in it and never loop over it.
    """
    pieces = single_bytes(word)
    while True:
        known = [pair for pair in pairwise(pieces) if pair in ranks]
        if not known:
            break
        earliest = min(known, key=lambda pair: ranks[pair])
        pieces = merge_pair(pieces, earliest)
    return pieces


def apply_merges_by_heap(word: bytes, ranks: Mapping[Pair, int]) -> list[bytes]:
    """Do what `apply_merges` does, without going through a very long word once for each merge."""
    end_of = {start: start + 1 for start in range(len(word))}  # of the piece that starts there
    start_of = {end: start for start, end in end_of.items()}
    heap: list[tuple[int, int, int, int]] = []

    def offer(middle: int) -> None:
        if middle in start_of and middle in end_of:
            start, end = start_of[middle], end_of[middle]
            if (rank := ranks.get((word[start:middle], word[middle:end]))) is not None:
                heapq.heappush(heap, (rank, start, middle, end))

    for middle in range(len(word)):
        offer(middle)
    while heap:
        _, start, middle, end = heapq.heappop(heap)
        if end_of.get(start) == middle and end_of.get(middle) == end:  # both are still as they were
            del end_of[middle], start_of[middle]
            end_of[start], start_of[end] = end, start
            offer(start)
            offer(end)
    return [word[start:end] for start, end in end_of.items()]
