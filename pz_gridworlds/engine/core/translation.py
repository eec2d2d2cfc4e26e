"""Turning kernels into LLVM's IR, with Numba's front end.

`numba.njit` would optimise each helper and generate machine code for it, then do
both again inside every caller. Here a helper is only translated, and the loop that
uses it is optimised once, whole. A helper is typed once, and lowered with checks or without,
as its callers are.
"""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from itertools import takewhile
from types import CodeType, FunctionType
from typing import Any

import llvmlite.binding as llvm
import numba
from numba import types
from numba.core import (
    cgutils,
    codegen,
    compiler,
    errors,
    funcdesc,
    ir,
    typed_passes,
    untyped_passes,
)
from numba.core.compiler_lock import global_compiler_lock
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.imputils import lower_builtin
from numba.core.registry import cpu_target
from numba.core.targetconfig import ConfigStack
from numba.extending import is_jitted

from . import lowering  # noqa: F401  (registers the record types with Numba)
from .checked_lowering import CheckedLower, PlainLower
from .contexts import contexts
from .diagnosis import RulesError, explained, is_engine_code, refuse_outside_randomness
from .guards import call_kernel, checks_are_on
from .mistakes import codes_in
from .numba_types import RecordType, SpanType, typed, widened
from .records import Usage
from .users_lowering import UsersLower


def teach_numba(function: FunctionType, usage: Usage) -> None:
    """Let compiled code call a function, which must never change afterwards."""

    @cache
    def translation(args: tuple[Any, ...]) -> _Translation:
        """Games whose records agree in all that the function uses share one."""
        if not all(isinstance(arg, RecordType) or _is_plain(arg) for arg in args):
            return _Translation(function, args)
        key = tuple(
            arg.layout.describe(usage) if isinstance(arg, RecordType) else arg for arg in args
        )
        result = shared.get(key) or _Translation(function, args)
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
        library, fndesc = translation(sig.args).lowered(checks_are_on(builder))
        context.add_linking_libs([library])
        return call_kernel(context, builder, fndesc, sig, args)

    parameters = inspect.signature(function)
    shared: dict[tuple[Any, ...], _Translation] = {}
    function.usage = usage  # type: ignore[attr-defined]
    typed(function, signature, keywords=True)
    lower_builtin(function, types.VarArg(types.Any))(call)


def _is_plain(kind: Any) -> bool:
    """Whether it leads to no record, and is no function that might use one."""
    if isinstance(kind, types.BaseTuple):
        return all(map(_is_plain, kind))
    item = kind.stored if isinstance(kind, SpanType) else kind
    return isinstance(item, types.Number | types.Boolean | types.NoneType)


def module_of(loop: FunctionType, is_checked: bool, site: int) -> tuple[llvm.ModuleRef, str]:
    """The IR of a function of whole numbers and of all that it calls, and its name there.

    An error that no user's line has caused gets this `site`.
    """
    translation = _Translation(loop, (types.int64,) * loop.__code__.co_argcount)
    library, fndesc = translation.lowered(is_checked, site)
    return library.linked(), fndesc.mangled_name


def jitted(function: FunctionType, options: dict[str, Any], is_checked: bool) -> Any:
    """`numba.jit`, for a function that its author has marked so."""
    pipeline = _CheckedPipeline if is_checked and hasattr(function, "source") else compiler.Compiler
    return numba.jit(pipeline_class=pipeline, **options)(function)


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


class _Translation:
    """A function for arguments of certain types."""

    def __init__(self, function: FunctionType, args: tuple[Any, ...]) -> None:
        flags = compiler.Flags()
        flags.nrt = False  # rules never allocate, so nothing needs its references counted
        flags.error_model = "numpy"
        refuse_outside_randomness(function)
        self._function, self._lowered = function, dict[bool, tuple[_Fragment, Any]]()
        with global_compiler_lock, self._explaining():
            typing = _Typing(*contexts(), None, args, None, flags, {})
            typing.compile_extra(function)
        self._state = typing.state
        self.signature = self._state.return_type(*args)

    def lowered(self, is_checked: bool, site: int | None = None) -> tuple[_Fragment, Any]:
        """Its IR, and Numba's description of the function there."""
        if is_checked not in self._lowered:
            lower = _checking(self._function) if is_checked else PlainLower
            with self._explaining(), ConfigStack().enter(self._state.flags.copy()):
                self._lowered[is_checked] = self._lower(lower, site)
        return self._lowered[is_checked]

    def _lower(self, lower: type[PlainLower], site: int | None) -> tuple[_Fragment, Any]:
        state, library = self._state, _Fragment(self._function.__qualname__)
        context = state.targetctx
        fndesc = funcdesc.PythonFunctionDescriptor.from_specialized_function(
            *(state.func_ir, state.typemap, state.return_type, state.calltypes),
            mangler=context.mangler,
            inline=True,
            noalias=False,
            abi_tags=[lower.__name__],
        )
        with context.push_code_library(library):
            lower(context, library, fndesc, state.func_ir, shares_frame=True, site=site).lower()
        return library, fndesc

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except RulesError as error:  # of a kernel that this one calls
            raise error.with_traceback(None) from None
        except Exception as error:
            if is_engine_code(self._function.__code__.co_filename):  # its caller is at fault
                raise errors.TypingError(str(error)) from error
            raise explained(self._function, error) from None


def _checking(function: FunctionType) -> type[CheckedLower]:
    """The freezer gives a `source` to each copy of a user's function."""
    return UsersLower if getattr(function, "source", None) else CheckedLower


class _Typing(compiler.CompilerBase):
    """Numba's passes up to the lowering, less those that would find nothing to do."""

    def define_pipelines(self) -> list[Any]:
        passes = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        needless = {typed_passes.NopythonRewrites}  # it fuses expressions that make arrays
        code = self.state.func_id.code
        if not code.co_flags & inspect.CO_GENERATOR:
            needless.add(typed_passes.IRLegalization)  # it marks where references are dropped
        if any(isinstance(value, CodeType) for value in code.co_consts):
            passes.add_pass_after(_InnerKernels, untyped_passes.MakeFunctionToJitFunction)
        else:
            needless |= {
                untyped_passes.InlineClosureLikes,
                untyped_passes.MakeFunctionToJitFunction,
            }
        wanted = takewhile(lambda each: each[0] is not typed_passes.AnnotateTypes, passes.passes)
        passes.passes = [each for each in wanted if each[0] not in needless]
        passes.finalize()
        self.state.cr = True  # in place of a result, which Numba waits for
        return [passes]


@register_pass(mutates_CFG=False, analysis_only=False)
class _InnerKernels(FunctionPass):
    """Numba has marked `njit` each lambda that a kernel passes on. It becomes a kernel too."""

    _name = "pz_gridworlds_inner_kernels"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        outer = state.func_id.func
        inner_codes = list(codes_in(outer.__code__))
        for block in state.func_ir.blocks.values():
            for constant in (each.value for each in block.find_insts(ir.Assign)):
                is_made = isinstance(constant, ir.Global) and is_jitted(constant.value)
                if is_made and constant.value.py_func.__code__ in inner_codes:
                    constant.value = inner = constant.value.py_func
                    inner.source = getattr(outer, "source", None)
                    teach_numba(inner, outer.usage)
        state.typingctx.refresh()
        state.targetctx.refresh()
        return True


@register_pass(mutates_CFG=True, analysis_only=False)
class _CheckedLowering(typed_passes.BaseNativeLowering):
    _name = "pz_gridworlds_checked_lowering"
    lowering_class = UsersLower


class _CheckedPipeline(compiler.CompilerBase):
    """All of Numba's passes, with checks."""

    def define_pipelines(self) -> list[Any]:
        passes = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.passes = [
            (_CheckedLowering if each is typed_passes.NativeLowering else each, label)
            for each, label in passes.passes
        ]
        return [passes]
