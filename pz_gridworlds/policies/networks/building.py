"""From a blueprint to a network."""

from __future__ import annotations

import torch

from ..blueprints import Blueprint
from .format_1 import FirstNetwork
from .network import ActorCritic, EncoderFactory, Network


def build(
    blueprint: Blueprint, members: int, encoder: EncoderFactory | None = None, seed: int = 0
) -> Network:
    """Its first weights depend on `seed` alone, and torch's generator is left as it was."""
    if (blueprint.encoder == "own") != (encoder is not None):
        raise ValueError(
            "it was trained without an encoder of your own, so pass none"
            if encoder
            else "it was trained with an encoder of your own, and a file cannot hold code. "
            "Pass the same one as encoder=, to load_policy or train"
        )
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        if blueprint.encoder == "format_1":
            return FirstNetwork(blueprint, members)
        return ActorCritic(blueprint, members, encoder)
