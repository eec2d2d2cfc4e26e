"""The released import path of the batched environment."""

from .environments.batch import BatchEnv

__all__ = ["BatchEnv"]
