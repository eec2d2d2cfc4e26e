"""Checks on what an algorithm's code gives, which name it and the cause."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from torch import OutOfMemoryError, Tensor


class AlgorithmError(ValueError):
    """An algorithm has raised an error, or has given something that cannot be used."""


class Guard:
    def __init__(self, name: str) -> None:
        self.name = name

    def checked(self, what: str, value: Any, *shapes: Sequence[int]) -> Tensor:
        """`value`, if it is a tensor of one of these shapes."""
        if isinstance(value, Tensor) and value.shape in shapes:
            return value
        found = tuple(value.shape) if isinstance(value, Tensor) else f"a {type(value).__name__}"
        wanted = " or ".join(str(tuple(shape)) for shape in dict.fromkeys(shapes))
        raise AlgorithmError(
            f"In the algorithm {self.name}, {what} gave {found}, not a tensor shaped {wanted}"
        )

    @contextmanager
    def blaming(self, is_users: bool) -> Iterator[None]:
        """Around code that may be a user's."""
        try:
            yield
        except (AlgorithmError, FloatingPointError, MemoryError, OutOfMemoryError, Warning):
            raise
        except Exception as error:
            if not is_users:
                raise
            raise AlgorithmError(f"The algorithm {self.name} failed: {error!r}") from error
