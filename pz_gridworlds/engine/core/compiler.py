"""Compiles the engine's loops around a game's rules, and caches them by their digests.

Numba's own cache notices edits to one file only, and would keep running a helper's old
code. Here a loop is frozen with all that it reaches, and known by nothing but its digest.
"""

from __future__ import annotations

import ctypes
import gc
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property, partial
from pathlib import Path
from types import FunctionType
from typing import Any, ClassVar, TypeVar
from weakref import WeakValueDictionary

import llvmlite
import llvmlite.binding as llvm
import numba
from llvmlite import ir
from numba import types

from . import disk_cache, machine_code
from .freezing import Freezer, digest_of, source_digest
from .lowering import I64
from .mistakes import Source, blamed_on_traceback, site_of
from .primitives import compiles, opener
from .records import layout_of
from .translation import module_of

T = TypeVar("T")
_loaded: dict[str, Any] = {}  # by the name of its file


class Loop:
    """A function of whole numbers, which gives nothing or a number that is not negative.

    This base class runs it in the interpreter.
    """

    by_address: ClassVar[WeakValueDictionary[int, Loop]] = WeakValueDictionary()
    sources: tuple[Source, ...] = ()  # the user's functions that its errors may name

    def __init__(self, function: FunctionType) -> None:
        self.function = function

    def __call__(self, *arguments: int) -> int:
        if (result := self.entry(*arguments)) < 0:
            raise machine_code.error_at(-result, self.sources)
        return result

    @cached_property
    def entry(self) -> Callable[..., int]:
        def run(*arguments: int) -> int:
            try:
                return int(self.function(*arguments) or 0)
            except Exception as error:
                blamed_on_traceback(error)
                raise

        return run

    def entry_with(self, *arguments: int) -> Callable[[], int]:
        return partial(self.entry, *arguments)

    @cached_property
    def address(self) -> int:
        """For `call_loop`."""
        self.by_address[id(self)] = self
        return id(self)


class CompiledLoop(Loop):
    """It is compiled, or read from the disk, when it is first needed."""

    def __init__(
        self,
        function: FunctionType,
        digest: str,
        names: frozenset[str],
        is_checked: bool,
        sources: tuple[Source, ...],
    ) -> None:
        """An error that no user's line has caused is blamed on the first of `sources`."""
        super().__init__(function)
        self.digest, self.names, self.is_checked = digest, names, is_checked
        self.sources = (Source(sources[0].code, digest), *sources) if sources else ()

    def entry_with(self, *arguments: int) -> Callable[[], int]:
        """They are converted only once, which halves the time of a call."""
        entry = ctypes.CFUNCTYPE(ctypes.c_int64)(self.address)
        return partial(entry, *map(ctypes.c_int64.from_param, arguments))

    @cached_property
    def address(self) -> int:
        target = machine_code.processor()
        return self.cached(target, ".nbc", self._build, machine_code.Program).address

    @cached_property
    def entry(self) -> Callable[..., int]:
        """The machine code itself, which runs without the interpreter's lock."""
        parameters = [ctypes.c_int64] * self.function.__code__.co_argcount
        return ctypes.CFUNCTYPE(ctypes.c_int64, *parameters)(self.address)

    def cached(
        self,
        target: str,
        suffix: str,
        build: Callable[[llvm.ModuleRef, str], bytes],
        load: Callable[[bytes], T],
    ) -> T:
        """`load` of what `build` makes of this loop's IR and name, which the disk may hold."""
        name = digest_of(self.digest, target, _compiler_digest(numba.config.BOUNDSCHECK)) + suffix

        def build_anew() -> bytes:
            with no_garbage_collection():  # of Numba's many objects, it takes a tenth of the time
                return build(*module_of(self.function, self.is_checked, site_of(self.digest, 0)))

        if name not in _loaded:
            _loaded.setdefault(name, disk_cache.fetch(name, build_anew, load))
        loaded: T = _loaded[name]
        return loaded

    def _build(self, module: llvm.ModuleRef, function: str) -> bytes:
        machine_code.add(
            module, machine_code.entry_for(function, self.function.__code__.co_argcount)
        )
        return machine_code.build(module)


def bind(
    loop: Any,
    records: dict[str, type] | None = None,
    *,
    compiled: bool = True,
    unchecked: bool = False,
    suspects: tuple[Source, ...] = (),
    if_checked: dict[str, Any] | None = None,
    **kernels: Any,
) -> Loop:
    """A copy of `loop` in which the given kernels stand for globals of the same names.

    Each name in `records` stands for the function that opens a record of that class.
    Compiled, the loop keeps the constants that the kernels read now. Its digest covers only
    the fields that they name, so games whose records agree in those share its code.

    Unless it is `unchecked`, it has checks if it holds a user's function, if it works on what
    `suspects` have made, or if NUMBA_BOUNDSCHECK is set. The kernels of `if_checked` then win.
    """
    openers = {name: opener(cls) for name, cls in (records or {}).items()}
    plain = loop.__globals__ | kernels
    checking = plain if unchecked else plain | (if_checked or {})
    if not compiled or numba.config.DISABLE_JIT:
        return Loop(FunctionType(loop.__code__, checking | openers))
    freezer = Freezer(may_check=not unchecked)
    frozen, digest, usage = freezer.copy(FunctionType(loop.__code__, plain))
    sources = () if unchecked else usage.sources or suspects
    if is_checked := bool(sources or (numba.config.BOUNDSCHECK and not unchecked)):
        frozen, digest, usage = freezer.copy(FunctionType(loop.__code__, checking))
    frozen.__globals__.update(openers)
    layouts = (f"{name}={layout_of(cls).describe(usage)}" for name, cls in (records or {}).items())
    digest = digest_of(digest, str(is_checked), *layouts)
    return CompiledLoop(frozen, digest, usage.names, is_checked, sources)


def call_loop(address: int, first: int, second: int, third: int, fourth: int, fifth: int) -> int:
    """Call another loop. Compiled, a negative result stands for its error, and is passed on."""
    return Loop.by_address[address](first, second, third, fourth, fifth)


@compiles(call_loop, types.int64)
def _call_loop(context: Any, builder: Any, sig: Any, address: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(I64, [I64] * len(arguments))
    return builder.call(builder.inttoptr(address, kind.as_pointer()), arguments)


@contextmanager
def no_garbage_collection() -> Iterator[None]:
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():  # these two make the new objects old, without a look at them
            gc.freeze()
            gc.unfreeze()
        if was_enabled:
            gc.enable()


@cache
def _compiler_digest(numba_checks_bounds: bool | None) -> str:
    sources = map(source_digest, sorted(Path(__file__).parent.glob("*.py")))
    versions = numba.__version__, llvmlite.__version__, str(sys.implementation.cache_tag)
    return digest_of(*sources, *versions, str(bool(numba_checks_bounds)))
