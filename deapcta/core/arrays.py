"""Loops over arrays for kernels, where NumPy's forms would allocate."""

from typing import Any

from numpy.typing import NDArray

from deapcta.core.jit import inlined


@inlined
def copy(source: NDArray[Any], target: NDArray[Any]) -> None:
    for index in range(len(source)):
        target[index] = source[index]


@inlined
def are_equal(one: NDArray[Any], other: NDArray[Any]) -> bool:
    for index in range(len(one)):  # noqa: SIM110 (Numba compiles no generators)
        if one[index] != other[index]:
            return False
    return True
