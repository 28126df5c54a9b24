"""Names for the kinds of array in use."""

import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
"""One flag for each row of the node table."""

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]

Rows = Ints
"""Positions in the node table."""

Scores = Floats | Ints | Mask
"""A sort key for each node. The lowest is best."""
