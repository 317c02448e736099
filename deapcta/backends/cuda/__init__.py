"""Studies on an NVIDIA GPU: many runs advance together, on the same step as the CPU engine."""

import importlib.util

import numpy as np

from deapcta.core.errors import DeapctaError

if importlib.util.find_spec("numba_cuda") is None:
    raise DeapctaError("device cuda needs numba-cuda: install deapcta with the extra cuda12 or cuda13")
if not hasattr(np, "row_stack"):  # NumPy 2.5 dropped this alias, which numba-cuda 0.30 still looks up
    vars(np)["row_stack"] = np.vstack


from numba.cuda.core import rewrites

from deapcta.worlds.compiler import operators

operators.register_with(rewrites)
