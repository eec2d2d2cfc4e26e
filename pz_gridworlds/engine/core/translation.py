"""Turning kernels into LLVM's IR, with Numba's front end.

`numba.njit` would optimise each helper and generate machine code for it, then do
both again inside every caller. Here a helper is only translated, and the loop that
uses it is optimised once, whole.
"""

from __future__ import annotations

import inspect
from functools import cache
from types import CodeType, FunctionType
from typing import Any

import llvmlite.binding as llvm
from numba import types
from numba.core import cgutils, codegen, compiler, errors, typed_passes, untyped_passes
from numba.core.imputils import lower_builtin
from numba.core.registry import cpu_target

from . import lowering  # noqa: F401  (registers the record types with Numba)
from .contexts import contexts
from .diagnosis import RulesError, explained, is_engine_code, refuse_outside_randomness
from .numba_types import RecordType, SpanType, typed, widened
from .records import Usage


def teach_numba(function: FunctionType, usage: Usage) -> None:
    """Let compiled code call a function, which must never change afterwards."""

    @cache
    def translation(args: tuple[Any, ...]) -> Any:
        """Games whose records agree in all that the function uses share one."""
        if not all(isinstance(arg, RecordType) or _is_plain(arg) for arg in args):
            return _translate(function, args)
        key = tuple(
            arg.layout.describe(usage) if isinstance(arg, RecordType) else arg for arg in args
        )
        result = shared.get(key) or _translate(function, args)
        if _is_plain(result.signature.return_type):
            shared[key] = result
        return result

    def signature(*args: Any, **keywords: Any) -> Any:
        try:
            bound = parameters.bind(*args, **keywords)
        except TypeError:
            return None
        bound.apply_defaults()
        typeof = cpu_target.typing_context.resolve_value_type
        given = (a if isinstance(a, types.Type) else typeof(a) for a in bound.args)
        kinds = tuple(map(widened, given))
        return translation(kinds).signature.replace(args=kinds, pysig=parameters)

    def call(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        result = translation(sig.args)
        context.add_linking_libs([result.library])
        return context.call_internal(builder, result.fndesc, sig, args)

    parameters = inspect.signature(function)
    shared: dict[tuple[Any, ...], Any] = {}
    typed(function, signature, keywords=True)
    lower_builtin(function, types.VarArg(types.Any))(call)


def _is_plain(kind: Any) -> bool:
    """Whether it leads to no record, and is no function that might use one."""
    if isinstance(kind, types.BaseTuple):
        return all(map(_is_plain, kind))
    item = kind.stored if isinstance(kind, SpanType) else kind
    return isinstance(item, types.Number | types.Boolean | types.NoneType)


def module_of(loop: FunctionType) -> tuple[llvm.ModuleRef, str]:
    """The IR of a function of whole numbers and of all that it calls, and its name there."""
    result = _translate(loop, (types.int64,) * loop.__code__.co_argcount)
    return result.library.linked(), result.fndesc.mangled_name


class _Fragment(codegen.JITCodeLibrary):
    """IR that waits to be linked into a loop."""

    def __init__(self, name: str) -> None:
        super().__init__(cpu_target.target_context.codegen(), name)
        self.modules: list[llvm.ModuleRef] = []
        self.callees: list[Any] = []

    def add_ir_module(self, module: Any) -> None:
        self.modules.append(llvm.parse_assembly(cgutils.normalize_ir_text(str(module))))

    def add_linking_library(self, library: Any) -> None:
        self.callees.append(library)

    def finalize(self) -> None:
        self._finalized = True

    def linked(self) -> llvm.ModuleRef:
        whole, libraries = self.modules[0].clone(), [self]
        for library in libraries:  # it grows
            if isinstance(library, _Fragment):
                libraries += dict.fromkeys(c for c in library.callees if c not in libraries)
                modules = library.modules[library is self :]
            else:
                modules = [library._get_module_for_linking()]
            for module in modules:
                whole.link_in(module, preserve=True)
        return whole

    def _get_module_for_linking(self) -> llvm.ModuleRef:
        """For a caller that Numba compiles itself, such as a function marked `njit`."""
        whole = self.linked()
        for function in whole.functions:
            if not function.is_declaration and function.linkage == llvm.Linkage.external:
                function.linkage = "linkonce_odr"
        return whole


class _Pipeline(compiler.CompilerBase):
    """Numba's passes, less those that would find nothing to do."""

    def define_pipelines(self) -> list[Any]:
        passes = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        needless = {typed_passes.NopythonRewrites}  # it fuses expressions that make arrays
        code = self.state.func_id.code
        if not code.co_flags & inspect.CO_GENERATOR:
            needless.add(typed_passes.IRLegalization)  # it marks where references are dropped
        if not any(isinstance(value, CodeType) for value in code.co_consts):
            needless |= {
                untyped_passes.InlineClosureLikes,
                untyped_passes.MakeFunctionToJitFunction,
            }
        passes.passes = [each for each in passes.passes if each[0] not in needless]
        return [passes]


def _translate(function: FunctionType, args: tuple[Any, ...]) -> Any:
    flags = compiler.Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.nrt = False  # rules never allocate, so nothing needs its references counted
    flags.error_model = "numpy"
    flags.forceinline = True
    library = _Fragment(function.__qualname__)
    refuse_outside_randomness(function)
    try:
        return compiler.compile_extra(
            *contexts(), function, args, None, flags, {}, library, _Pipeline
        )
    except RulesError as error:  # of a kernel that this one calls
        raise error.with_traceback(None) from None
    except Exception as error:
        if is_engine_code(function.__code__.co_filename):  # the fault lies with its caller
            raise errors.TypingError(str(error)) from error
        raise explained(function, error) from None
