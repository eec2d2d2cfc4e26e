"""`min`, `max` and `int` for kernels. Numba's own compile a function for each mix of types."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from numba import types
from numba.core.imputils import lower_builtin
from numba.core.registry import cpu_target
from numba.core.typing.templates import signature
from numba.cpython.builtins import do_minmax

from .numba_types import typed


def _stand_in(builtin: Callable[..., Any], result_type: Any, emit: Any) -> Callable[..., Any]:
    """Where `result_type(*argument types)` is None, Numba's own does the work."""

    def quick(*values: Any) -> Any:
        return builtin(*values)

    def rule(*args: Any) -> Any:
        if (result := result_type(*args)) is not None:
            return signature(result, *args)
        return cpu_target.typing_context.resolve_function_type(builtin, args, {})

    def lower(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        if result_type(*sig.args) is not None:
            return emit(context, builder, sig, args)
        usual = context.typing_context.resolve_value_type(builtin)
        return context.get_function(usual, sig)(builder, args)

    quick.__name__ = quick.__qualname__ = builtin.__name__
    quick.__module__ = builtin.__module__
    typed(quick, rule)
    lower_builtin(quick, types.VarArg(types.Any))(lower)
    return quick


def _extreme(builtin: Callable[..., Any], wins: Callable[[Any, Any], bool]) -> Callable[..., Any]:
    def result_type(*args: Any) -> Any:
        are_numbers = all(isinstance(arg, types.Integer | types.Float) for arg in args)
        return cpu_target.typing_context.unify_types(*args) if are_numbers and args[1:] else None

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        return do_minmax(context, builder, sig.args, args, wins)

    return _stand_in(builtin, result_type, emit)


QUICK_BUILTINS = {
    "min": _extreme(min, operator.lt),
    "max": _extreme(max, operator.gt),
    "int": _stand_in(
        int,
        lambda *args: types.int64 if args == (types.float64,) else None,
        lambda context, builder, sig, args: context.cast(builder, *args, *sig.args, types.int64),
    ),
}
