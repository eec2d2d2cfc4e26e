"""From a spec to a network."""

from __future__ import annotations

import torch

from ..specs import NetworkSpec
from .format_1 import FirstNetwork
from .network import ActorCritic, EncoderFactory, Network


def build(
    spec: NetworkSpec, members: int, encoder: EncoderFactory | None = None, seed: int = 0
) -> Network:
    """Its first weights depend on `seed` alone, and torch's generator is left as it was."""
    if (spec.encoder == "own") != (encoder is not None):
        raise ValueError(
            "it was trained without an encoder of your own, so pass none"
            if encoder
            else "it was trained with an encoder of your own, and a file cannot hold code. "
            "Pass the same one as encoder=, to load_policy or train"
        )
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        if spec.encoder == "format_1":
            return FirstNetwork(spec, members)
        return ActorCritic(spec, members, encoder)
