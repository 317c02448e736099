"""BLAKE2b (RFC 7693) of many short texts at once. `hashlib` takes one at a time, which a GPU would wait for."""

import math

import numpy as np
from numpy.typing import NDArray

from deapcta.core.jit import compiled, inlined
from deapcta.core.types import Array, Ints

BLOCK_BYTES, DIGEST_BYTES = 128, 8
FIRST_STATE = np.array([math.isqrt(prime << 128) % (1 << 64) for prime in (2, 3, 5, 7, 11, 13, 17, 19)], np.uint64)
# The order in which each round reads the message's 16 words.
ORDERS = (
    *("0123456789abcdef", "ea489fd61c02b753", "b8c052fdae367194", "7931dcbe265a40f8", "905724afe1bc683d"),
    *("2c6a0b834d75fe19", "c51fed4a0763928b", "db7ec13950f4862a", "6fe9b308c2d714a5", "a2847615fb9e3cd0"),
)
ROUNDS = np.array([[int(digit, 16) for digit in order] for order in ORDERS + ORDERS[:2]], np.uint8)


def digests(texts: Array) -> NDArray[np.uint64]:
    """For each byte string of at most 128 bytes, its digest of 8 bytes as a little-endian number."""
    blocks = texts.ravel().astype(f"S{BLOCK_BYTES}").view(np.uint64).reshape(-1, 16)
    return _digests(blocks, np.strings.str_len(texts).ravel()).reshape(texts.shape)


@inlined
def _mixed(a: int, b: int, c: int, d: int, first: int, second: int) -> tuple[int, int, int, int]:
    a, b, c, d = _half_mixed(a, b, c, d, first, 32, 24)
    return _half_mixed(a, b, c, d, second, 16, 63)


@inlined
def _half_mixed(a: int, b: int, c: int, d: int, word: int, d_turn: int, b_turn: int) -> tuple[int, int, int, int]:
    a += b + word
    d = _rotated(d ^ a, d_turn)
    return a, _rotated(b ^ (c + d), b_turn), c + d, d


@inlined
def _rotated(word: int, bits: int) -> int:
    return word >> np.uint64(bits) | word << np.uint64(64 - bits)  # type: ignore[return-value]


@compiled
def _digests(blocks: NDArray[np.uint64], lengths: Ints) -> NDArray[np.uint64]:
    found, state = np.empty(len(blocks), np.uint64), np.empty(16, np.uint64)
    keyless = FIRST_STATE[0] ^ np.uint64(0x01010000 + DIGEST_BYTES)
    for row, block in enumerate(blocks):
        for index in range(16):
            state[index] = FIRST_STATE[index % 8]
        state[0], state[12], state[14] = keyless, state[12] ^ np.uint64(lengths[row]), ~state[14]
        for order in ROUNDS:
            for part in range(8):  # four columns, then four diagonals
                a, slant = part % 4, part // 4
                b, c, d = 4 + (a + slant) % 4, 8 + (a + 2 * slant) % 4, 12 + (a + 3 * slant) % 4
                first, second = block[order[2 * part]], block[order[2 * part + 1]]
                state[a], state[b], state[c], state[d] = _mixed(state[a], state[b], state[c], state[d], first, second)
        found[row] = keyless ^ state[0] ^ state[8]
    return found
