"""Adam, or Muon for the hidden layers and Adam for the rest. Both treat each member apart."""

from __future__ import annotations

import torch
from torch import Tensor

from ..policies.networks.copies import shares_of
from ..policies.networks.layers import Dense
from ..policies.networks.network import Network, Tensors

_MUON_RATE = 5.0  # times the recipe's learning rate
_MOMENTUM = 0.95
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)


class Optimiser:
    def __init__(self, network: Network, kind: str) -> None:
        self._named = {name: p for name, p in network.named_parameters() if p.requires_grad}
        dense = (module.weight for module in network.modules() if isinstance(module, Dense))
        width = network.spec.hidden
        square = {w for w in dense if kind == "muon" and min(w.shape[1:]) >= width}
        self._matrices = [p for p in self._named.values() if p in square]
        self._adam = torch.optim.Adam(
            [p for p in self._named.values() if p not in square], eps=1e-5, fused=True
        )
        self._momenta = {weight: torch.zeros_like(weight) for weight in self._matrices}
        self._shares = [shares_of(network, self._named, k) for k in range(network.members)]

    @torch.no_grad()
    def step(self, learning_rate: float, max_gradient_norm: float) -> None:
        """It uses up the gradients."""
        self._clip(max_gradient_norm)
        self._adam.param_groups[0]["lr"] = learning_rate
        self._adam.step()
        for weight, momentum in self._momenta.items():
            if weight.grad is not None:
                momentum.lerp_(weight.grad, 1 - _MOMENTUM)
                direction = _orthogonalised(weight.grad.lerp(momentum, _MOMENTUM))
                weight.sub_(direction, alpha=_MUON_RATE * learning_rate)
        for parameter in self._named.values():
            parameter.grad = None

    def state_of(self, member: int) -> Tensors:
        return {
            f"{name}/{key}": tensor if key == "step" else share.of(tensor)
            for name, share in self._shares[member].items()
            for key, tensor in self._state(share.tensor).items()
        }

    def restore(self, members: list[Tensors]) -> None:
        """A member that had not learnt yet has no state."""
        for shares, saved in zip(self._shares, members, strict=True):
            for name, share in shares.items():
                parameter = share.tensor
                if f"{name}/step" in saved and not self._state(parameter):
                    state = {key: torch.zeros_like(parameter) for key in ("exp_avg", "exp_avg_sq")}
                    self._adam.state[parameter] = state | {"step": parameter.new_zeros(())}
                for key, tensor in self._state(parameter).items():
                    if (old := saved.get(f"{name}/{key}")) is None:
                        continue
                    if key == "step":  # members that share a tensor share its count
                        tensor.clamp_(min=float(old))
                    else:
                        share.of(tensor).copy_(old)

    def _state(self, parameter: Tensor) -> Tensors:
        if parameter in self._momenta:
            return {"momentum": self._momenta[parameter]}
        return self._adam.state.get(parameter) or {}

    def _clip(self, most: float) -> None:
        """Each member's whole gradient is scaled down to this length, if it is longer."""
        shares = [
            (member, share.tensor.grad, share.row)
            for member, own in enumerate(self._shares)
            for share in own.values()
            if share.tensor.grad is not None
        ]
        stacked = [grad.view(len(grad), -1) for _, grad, row in shares if row == 0]
        apart = [(member, grad) for member, grad, row in shares if row is None]
        squares = sum(torch.linalg.vector_norm(each, dim=1).square_() for each in stacked)
        squares = squares if stacked else shares[0][1].new_zeros(len(self._shares))
        for member, grad in apart:
            squares[member] += torch.linalg.vector_norm(grad).square_()
        scales = (most / (squares.sqrt_() + 1e-6)).clamp_(max=1)
        for gradient in stacked:
            gradient.mul_(scales[:, None])
        for member, grad in apart:
            grad.mul_(scales[member])


def _orthogonalised(matrices: Tensor) -> Tensor:
    """Muon's step (Jordan et al. 2024): all singular values are brought close to one."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalised(matrices.mT).mT
    a, b, c = _NEWTON_SCHULZ
    x = matrices / (matrices.norm(dim=(-2, -1), keepdim=True) + 1e-7)
    for _ in range(5):
        gram = torch.bmm(x, x.mT)
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x  # type: ignore[no-any-return]
