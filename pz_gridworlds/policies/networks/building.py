"""From a spec to a network."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import torch

from ..specs import NetworkSpec
from .actor_critic import ActorCritic
from .copies import is_joint
from .format_1 import FirstNetwork
from .network import Network
from .own import EncoderFactory, NetworkFactory, OwnNetwork

# From torch 2.9 on: what has an `fp32_precision`, with its value for full precision. Each inherits
# from those before it, unless it has a value of its own.
_PRECISIONS: list[tuple[Any, str]] = []
if hasattr(torch.backends, "fp32_precision"):
    _PRECISIONS += [(torch.backends, "none"), (torch.backends.cudnn, "none")]
    _PRECISIONS += [(torch.backends.cuda.matmul, "ieee")]
    _PRECISIONS += [
        (getattr(torch.backends.mkldnn, op), "ieee") for op in ("matmul", "conv", "rnn")
    ]


class OwnCode(NamedTuple):
    """The user's code that a network needs, which no checkpoint holds."""

    encoder: EncoderFactory | None = None
    network: NetworkFactory | None = None

    @property
    def kind(self) -> str:
        """As `NetworkSpec.encoder` names it."""
        return "own_network" if self.network else "own" if self.encoder else "built_in"

    def is_joint(self, spec: NetworkSpec) -> bool:
        """Whether its module says so. Torch's generator is left as it was."""
        with usual_settings(), torch.random.fork_rng(devices=[]):
            if self.network:
                return is_joint(self.network(spec))
            return self.encoder is not None and is_joint(self.encoder(spec.space))


def build(spec: NetworkSpec, members: int, code: OwnCode = OwnCode(), seed: int = 0) -> Network:  # noqa: B008
    """Its first weights depend on `seed` alone, and torch's generator is left as it was."""
    if (spec.encoder == "own") != (code.encoder is not None):
        raise ValueError(
            "it was trained without an encoder of your own, so pass none"
            if code.encoder
            else "it was trained with an encoder of your own, and a file cannot hold code. "
            "Pass the same one as encoder=, to load_policy or train"
        )
    with usual_settings(), torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        if spec.encoder == "format_1":
            return FirstNetwork(spec, members)
        if spec.encoder == "own_network":
            assert code.network
            return OwnNetwork(spec, members, code.network)
        return ActorCritic(spec, members, code.encoder)


@contextmanager
def usual_settings() -> Iterator[None]:
    """Torch as it starts. Results must not depend on what the caller's program has set."""
    with ExitStack() as stack:
        if (dtype := torch.get_default_dtype()) != torch.float32:
            stack.callback(torch.set_default_dtype, dtype)
            torch.set_default_dtype(torch.float32)
        _keep_full_precision(stack)
        if torch.get_default_device().type != "cpu":
            stack.enter_context(torch.device("cpu"))
        for device in filter(torch.is_autocast_enabled, ("cpu", "cuda")):
            stack.enter_context(torch.autocast(device, enabled=False))
        if not torch.is_grad_enabled():
            stack.enter_context(torch.inference_mode(False))
            stack.enter_context(torch.enable_grad())
        yield


def _keep_full_precision(stack: ExitStack) -> None:
    """Torch has two ways to set it, and the older one's getter raises if the newer was used."""
    for backend, full in _PRECISIONS:
        if (precision := backend.fp32_precision) not in ("none", "ieee"):
            stack.callback(setattr, backend, "fp32_precision", precision)
            backend.fp32_precision = full
    if (precision := torch.get_float32_matmul_precision()) != "highest":
        for backend, _ in _PRECISIONS:  # the older way writes over these
            stack.callback(setattr, backend, "fp32_precision", backend.fp32_precision)
        stack.callback(torch.set_float32_matmul_precision, precision)
        torch.set_float32_matmul_precision("highest")
