"""An encoder for each form of input. Each gives (members, count, width), before any activation."""

from __future__ import annotations

import math

import torch
from torch import Tensor, nn

from ...engine.definition.look import FLOOR, OUTSIDE
from ..specs import Input
from .compiled import elementwise, products, table_rows
from .compiled.chains import Operand
from .compiled.passes import Compilable, LayerChain, Operands, Tensors, compiles_for
from .copies import Copies
from .layers import MOST_COMPILED_WIDTH, Dense, Normaliser, squashed
from .sparse import sum_rows, sum_rows_for_export

_ROW_GAIN = 1.5  # since only a part of a view's cells hold anything
_FILTERS = 16
_MOST_CELLS = 128  # a picture is halved until it has no more


class Encoder(Compilable):
    """`encode` defines it. If it `compiles`, then `chained` adds the same work to a chain."""

    def __init__(self, given: Input, width: int) -> None:
        super().__init__()
        self.size, self.width = math.prod(given.shape), width

    def forward(self, inputs: Tensor) -> Tensor:
        return self.run({"inputs": inputs}, self.compiles(inputs))["features"]

    def encode(self, inputs: Tensor) -> Tensor:
        raise NotImplementedError

    def compiles(self, inputs: Tensor) -> bool:
        return False

    def chained(self, chain: LayerChain, inputs: Operand) -> Operand:
        raise NotImplementedError

    def in_torch(self, given: Tensors) -> Tensors:
        return {"features": self.encode(given["inputs"])}

    def add_to(self, chain: LayerChain, given: Operands) -> None:
        chain.output("features", self.chained(chain, given["inputs"]))

    def update_statistics(self, inputs: Tensor, mask: Tensor) -> None:
        """Update any running statistics."""


class SparseEncoder(Encoder):
    """For symbolic views. Floor and what is off the map add nothing, and so cost nothing."""

    lookup: Tensor

    def __init__(self, members: int, given: Input, width: int) -> None:
        super().__init__(given, width)
        self.shape, self.levels = given.shape, given.levels
        self.scale, self.background = (
            given.scale,
            (FLOOR, OUTSIDE) if given.form == "kinds" else (0,),
        )
        lookup, rows = torch.full((len(given.levels), 256), -1), 0
        for places, levels in zip(lookup, given.levels, strict=True):
            for kind in (kind for kind in range(levels) if kind not in self.background):
                places[kind], rows = rows, rows + 1
            places[levels:] = places[levels - 1]  # agents beyond those it met look like the last
        self.register_buffer("lookup", lookup, persistent=False)
        cells = (given.shape[0] // given.scale) * (given.shape[1] // given.scale)
        deviation = _ROW_GAIN / math.sqrt(cells * len(given.levels))
        self.table = nn.Parameter(torch.randn(members, cells * rows, width) * deviation)

    def encode(self, views: Tensor) -> Tensor:
        cells = views if self.scale == 1 else views[:, :, :: self.scale, :: self.scale]
        add_up = sum_rows_for_export if self.is_for_export else sum_rows
        return add_up(self.table, cells.flatten(2, 3), self.lookup)

    def compiles(self, inputs: Tensor) -> bool:
        fits = inputs.dtype == torch.uint8 and inputs.shape[2:].numel() == self.size
        return fits and compiles_for(self.table)

    def chained(self, chain: LayerChain, inputs: Operand) -> Operand:
        facts = torch.zeros(3, *self.shape, dtype=torch.int64)  # only a cell's first pixel counts
        firsts, lasts, blanks = facts[:, :: self.scale, :: self.scale, : len(self.levels)]
        cells, sizes = firsts.shape[0] * firsts.shape[1], self.lookup.amax(dim=1).cummax(0)[0] + 1
        of_cells = torch.arange(cells).view(*firsts.shape[:2], 1) * (self.table.shape[1] // cells)
        firsts[:] = of_cells + torch.cat([sizes.new_zeros(1), sizes[:-1]])
        lasts[:], blanks[:] = (torch.tensor(self.levels) - 1).clamp(min=0), self.background[-1]
        table, is_crowded = (
            chain.weights(self, "table"),
            OUTSIDE in self.background,
        )  # unlike planes
        return table_rows.sum_rows(chain, inputs, table, facts.flatten(1), is_crowded)


class PlanesEncoder(SparseEncoder):
    """For sparse planes, such as a grid's state. Any beyond those of `levels` hold counts."""

    def __init__(self, members: int, given: Input, width: int) -> None:
        super().__init__(members, given, width)
        self.kinds = len(given.levels)
        counts = math.prod(given.shape[:2]) * (given.shape[2] - self.kinds)
        self.counts = None
        if counts:
            deviation = _ROW_GAIN / math.sqrt(math.prod(given.shape))
            self.counts = nn.Parameter(torch.randn(members, counts, width) * deviation)

    def encode(self, planes: Tensor) -> Tensor:
        features = super().encode(planes[..., : self.kinds])
        if self.counts is None:
            return features
        return torch.baddbmm(
            features, planes[..., self.kinds :].flatten(2).float().log1p_(), self.counts
        )

    def chained(self, chain: LayerChain, inputs: Operand) -> Operand:
        features = super().chained(chain, inputs)
        if self.counts is not None:
            places = torch.arange(self.size).view(self.shape)[..., self.kinds :].flatten()
            logs, weight = (
                table_rows.log_counts(chain, inputs, places),
                chain.weights(self, "counts"),
            )
            elementwise.add(chain, features, products.dense(chain, logs, weight, None))
        return features


class PixelEncoder(Encoder):
    """Convolutions for RGB and grey views, in which bare floor reads as zero."""

    floor: Tensor

    def __init__(self, members: int, given: Input, width: int) -> None:
        super().__init__(given, width)
        self.scale = given.scale
        self.register_buffer("floor", torch.tensor(given.levels).float(), persistent=False)
        shape = given.shape[0] // given.scale, given.shape[1] // given.scale, len(given.levels)
        self.convolutions = Copies(members, lambda: Convolutions(*shape, width))

    def encode(self, pictures: Tensor) -> Tensor:
        cells = pictures[:, :, :: self.scale, :: self.scale]
        cells = cells if cells.ndim == 5 else cells[..., None]  # grey may have no axis of channels
        features: Tensor = self.convolutions((self.floor - cells).div_(120))
        return features


class Convolutions(nn.Module):
    """Sized for views of a few hundred cells, channels last."""

    def __init__(self, rows: int, cols: int, channels: int, width: int) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        while not layers or rows * cols > _MOST_CELLS:
            stride = 2 if rows * cols > _MOST_CELLS // 2 else 1
            layers += [nn.Conv2d(channels, _FILTERS, 3, stride, padding=1), nn.ReLU(inplace=True)]
            channels, rows, cols = _FILTERS, -(-rows // stride), -(-cols // stride)
        self.convolutions = nn.Sequential(*layers)
        self.summary = nn.Linear(channels * rows * cols, width)

    def forward(self, cells: Tensor) -> Tensor:
        features = self.convolutions(cells.permute(0, 3, 1, 2))
        summary: Tensor = self.summary(features.permute(0, 2, 3, 1).flatten(1))
        return summary


class NumberEncoder(Encoder):
    emphasis: Tensor

    def __init__(self, members: int, given: Input, width: int) -> None:
        super().__init__(given, width)
        self.normaliser = Normaliser(members, self.size)
        self.dense = Dense(members, self.size, width)
        self.register_buffer("emphasis", torch.tensor(given.emphasis or 1.0), persistent=False)

    def encode(self, numbers: Tensor) -> Tensor:
        features: Tensor = self.dense(
            self.normaliser(squashed(numbers.flatten(2))).mul_(self.emphasis)
        )
        return features

    def compiles(self, inputs: Tensor) -> bool:
        fits = inputs.shape[2:].numel() == self.size and self.width <= MOST_COMPILED_WIDTH
        return fits and compiles_for(inputs) and compiles_for(self.emphasis)

    def chained(self, chain: LayerChain, inputs: Operand) -> Operand:
        self.normaliser.chained(chain, inputs, scaled := chain.matrix(self.size), self.emphasis)
        return self.dense.chained(chain, scaled)

    def update_statistics(self, inputs: Tensor, mask: Tensor) -> None:
        self.normaliser.update_statistics(squashed(inputs.flatten(2).float()), mask)


class SetEncoder(Encoder):
    """Reads each neighbour beside the agent's own numbers, and keeps each feature's maximum.

    So neither the neighbours' order nor their number is part of the network.
    """

    def __init__(self, members: int, given: Input, width: int) -> None:
        super().__init__(given, width)
        self.own, self.row, self.count_at = given.rows
        own = self.own - 1  # without the count
        self.own_scale, self.row_scale = Normaliser(members, own), Normaliser(members, self.row)
        self.pair, self.deeper = Dense(members, own + self.row, width), Dense(members, width, width)
        self.summary = Dense(members, own + width, width)

    def encode(self, vectors: Tensor) -> Tensor:
        own, rows, is_used = self._parts(vectors)
        own, width = self.own_scale(own), self.summary.bias.shape[2]
        pairs = torch.cat([own.repeat(1, is_used.shape[1], 1), self.row_scale(rows)], dim=2)
        features = self.deeper(self.pair(pairs).relu_())
        features = features.view(*is_used.shape, width) * is_used[..., None]
        pooled = features.new_zeros((*own.shape[:2], width))
        for neighbour in features.unbind(1):
            pooled = pooled + (neighbour - pooled).relu_()  # `maximum` has a far slower gradient
        summary: Tensor = self.summary(torch.cat([own, pooled], dim=2))
        return summary

    def compiles(self, inputs: Tensor) -> bool:
        rest = inputs.shape[2:].numel() - self.own
        fits = rest >= 0 and rest % self.row == 0 and self.width <= MOST_COMPILED_WIDTH
        return fits and compiles_for(inputs) and compiles_for(self.pair.weight)

    def chained(self, chain: LayerChain, inputs: Operand) -> Operand:
        size, at, plain = self.own - 1, self.count_at, torch.ones(())
        joined = chain.matrix(size + self.width, has_gradient=True)
        own, pooled = joined.columns(0, size), joined.columns(size, joined.cols)
        elementwise.copy(chain, own.columns(0, at), inputs.columns(0, at))
        elementwise.copy(chain, own.columns(at, size), inputs.columns(at + 1, self.own))
        self.own_scale.chained(chain, own, own, plain)
        elementwise.copy(chain, pooled, chain.zeros(self.width))
        for place, start in enumerate(range(self.own, inputs.cols, self.row)):
            pair, row = chain.matrix(size + self.row), inputs.columns(start, start + self.row)
            elementwise.copy(chain, pair.columns(0, size), own)
            self.row_scale.chained(chain, row, pair.columns(size, pair.cols), plain)
            features = self.deeper.chained(
                chain, elementwise.relu(chain, self.pair.chained(chain, pair))
            )
            elementwise.keep_greater(chain, pooled, features, inputs.columns(at, at + 1), place)
        return self.summary.chained(chain, joined)

    def update_statistics(self, inputs: Tensor, mask: Tensor) -> None:
        own, rows, is_used = self._parts(inputs)
        self.own_scale.update_statistics(own, mask)
        self.row_scale.update_statistics(rows, (is_used * mask[:, None]).flatten(1))

    def _parts(self, vectors: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The rows go neighbour by neighbour, and the flags are (members, neighbours, count)."""
        before, count, after, rest = vectors.tensor_split(
            (self.count_at, self.count_at + 1, self.own), dim=2
        )
        places = torch.arange(rest.shape[2] // self.row, device=vectors.device)
        rows = rest.reshape(*rest.shape[:2], len(places), self.row).transpose(1, 2).flatten(1, 2)
        is_used = (places[:, None] < count.transpose(1, 2)).to(vectors.dtype)
        return squashed(torch.cat([before, after], dim=2)), squashed(rows), is_used


def encoder_for(members: int, given: Input, width: int) -> Encoder:
    kinds = {
        "kinds": SparseEncoder,
        "planes": PlanesEncoder,
        "pixels": PixelEncoder,
        "set": SetEncoder,
    }
    encoder: Encoder = kinds.get(given.form, NumberEncoder)(members, given, width)
    return encoder
