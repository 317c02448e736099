"""Dividing work."""

from itertools import pairwise

CHUNKS_PER_WORKER = 2  # with one each, all would wait for the slowest


def even_slices(count: int, parts: int) -> list[slice]:
    """At most `parts` slices of nearly equal length that cover `range(count)`. None is empty."""
    bounds = pairwise(count * part // parts for part in range(parts + 1))
    return [slice(start, stop) for start, stop in bounds if stop > start]
