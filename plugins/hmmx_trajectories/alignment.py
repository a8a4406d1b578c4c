"""Elastic alignment of one sequence with many. The innermost loop runs across the many, which
lets the processor's vector units work on several at once."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from hmmx.arrays import Array, integers
from hmmx.inference.jit import kernel
from hmmx.inference.threads import parallel_map

_LANES = 128

Align = Callable[[Array, Array, Array], Array]


class Block(NamedTuple):
    """Sequences of similar length, padded and laid side by side."""

    members: Array  # [W] their places among all the sequences
    values: Array  # [T, D, W]
    lengths: Array  # [W]


def pack(sequences: Sequence[Array]) -> list[Block]:
    lengths = integers([len(sequence) for sequence in sequences])
    order, blocks = np.argsort(lengths, kind="stable"), []
    for members in np.split(order, range(_LANES, len(order), _LANES)):
        values = np.zeros((*sequences[members[-1]].shape, len(members)), np.float32)
        for lane, member in enumerate(members):
            values[: lengths[member], :, lane] = sequences[member]
        blocks.append(Block(members, values, lengths[members]))
    return blocks


def align_all(align: Align, sequences: Sequence[Array], blocks: Sequence[Block]) -> Array:
    """[sequences, packed sequences] results of `align(sequence, values, lengths)`."""
    table = np.empty((len(sequences), sum(len(block.members) for block in blocks)))

    def fill(row: int) -> None:
        sequence = np.ascontiguousarray(sequences[row], np.float32)
        for members, values, lengths in blocks:
            table[row, members] = align(sequence, values, lengths)

    parallel_map(fill, range(len(sequences)))
    return table


@kernel
def _squared_gaps(frame: Array, others: Array, out: Array) -> None:
    for lane in range(len(out)):
        out[lane] = 0.0
    for d in range(len(frame)):
        value = frame[d]
        for lane in range(len(out)):
            gap = value - others[d, lane]
            out[lane] += gap * gap


@kernel
def warp(sequence: Array, values: Array, lengths: Array) -> Array:
    """Dynamic time warping: the mean Euclidean gap along the best path.

    A diagonal step counts twice, so that every path has the same total weight, n + m.
    """
    width, lanes = len(values), len(lengths)
    table = np.full((2, width + 1, lanes), np.inf, np.float32)
    table[1, 0] = 0.0
    gaps = np.empty(lanes, np.float32)
    for i in range(len(sequence)):
        row, above = table[i % 2], table[1 - i % 2]
        for j in range(width):
            _squared_gaps(sequence[i], values[j], gaps)
            out, left, up, corner = row[j + 1], row[j], above[j + 1], above[j]
            for lane in range(lanes):
                gap = np.sqrt(gaps[lane])
                straight = left[lane] if left[lane] < up[lane] else up[lane]
                diagonal = corner[lane] + gap
                out[lane] = gap + (diagonal if diagonal < straight else straight)
        table[1, 0] = np.inf
    result = np.empty(lanes)
    for lane in range(lanes):
        total = table[(len(sequence) - 1) % 2, lengths[lane], lane]
        result[lane] = total / (len(sequence) + lengths[lane])
    return result


@kernel
def unmatched(sequence: Array, values: Array, lengths: Array) -> Array:
    """The share of the shorter sequence outside the longest common subsequence.

    Two frames match if they lie within 1 of each other.
    """
    width, lanes = len(values), len(lengths)
    table = np.zeros((2, width + 1, lanes), np.float32)
    gaps = np.empty(lanes, np.float32)
    for i in range(len(sequence)):
        row, above = table[i % 2], table[1 - i % 2]
        for j in range(width):
            _squared_gaps(sequence[i], values[j], gaps)
            out, left, up, corner = row[j + 1], row[j], above[j + 1], above[j]
            for lane in range(lanes):
                skipped = left[lane] if left[lane] > up[lane] else up[lane]
                matched = corner[lane] + np.float32(1)
                out[lane] = matched if gaps[lane] <= np.float32(1) else skipped
    result = np.empty(lanes)
    for lane in range(lanes):
        common = table[(len(sequence) - 1) % 2, lengths[lane], lane]
        result[lane] = 1 - common / min(len(sequence), lengths[lane])
    return result
