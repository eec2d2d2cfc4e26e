"""From LLVM's IR to this processor's machine code, and loading that code."""

from __future__ import annotations

import ctypes
import json
import pickle
from collections.abc import Iterable
from functools import cache

import llvmlite.binding as llvm
import numba
from numba.core.environment import Environment
from numba.core.registry import cpu_target

from .disk_cache import HOLDS_ADDRESSES
from .guards import FRAME_WORDS
from .lowering import THREAD_INDEX
from .mistakes import Source, blamed_on_site

ENTRY = "run"  # the one function that a module exports
NEW_FRAME = f"""
    %frame = alloca [{FRAME_WORDS} x i64]
    store [{FRAME_WORDS} x i64] zeroinitializer, ptr %frame
"""
_ALLOCATE = ctypes.cast(ctypes.pythonapi.PyMem_RawMalloc, ctypes.c_void_p).value  # needs no lock
_ENVIRONMENT = Environment({})  # compiled code asks for one before it prints


class Failure(ctypes.Structure):
    """How compiled code describes what it has raised. Whoever reads it frees it."""

    _fields_ = (("pickled", ctypes.c_void_p), ("size", ctypes.c_int32), ("site", ctypes.c_int32))


def error_from(pickled: bytes) -> BaseException:
    kind, arguments, _ = pickle.loads(pickled)
    error: BaseException = kind(*(arguments or ()))
    return error


def error_at(address: int, sources: Iterable[Source]) -> BaseException:
    """It names any line of these functions that caused it."""
    failure = Failure.from_address(address)
    pickled, site = ctypes.string_at(failure.pickled, failure.size), failure.site
    ctypes.pythonapi.PyMem_RawFree(ctypes.c_void_p(address))
    return blamed_on_site(error_from(pickled), site, sources)


@cache
def processor() -> str:
    """All that machine code depends on, besides its IR."""
    return repr((cpu_target.target_context.codegen().magic_tuple(), numba.config.OPT))


def entry_for(function: str, count: int) -> str:
    """IR that calls a function of Numba's. It gives the result, or minus a `Failure`'s address."""
    parameters = ", ".join(f"i64 %a{index}" for index in range(count))
    return f"""
        declare i32 @"{function}"(ptr, ptr, {parameters})
        declare ptr @pz_allocate(i64)
        define i64 @{ENTRY}({parameters}) {{
          %result = alloca i64
          store i64 0, ptr %result
          {NEW_FRAME}
          %code = call i32 @"{function}"(ptr %result, ptr %frame, {parameters})
          %raised = icmp sgt i32 %code, 0
          br i1 %raised, label %describe, label %answer
        answer:
          %value = load i64, ptr %result
          ret i64 %value
        describe:
          %error = load ptr, ptr %frame
          %pickled = load {{ptr, i32}}, ptr %error
          %failure = call ptr @pz_allocate(i64 {ctypes.sizeof(Failure)})
          store {{ptr, i32}} %pickled, ptr %failure
          %site = getelementptr i8, ptr %failure, i64 {Failure.site.offset}
          store i32 %code, ptr %site
          %address = ptrtoint ptr %failure to i64
          %negated = sub i64 0, %address
          ret i64 %negated
        }}
    """


def add(module: llvm.ModuleRef, text: str) -> None:
    """Link some IR, given as text, into a module."""
    addition = llvm.parse_assembly(text)
    addition.triple, addition.data_layout = module.triple, module.data_layout
    module.link_in(addition)


def optimise(module: llvm.ModuleRef, machine: llvm.TargetMachine, vectorise: bool) -> None:
    """Inline everything into the entry, and optimise that."""
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration and value.name != ENTRY and not value.name.startswith("llvm."):
            value.linkage = "internal"
    module.verify()
    tuning = llvm.create_pipeline_tuning_options(speed_level=min(int(numba.config.OPT), 3))
    tuning.loop_vectorization, tuning.slp_vectorization = vectorise, False
    # Rules loop over a few agents, so unrolling would only lengthen the compilation.
    tuning.loop_unrolling = tuning.loop_interleaving = False
    passes = llvm.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)


def build(module: llvm.ModuleRef) -> bytes:
    """For this processor, on which a thread's number is always 0."""
    environments = (v.name for v in module.global_variables if "NumbaEnv" in v.name)
    definitions = "".join(f'@"{name}" = global ptr @pz_environment\n' for name in environments)
    add(module, f"@pz_environment = external global i8\n{definitions}")
    add(module, f"define i64 @{THREAD_INDEX}() alwaysinline {{ ret i64 0 }}")
    # Optimising would fold such a variable away, and with it the sign that bars the cache.
    is_bound = any(HOLDS_ADDRESSES in value.name.encode() for value in module.global_variables)
    machine = host_machine()
    optimise(module, machine, vectorise=True)
    return object_of(module, machine) + HOLDS_ADDRESSES * is_bound


def object_of(module: llvm.ModuleRef, machine: llvm.TargetMachine) -> bytes:
    """A line that lists the symbols that the code needs, and then an object file."""
    values = (*module.functions, *module.global_variables)
    needed = [v.name for v in values if v.is_declaration and not v.name.startswith("llvm.")]
    return json.dumps(needed).encode() + b"\n" + bytes(machine.emit_object(module))


class Program:
    """Machine code from `build`, in memory for as long as this object lives."""

    def __init__(self, code: bytes) -> None:
        """Raises LookupError if the code needs a symbol that this process lacks."""
        header, _, object_file = code.partition(b"\n")
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), host_machine())
        llvm.add_symbol("pz_environment", id(_ENVIRONMENT))
        llvm.add_symbol("pz_allocate", _ALLOCATE)
        needed = json.loads(header)
        if not all(map(llvm.address_of_symbol, needed)):
            cpu_target.target_context.refresh()  # Numba's runtime: slow to load, and seldom used
        if missing := [name for name in needed if not llvm.address_of_symbol(name)]:
            raise LookupError(f"Compiled code calls {missing[0]}, which is not in this process")
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(object_file))
        self._engine.finalize_object()
        self.address: int = self._engine.get_function_address(ENTRY)


def host_machine(optimising: bool = True) -> llvm.TargetMachine:
    """With Numba's options, so that `NUMBA_CPU_NAME` and its like hold here too.

    It is a new one each time, since an engine takes its machine for its own.
    """
    options: dict[str, object] = {"opt": int(numba.config.OPT) if optimising else 0}
    cpu_target.target_context.codegen()._customize_tm_options(options)
    return llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(**options)
