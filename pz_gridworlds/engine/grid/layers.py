"""A grid's layers as NumPy sees them."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .cells import MARGIN


def unpadded(cells: NDArray[Any], height: int, width: int) -> NDArray[Any]:
    """A view of a layer, or of a batch of them, as rows and columns."""
    stride = width + MARGIN
    rows = cells[..., MARGIN * stride : (height + MARGIN) * stride]
    return rows.reshape(*cells.shape[:-1], height, stride)[..., MARGIN:]


def layer(w: Any, name: str) -> NDArray[np.uint8]:
    """Returns a view, as rows and columns, of the layer of this `name`.

    That is `ground`, `marks`, `bodies` or `plan`.
    """
    return unpadded(np.frombuffer(getattr(w, name), np.uint8), w.height, w.width)
