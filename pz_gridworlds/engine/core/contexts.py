"""Numba's contexts for typing and lowering, with a memory for arithmetic.

For each `+` in a kernel, Numba asks several times which of its many templates applies.
"""

from __future__ import annotations

import copy
import operator
from functools import cache
from typing import Any

from numba import types
from numba.core.registry import cpu_target


class _Operator(types.Function):
    def __init__(self, usual: types.Function) -> None:
        super().__init__(usual.templates)
        self._signatures: dict[tuple[Any, ...], Any] = {}

    def get_call_type(self, context: Any, args: Any, keywords: Any) -> Any:
        if keywords or not all(isinstance(arg, types.Number | types.Boolean) for arg in args):
            return super().get_call_type(context, args, keywords)
        is_power = self.typing_key in (operator.pow, operator.ipow)  # a constant one is unrolled
        args = tuple(args if is_power else map(types.unliteral, args))
        if args not in self._signatures:
            self._signatures[args] = super().get_call_type(context, args, keywords)
        return self._signatures[args]


_remembering = cache(_Operator)


def _value_type(value: Any) -> Any:
    kind = cpu_target.typing_context.resolve_value_type(value)
    is_operator = type(kind) is types.Function and getattr(value, "__module__", "") == "_operator"
    return _remembering(kind) if is_operator else kind


@cache
def contexts() -> tuple[Any, Any]:
    """Copies, which share all that is registered, and leave other users of Numba alone."""
    typing = copy.copy(cpu_target.typing_context)
    typing.resolve_value_type = _value_type
    return typing, cpu_target.target_context.subtarget(typing_context=typing)
