"""Mean Hamming distance within a group, exactly and in linear time.

If c of N traces have a bit set, it adds N − c to the summed distance of each trace that has it, and
c to the others'. So trace i's sum is Σ c + Σ over its set bits of (N − 2c). The counts are held as
bit planes, which turns that second sum into a few popcounts a word.

Two traces of different lengths are compared over the steps that both ran.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba import types
from numba.extending import lower_builtin, type_callable
from numpy.typing import NDArray

from deapcta.core.arrays import are_equal
from deapcta.core.errors import DeapctaError
from deapcta.core.jit import compiled, inlined
from deapcta.core.traces import STEPS_PER_WORD, Trace, pack, steps_run
from deapcta.core.types import Array, Ints, Reals

Words = NDArray[np.uint64]

WORDS_AT_ONCE = 192  # so that their planes stay in the first-level cache


class Differences(NamedTuple):
    """For each trace, the bits in which it differs from all of the group; and the bits in the longest comparison.

    `overlap` is the share of those bits that each trace has in common with another, on average.
    """

    visible: Ints
    hidden: Ints
    visible_bits: int
    hidden_bits: int
    overlap: Reals | float = 1.0

    def mean(self, visible: float = 1, hidden: float = 1) -> NDArray[np.float64]:
        """The mean share of bits that differ, with a weight for each kind of bit."""
        compared = len(self.visible) * (visible * self.visible_bits + hidden * self.hidden_bits)
        return (visible * self.visible + hidden * self.hidden) / ((compared or 1) * self.overlap)

    def overall(self) -> tuple[float, float]:
        """The share of visible bits, and of hidden bits, that differ between two traces on average."""
        pairs, visible, hidden = (
            len(self.visible) ** 2 * float(np.mean(self.overlap)),
            self.visible.sum(),
            self.hidden.sum(),
        )
        return visible / (pairs * self.visible_bits or 1), hidden / (pairs * self.hidden_bits or 1)


def differences(traces: Sequence[Trace], every: int = 1, until: int | None = None) -> Differences:
    """Compare each trace with the whole group, at each `every`-th of a trial's first `until` steps.

    Trials are aligned at their first step. Hidden neurons are matched by mark, and one that a trace
    lacks counts as zeros. So do the steps and trials that it lacks, if traces are `padded`.
    """
    visible = traces[0].visible
    if any(trace.visible != visible for trace in traces):
        raise DeapctaError("all traces must record the same number of inputs and outputs")
    rows, lengths = aligned(traces)
    steps, ran = lengths.max(axis=0), steps_run(lengths, rows.shape[2])
    if every > 1 or until is not None:
        step = np.arange(rows.shape[2] * STEPS_PER_WORD)
        kept = (step % every == 0) & (step < np.minimum(steps, until or len(step))[:, None])
        for words in (rows, ran):
            words &= pack(kept, rows.shape[2])
        steps = kept.sum(axis=1)

    # Each row belongs to one trace and one channel: an input, an output or a mark.
    sizes = [len(trace.words) for trace in traces]
    owners = np.repeat(np.arange(len(traces)), sizes)
    is_hidden = np.arange(len(rows)) - np.repeat(np.cumsum(sizes) - sizes, sizes) >= visible
    marks, mark_numbers = np.unique(np.concatenate([trace.marks for trace in traces]), return_inverse=True)
    channels = np.empty(len(rows), np.int64)
    channels[~is_hidden], channels[is_hidden] = (np.tile(np.arange(visible), len(traces)), visible + mark_numbers)
    ends = np.cumsum(np.bincount(channels))

    sums = np.zeros((len(traces), 2, 2), np.int64)
    sum_channels(rows.reshape(len(rows), -1), np.argsort(channels, kind="stable"), ends, owners, visible, sums)
    bits = visible * int(steps.sum()), len(marks) * int(steps.sum())
    if (lengths == lengths[0]).all() or all(trace.padded for trace in traces):
        return Differences(*summed_distances(sums).T, *bits)  # type: ignore[call-arg]
    return over_common_steps(rows, owners, is_hidden, ran, sums, bits)


def summed_distances(sums: Ints) -> Ints:
    """The formula above. `sums[trace, kind]` is a trace's set bits, and the sum of the counts at them."""
    own, shared = sums[..., 0], sums[..., 1]
    return own.sum(axis=0) + len(own) * own - 2 * shared


def over_common_steps(
    rows: Words, owners: Ints, is_hidden: Array, ran: Words, sums: Ints, bits: tuple[int, int]
) -> Differences:
    """Two traces differ in each one's set bits at the steps that the other ran, less twice those that both set.

    Args:
        rows, owners, is_hidden: every neuron of every trace, whose it is, and its kind.
        ran: for each trace, a bit for each step that it ran.
    """
    rows, ran, everyone = rows.reshape(len(rows), -1), ran.reshape(len(ran), -1), np.arange(len(ran))
    differing = -2 * sums[..., 1]
    # A cached kernel returns a copy of the dtype, with which `add.at` is 20 times slower.
    np.add.at(differing.reshape(-1), 2 * owners + is_hidden, overlaps(rows, ran, everyone).view(np.int64))
    for kind, is_of_kind in enumerate((~is_hidden, is_hidden)):
        differing[:, kind] += overlaps(ran, rows, np.flatnonzero(is_of_kind))
    common = overlaps(ran, ran, everyone) - np.bitwise_count(ran).sum(axis=1, dtype=np.int64)
    longest = int(np.bitwise_count(np.bitwise_or.reduce(ran)).sum())
    return Differences(differing[:, 0], differing[:, 1], *bits, common.clip(1) / ((len(ran) - 1) * longest))


def aligned(traces: Sequence[Trace]) -> tuple[Words, Ints]:
    """All neurons of all traces, padded to one shape; and the length of each trace's trials."""
    trials, words = np.max([*{trace.words.shape[1:] for trace in traces}], axis=0).tolist()
    lengths = np.array([(*trace.steps, *[0] * (trials - len(trace.steps))) for trace in traces])
    return np.concatenate([_padded(trace.words, trials, words) for trace in traces]), lengths


def _padded(words: Words, trials: int, length: int) -> Words:
    if words.shape[1:] == (trials, length):
        return words
    padded = np.zeros((len(words), trials, length), np.uint64)
    padded[:, : words.shape[1], : words.shape[2]] = words
    return padded


def popcount(word: np.uint64) -> np.uint64:
    return np.uint64(np.bitwise_count(word))


type_callable(popcount)(lambda context: lambda word: word)
lower_builtin(popcount, types.uint64)(lambda context, builder, signature, values: builder.ctpop(values[0]))


@inlined
def common_bits(a: Words, b: Words) -> int:
    total = np.uint64(0)
    for word in range(len(a)):
        total += popcount(a[word] & b[word])
    return np.int64(total)  # type: ignore[return-value]


@inlined
def levels_for(count: int) -> int:
    levels = 1
    while count >> levels:
        levels += 1
    return levels


@inlined
def count_in_planes(rows: Words, members: Ints, first: int, planes: Words, waiting: Words, carry: Words) -> None:
    """Add up rows bit by bit, from word `first` on. A carry waits for a partner, so a row costs one full adder."""
    for added in range(1 << len(planes)):  # rows of zeros flush the waiting carries
        row = rows[members[min(added, len(members) - 1)], first:]
        keep = ~np.uint64(0) if added < len(members) else np.uint64(0)
        for word in range(len(carry)):
            carry[word] = row[word] & keep
        level = 0
        while added >> level & 1:
            plane, partner = planes[level], waiting[level]
            for word in range(len(carry)):
                a, b, c = plane[word], partner[word], carry[word]
                plane[word], carry[word] = a ^ b ^ c, (a & b) | ((a ^ b) & c)
            level += 1
        partner = waiting[level]
        for word in range(len(carry)):
            partner[word] = carry[word]


@inlined
def set_bits_and_their_counts(row: Words, planes: Words) -> tuple[int, int]:
    """How many bits a row has set, and the sum of the group's counts at those bits."""
    own, shared = common_bits(row, row), np.int64(0)
    for level in range(len(planes) if own else 0):
        shared += common_bits(row, planes[level]) << level
    return own, shared  # type: ignore[return-value]


@compiled
def sum_channels(rows: Words, order: Ints, ends: Ints, owners: Ints, visible: int, sums: Ints) -> None:
    """Add to `sums`. `order` lists the rows channel by channel, and each channel's rows stop at its `ends`."""
    start = 0
    for channel in range(len(ends)):
        members, kind = order[start : ends[channel]], 0 if channel < visible else 1
        start, levels = ends[channel], levels_for(len(members))
        planes = np.zeros((levels, rows.shape[1]), np.uint64)
        scratch = np.zeros((levels + 2, rows.shape[1]), np.uint64)
        count_in_planes(rows, members, 0, planes, scratch, scratch[-1])
        for member in members:
            own, shared = set_bits_and_their_counts(rows[member], planes)
            sums[owners[member], kind, 0] += own
            sums[owners[member], kind, 1] += shared


@compiled
def sum_alike(traces: Words, members: Ints, visible_words: int) -> Ints:
    """`sums` for traces of one shape, each a row. Short neurons are then taken many at a time."""
    sums, levels, first = np.zeros((len(members), 2, 2), np.int64), levels_for(len(members)), 0
    while first < traces.shape[1]:
        kind = 0 if first < visible_words else 1
        stop = min(first + WORDS_AT_ONCE, traces.shape[1] if kind else visible_words)
        planes, scratch = np.zeros((levels, stop - first), np.uint64), np.zeros((levels + 2, stop - first), np.uint64)
        count_in_planes(traces, members, first, planes, scratch, scratch[-1])
        for place in range(len(members)):
            own, shared = set_bits_and_their_counts(traces[members[place], first:stop], planes)
            sums[place, kind, 0] += own
            sums[place, kind, 1] += shared
        first = stop
    return sums


@compiled
def overlaps(rows: Words, others: Words, members: Ints) -> Ints:
    """For each row, the set bits that it has in common with these members of `others`, summed over them."""
    levels, found = levels_for(len(members)), np.zeros(len(rows), np.int64)
    planes, scratch = np.zeros((levels, rows.shape[1]), np.uint64), np.zeros((levels + 2, rows.shape[1]), np.uint64)
    if len(members):
        count_in_planes(others, members, 0, planes, scratch, scratch[-1])
    digits = planes.T.copy()  # rows are short and often zero, so a word at a time is fastest
    for row in range(len(rows)):
        total = np.int64(0)
        for word in range(rows.shape[1]):
            bits = rows[row, word]
            for level in range(levels if bits else 0):
                total += np.int64(popcount(bits & digits[word, level])) << level
        found[row] = total
    return found


@compiled
def starts_are_equal(traces: Words, these: Ints, those: Ints, words: int) -> NDArray[np.bool_]:
    """Whether each pair of traces agrees in its first `words` words."""
    equal = np.empty(len(these), np.bool_)
    for pair in range(len(these)):
        equal[pair] = are_equal(traces[these[pair], :words], traces[those[pair], :words])
    return equal
