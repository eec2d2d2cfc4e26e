"""A linear layer on one-hot kinds, which adds up only the rows of the cells that hold something.

Its table has a row for each pair of a cell and a kind. `lookup[channel, kind]` is that
row's place among its cell's, or -1 for background, which floor always is.
"""

from __future__ import annotations

import math

import torch
from torch import Tensor

_MOST_INDICES = 2**25  # at once, where each takes some forty bytes


def sum_rows(table: Tensor, views: Tensor, lookup: Tensor) -> Tensor:
    """From (members, rows, width) and uint8 (members, count, cells, channels)."""
    pieces = views.chunk(max(math.ceil(views.numel() / _MOST_INDICES), 1), dim=1)
    sums = [_bags_of_rows(table, piece, lookup) for piece in pieces]
    return torch.cat(sums, dim=1) if len(sums) > 1 else sums[0]


def sum_rows_for_export(table: Tensor, views: Tensor, lookup: Tensor) -> Tensor:
    """In operators that every runtime has, for any number of views."""
    rows, weights = _rows_and_weights(table, views, lookup)
    return (torch.nn.functional.embedding(rows, table.flatten(0, 1)) * weights[..., None]).sum(
        dim=2
    )


def _bags_of_rows(table: Tensor, views: Tensor, lookup: Tensor) -> Tensor:
    rows, weights = (each.flatten(0, 1) for each in _rows_and_weights(table, views, lookup))
    sums = torch.nn.functional.embedding_bag(
        rows, table.flatten(0, 1), mode="sum", per_sample_weights=weights
    )
    return sums.view(*views.shape[:2], -1)


def _rows_and_weights(table: Tensor, views: Tensor, lookup: Tensor) -> tuple[Tensor, Tensor]:
    """Both are (members, count, cells × channels). Background has the weight 0."""
    members, _, cells, channels = views.shape
    places = lookup.flatten()[256 * torch.arange(channels, device=table.device) + views.long()]
    firsts = torch.arange(members * cells, device=table.device) * (table.shape[1] // cells)
    rows = firsts.view(members, 1, cells, 1) + places.clamp(min=0)
    return rows.flatten(2), (places >= 0).to(table.dtype).flatten(2)
