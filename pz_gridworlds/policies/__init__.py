"""Whoever can take a seat: a bot, a Python function, or a trained checkpoint."""

from .naming import inherited_options, load_policy, resolve, warn_of_missing_cast
from .policy import Bot, Policy, PolicyError, PolicySpec, batched

__all__ = [
    "Bot",
    "Policy",
    "PolicyError",
    "PolicySpec",
    "batched",
    "inherited_options",
    "load_policy",
    "resolve",
    "warn_of_missing_cast",
]
