"""Whoever can take a seat: a bot, a Python function, or a trained checkpoint."""

from .policy import Policy, PolicyError, PolicySpec, batched, inherited_options, resolve

__all__ = ["Policy", "PolicyError", "PolicySpec", "batched", "inherited_options", "resolve"]
