"""Whoever can take a seat: a bot, a Python function, or a trained checkpoint."""

from .naming import inherited_options, load_policy, resolve, warn_of_missing_bots
from .policy import Bot, Policy, PolicyError, PolicySpec, batched

warn_of_missing_cast = warn_of_missing_bots  # its name in release 0.2

__all__ = [
    "Bot",
    "Policy",
    "PolicyError",
    "PolicySpec",
    "batched",
    "inherited_options",
    "load_policy",
    "resolve",
    "warn_of_missing_bots",
    "warn_of_missing_cast",
]
