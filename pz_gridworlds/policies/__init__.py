"""Whoever can take a seat: a bot, a Python function, or a trained checkpoint."""

from .naming import load_policy, resolve
from .policy import Bot, Policy, PolicyError, PolicySpec, batched

__all__ = ["Bot", "Policy", "PolicyError", "PolicySpec", "batched", "load_policy", "resolve"]
