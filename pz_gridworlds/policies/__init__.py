"""Whoever can take a seat: a bot, a Python function, or a trained checkpoint."""

from .naming import inherited_options, resolve
from .policy import Policy, PolicyError, PolicySpec, batched

__all__ = ["Policy", "PolicyError", "PolicySpec", "batched", "inherited_options", "resolve"]
