"""How good a policy is, in the terms that each game's papers use."""

from .evaluate import evaluate
from .rollouts import rollouts

__all__ = ["evaluate", "rollouts"]
