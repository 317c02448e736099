"""Copies and launches, in order, on a CUDA stream of their own."""

import threading
from functools import cache, partial
from typing import Any

import numpy as np
from numba import cuda
from numpy.typing import DTypeLike

from deapcta.core.types import Array

_one_launch_at_a_time = threading.Lock()  # the CUDA simulator runs a kernel by changing its module's globals


@cache
def _compiled(kernel: Any) -> Any:
    # With no link-time optimisation, what runs is the PTX that the tests inspect.
    return (cuda.jit if cuda.config.ENABLE_CUDASIM else partial(cuda.jit, lto=False))(kernel)


class Queue:
    """It keeps an array for each role, because freeing one makes every stream wait."""

    def __init__(self) -> None:
        self._stream, self._arrays, self._pinned = cuda.stream(), dict[str, Any](), np.empty(0, np.float32)

    def array(self, role: str, shape: tuple[int, ...], dtype: DTypeLike) -> Any:
        if role not in self._arrays or self._arrays[role].shape != shape:
            self._arrays[role] = cuda.device_array(shape, dtype, stream=self._stream)
        return self._arrays[role]

    def pinned(self, shape: tuple[int, int]) -> Array:
        """Host memory that the GPU reads directly. It may be written again after the next `fetch`."""
        if len(self._pinned) < (size := shape[0] * shape[1]):
            self._pinned = cuda.pinned_array(size, np.float32)
        return self._pinned[:size].reshape(shape)

    def send(self, role: str, values: Array) -> Any:
        target = self.array(role, values.shape, values.dtype)
        target.copy_to_device(np.ascontiguousarray(values), stream=self._stream)
        return target

    def launch(self, kernel: Any, blocks: Any, threads: Any, *arguments: Any) -> None:
        with _one_launch_at_a_time:
            _compiled(kernel)[blocks, threads, self._stream](*arguments)

    def fetch(self, array: Any) -> Array:
        """Waits for all that came before."""
        values = array.copy_to_host(stream=self._stream)
        self._stream.synchronize()
        return values
