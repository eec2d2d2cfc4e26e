"""Adam, or Muon for the hidden layers and Adam for the rest. Both treat each member apart."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.optim.adam import adam

from ..policies.networks.compiled import steps
from ..policies.networks.compiled.passes import compiles_for
from ..policies.networks.compiled.steps import MOMENTUM, MUON_RATE, Step
from ..policies.networks.copies import shares_of
from ..policies.networks.layers import MOST_COMPILED_WIDTH, Dense
from ..policies.networks.network import Network, Tensors

_ADAM: dict[str, Any] = {"beta1": steps.BETAS[0], "beta2": steps.BETAS[1], "eps": steps.EPSILON}
_ADAM |= {"weight_decay": 0.0, "amsgrad": False, "maximize": False}


class _Block(NamedTuple):
    """A weight's rows that have always stepped together, and so share a count of steps."""

    members: range
    state: Tensors


class Optimiser:
    def __init__(self, network: Network, kind: str) -> None:
        named = {name: p for name, p in network.named_parameters() if p.requires_grad}
        dense = (module.weight for module in network.modules() if isinstance(module, Dense))
        width, members = network.spec.hidden, range(network.members)
        square = {w for w in dense if kind == "muon" and min(w.shape[1:]) >= width}
        self._shares = [shares_of(network, named, member) for member in members]
        owners = {
            share.tensor: members if share.row is not None else range(member, member + 1)
            for member, shares in enumerate(self._shares)
            for share in shares.values()
        }
        self._blocks: dict[Tensor, list[_Block]] = {
            p: [_Block(owners[p], _first_state(p, p in square))] for p in named.values()
        }
        self._steps: dict[tuple[int, ...], Step] = {}
        self._is_narrow = not square or width <= MOST_COMPILED_WIDTH

    def step(
        self, learning_rate: float | Tensor, max_gradient_norm: float, members: Collection[int]
    ) -> None:
        """It uses up the gradients. Nothing changes for the members that are not listed."""
        if self._is_narrow and all(map(_compiles, self._blocks)):
            self._compiled_step(float(learning_rate), max_gradient_norm, members)
        else:
            self._step_in_torch(learning_rate, max_gradient_norm, members)

    def state_of(self, member: int) -> Tensors:
        state = {}
        for name, share in self._shares[member].items():
            (block,) = (each for each in self._blocks[share.tensor] if member in each.members)
            for key, tensor in block.state.items():
                is_whole = key == "step" or share.row is None
                state[f"{name}/{key}"] = tensor if is_whole else tensor[block.members.index(member)]
        return state

    def restore(self, members: list[Tensors]) -> None:
        """A member that had not learnt yet may have no state."""
        counts = [{k: float(t) for k, t in own.items() if k.endswith("/step")} for own in members]
        if any(own != counts[0] for own in counts):
            self._split()
        for member, saved in enumerate(members):
            for name, own in self.state_of(member).items():
                if name in saved:
                    if saved[name].shape != own.shape:
                        raise ValueError(f"its optimiser has no {name} shaped {(*own.shape,)}")
                    own.copy_(saved[name])

    @torch.no_grad()
    def _step_in_torch(
        self, learning_rate: float | Tensor, max_gradient_norm: float, members: Collection[int]
    ) -> None:
        if len(members) < len(self._shares):
            self._split()
        self._clip(max_gradient_norm)
        for_adam = []
        for _, weight, gradient, state in self._take_gradients(members):
            if "momentum" in state:
                _muon_step(weight, gradient, state["momentum"], learning_rate)
            else:
                for_adam.append((weight, gradient, *state.values()))
        if for_adam:
            _adam_step(for_adam, learning_rate)

    def _compiled_step(self, rate: float, max_norm: float, members: Collection[int]) -> None:
        """Member by member, each with the weights that have a gradient."""
        self._split()
        by_member: dict[int, list[tuple[Tensor, Tensor, Tensors]]] = {k: [] for k in members}
        for member, weight, gradient, state in self._take_gradients(members):
            by_member[member].append((weight, gradient, state))
        for entries in filter(None, by_member.values()):
            weights, own_gradients, states = zip(*entries, strict=True)
            if (key := tuple(map(id, states))) not in self._steps:
                self._steps[key] = Step(states)
            self._steps[key](weights, own_gradients, rate, max_norm)

    def _take_gradients(
        self, members: Collection[int]
    ) -> Iterator[tuple[int, Tensor, Tensor, Tensors]]:
        """For each of these members' blocks: its first member, weight, gradient and state."""
        for whole, blocks in self._blocks.items():
            if (gradients := whole.grad) is None:
                continue
            whole.grad = None
            rows = [(whole, gradients)]
            if len(blocks) > 1:
                rows = [
                    *zip(
                        whole.detach().chunk(len(blocks)), gradients.chunk(len(blocks)), strict=True
                    )
                ]
            for (weight, gradient), (own, state) in zip(rows, blocks, strict=True):
                if own.start in members:
                    yield own.start, weight, gradient, state

    def _split(self) -> None:
        """From now on, each member counts its own steps."""
        for blocks in self._blocks.values():
            members, state = blocks[0]
            if len(members) > 1:
                blocks[:] = (
                    _Block(
                        range(k, k + 1),
                        {
                            key: t.clone() if key == "step" else t[k : k + 1]
                            for key, t in state.items()
                        },
                    )
                    for k in members
                )

    def _clip(self, most: float) -> None:
        """Each member's whole gradient is scaled down to this length, if it is longer."""
        shares = [
            (member, share.tensor.grad, share.row)
            for member, own in enumerate(self._shares)
            for share in own.values()
            if share.tensor.grad is not None
        ]
        if not shares:
            return
        stacked = [grad.view(len(grad), -1) for _, grad, row in shares if row == 0]
        apart = [(member, grad) for member, grad, row in shares if row is None]
        lengths = [torch.linalg.vector_norm(each, dim=1) for each in stacked]
        squares = torch.stack(lengths or [shares[0][1].new_zeros(len(self._shares))])
        squares = squares.square_().sum(dim=0)
        for member, grad in apart:
            squares[member] += torch.linalg.vector_norm(grad).square_()
        scales = (most / (squares.sqrt_() + steps.LEAST_LENGTH)).clamp_(max=1)[:, None]
        for gradient in stacked:
            gradient.mul_(scales)
        for member, grad in apart:
            grad.mul_(scales[member, 0])


def _compiles(weight: Tensor) -> bool:
    gradient = weight.grad
    is_dense = gradient is None or (not gradient.is_sparse and gradient.is_contiguous())
    return is_dense and weight.is_contiguous() and compiles_for(weight)


def _first_state(weight: Tensor, is_muons: bool) -> Tensors:
    if is_muons:
        return {"momentum": torch.zeros_like(weight)}
    moments = {key: torch.zeros_like(weight) for key in ("exp_avg", "exp_avg_sq")}
    return moments | {"step": torch.zeros((), device=weight.device)}


def _adam_step(entries: list[tuple[Tensor, ...]], learning_rate: Any) -> None:
    """As a function, since the class `torch.optim.Adam` takes longer than its kernel does."""
    weights, gradients, means, squares, counts = map(list, zip(*entries, strict=True))
    adam(weights, gradients, means, squares, [], counts, fused=True, lr=learning_rate, **_ADAM)


def _muon_step(weight: Tensor, gradient: Tensor, momentum: Tensor, rate: float | Tensor) -> None:
    momentum.lerp_(gradient, 1 - MOMENTUM)
    direction = _orthogonalised(gradient.lerp(momentum, MOMENTUM))
    if isinstance(rate, Tensor):
        weight.addcmul_(direction, rate, value=-MUON_RATE)
    else:
        weight.sub_(direction, alpha=MUON_RATE * rate)


def _orthogonalised(matrices: Tensor) -> Tensor:
    """Muon's step (Jordan et al. 2024): all singular values are brought close to one."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalised(matrices.mT).mT
    a, b, c = steps.NEWTON_SCHULZ
    x = matrices / (matrices.norm(dim=(-2, -1), keepdim=True) + steps.LEAST_NORM)
    for _ in range(steps.ITERATIONS):
        gram = torch.bmm(x, x.mT)
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x  # type: ignore[no-any-return]
