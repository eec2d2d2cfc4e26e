"""Turning one kernel into LLVM's IR, when a loop first calls it.

`numba.njit` would optimise each helper and generate machine code for it, then do
both again inside every caller. Here a helper is only translated; the loop that uses
it is optimised once, whole. That halves a cold start.
"""

from __future__ import annotations

import inspect
from functools import cache
from types import FunctionType
from typing import Any

from numba import types
from numba.core import codegen, compiler, errors
from numba.core.imputils import lower_builtin
from numba.core.registry import cpu_target

from . import lowering  # noqa: F401  (registers the record types with Numba)
from .diagnosis import RulesError, explained, is_engine_code, refuse_outside_randomness
from .numba_types import typed, widened


def teach_numba(function: FunctionType) -> None:
    """Let compiled code call a function, which must never change afterwards."""

    def signature(*args: Any, **keywords: Any) -> Any:
        parameters = inspect.signature(function)
        try:
            bound = parameters.bind(*args, **keywords)
        except TypeError:
            return None
        bound.apply_defaults()
        typeof = cpu_target.typing_context.resolve_value_type
        given = (a if isinstance(a, types.Type) else typeof(a) for a in bound.args)
        return _translate(function, tuple(map(widened, given))).signature.replace(pysig=parameters)

    def call(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        result = _translate(function, sig.args)
        context.add_linking_libs([result.library])
        return context.call_internal(builder, result.fndesc, sig, args)

    typed(function, signature, keywords=True)
    lower_builtin(function, types.VarArg(types.Any))(call)


class _Fragment(codegen.JITCodeLibrary):
    """IR that waits to be linked into a loop."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True


@cache
def _translate(function: FunctionType, args: tuple[Any, ...]) -> Any:
    flags = compiler.Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.nrt = False  # rules never allocate, so nothing needs its references counted
    flags.error_model = "numpy"
    flags.forceinline = True
    typing, target = cpu_target.typing_context, cpu_target.target_context
    library = _Fragment(target.codegen(), function.__qualname__)
    refuse_outside_randomness(function)
    try:
        return compiler.compile_extra(typing, target, function, args, None, flags, {}, library)
    except RulesError as error:  # of a kernel that this one calls
        raise error.with_traceback(None) from None
    except Exception as error:
        if is_engine_code(function.__code__.co_filename):  # the fault lies with its caller
            raise errors.TypingError(str(error)) from error
        raise explained(function, error) from None
