"""Names for kinds of array."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Reals = NDArray[np.float64]
Ints = NDArray[np.int64]
Solutions = NDArray[Any]  # a row of genes for each genome, or else an array of DEAP individuals
