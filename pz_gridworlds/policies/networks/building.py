"""From a spec to a network."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

import torch

from ..specs import NetworkSpec
from .actor_critic import ActorCritic
from .format_1 import FirstNetwork
from .network import Network
from .own import EncoderFactory, NetworkFactory, OwnNetwork


class OwnCode(NamedTuple):
    """The user's code that a network needs, which no checkpoint holds."""

    encoder: EncoderFactory | None = None
    network: NetworkFactory | None = None

    @property
    def kind(self) -> str:
        """As `NetworkSpec.encoder` names it."""
        return "own_network" if self.network else "own" if self.encoder else "built_in"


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
        if (precision := torch.get_float32_matmul_precision()) != "highest":
            stack.callback(torch.set_float32_matmul_precision, precision)
            torch.set_float32_matmul_precision("highest")
        if torch.get_default_device().type != "cpu":
            stack.enter_context(torch.device("cpu"))
        for device in filter(torch.is_autocast_enabled, ("cpu", "cuda")):
            stack.enter_context(torch.autocast(device, enabled=False))
        if not torch.is_grad_enabled():
            stack.enter_context(torch.inference_mode(False))
            stack.enter_context(torch.enable_grad())
        yield
