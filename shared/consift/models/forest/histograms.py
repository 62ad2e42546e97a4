"""Cumulative sums of a node's targets in the order of one column, by a counting sort."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from consift.models.forest.lanes import (
    WORD,
    Vector,
    count_ones,
    inlined,
    mask_bits,
    quad_at,
    quad_of,
    store,
    trailing_zeros,
    word_at,
)
from consift.models.forest.structures import ONE, RANKS_AT_ONCE, ZERO, Histogram, Node, Work

_WORD = np.uint64(WORD)
_FEW_WORDS = 16


@inlined
def fill_histogram(work: Work, node: Node, column: np.uint64, quad: int, n_before: int) -> int:
    """Fill in the histogram's ranks and left sums, and return how many there are.

    Flags mark the ranks that occur, and are read a word at a time. With many levels most words
    are empty, so a second bitmap marks the others, and later quads reuse the `n_before` ranks of
    the first. Both ways add the same numbers in the same order.
    """
    rows, histogram = work.queues.rows, work.histogram
    n_words = (work.columns.n_levels[column] + _WORD - ONE) // _WORD
    sparse = n_words > _FEW_WORDS
    for at in range(node.stop - node.start):
        rank = work.columns.ranks[column, rows[node.start + at]]
        deviation = quad_at(work.scratch.deviations, (quad, at))
        store(histogram.sums, rank, quad_at(histogram.sums, rank) + deviation)
        if not sparse:
            histogram.seen[rank] = 1
        elif not quad:
            histogram.seen[rank] = histogram.seen_words[rank // _WORD] = 1
    count, left = ZERO, quad_of(np.float32(0))
    if sparse:
        count = np.uint64(n_before) if quad else _list_ranks(histogram, n_words)
        for at in range(count):
            left = _add_rank(histogram, histogram.ranks[at], at, left)
    else:
        for word in range(n_words):
            seen = _take_flags(histogram.seen, word)
            while seen:
                rank = histogram.ranks[count] = word * _WORD + trailing_zeros(seen)
                seen &= seen - ONE
                left = _add_rank(histogram, rank, count, left)
                count += ONE
    return np.int64(count)  # type: ignore[return-value]


@inlined
def _list_ranks(histogram: Histogram, n_words: np.uint64) -> np.uint64:
    count = ZERO
    for part in range((n_words + _WORD - ONE) // _WORD):
        words = _take_flags(histogram.seen_words, part)
        while words:
            word = part * _WORD + trailing_zeros(words)
            words &= words - ONE
            seen = _take_flags(histogram.seen, word)
            at, count = count, count + count_ones(seen)
            while seen:
                # Writing past the last rank costs less than a branch that cannot be predicted.
                for _ in range(RANKS_AT_ONCE):
                    histogram.ranks[at] = word * _WORD + trailing_zeros(seen)
                    seen &= seen - ONE
                    at += ONE
    return count


@inlined
def _take_flags(flags: NDArray[np.uint8], word: Any) -> Any:
    """Clear one word of flags, and return what they were as bits."""
    taken = word_at(flags, word)
    store(flags, word, taken & 0)
    return mask_bits(taken != 0)


@inlined
def _add_rank(histogram: Histogram, rank: Any, place: Any, left: Vector) -> Vector:
    """Move one rank's sums into the left sums."""
    left += quad_at(histogram.sums, rank)
    store(histogram.sums, rank, quad_of(np.float32(0)))
    store(histogram.left_sums, place, left)
    return left
