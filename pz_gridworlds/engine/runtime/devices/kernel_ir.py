"""A loop as the IR of a GPU's kernel. PTX and the simulated GPU are both made from this."""

from __future__ import annotations

import re
from functools import cache

import llvmlite.binding as llvm

from ...core import machine_code
from ...core.compiler import CompiledLoop
from ...core.disk_cache import HOLDS_ADDRESSES
from ...core.freezing import source_digest
from ...core.lowering import THREAD_INDEX
from ...core.machine_code import ENTRY, NEW_FRAME

BLOCK = 128  # threads
# The kernel's parameters, all of 64 bits. The first five are the loop's.
PARAMETERS = ("job", "array", "mask", "threads", "worlds", "lock", "status", "tag", "gravity")
# The gravity of a stage's errors. The lock holds the highest so far. Once it is FATAL, the worlds
# are broken, and the kernels that are already queued do nothing.
HARMLESS, FATAL = 1, 2
# The status holds these words, and then the pickled error of the first thread of that gravity.
HAS_FAILED, TAG, THREAD, SITE, SIZE, STATUS_WORDS = range(6)
ERROR_BYTES = 4096

_MATHS = (
    "a?(?:sin|cos|tan)h?|atan2|exp(?:2|10|m1)?|log(?:2|10|1p)?|powi?|sqrt|cbrt|hypot|fmod|remainder"
    "|floor|ceil|trunc|round|llr(?:int|ound)|erfc?|[lt]?gamma|copysign|fabs|ldexp|nextafter"
)
_NATIVE = ("sqrt", "floor", "ceil", "trunc", "copysign", "fabs")  # LLVM's own are exact on a GPU
_CALL = re.compile(rf"@(llvm\.|numba_)?({_MATHS})(f|\.f32)?(?:\.f64)?(?:\.i32)?\(")


class DeviceError(ValueError):
    """Something cannot run on the device that was asked for."""


def kernel_ir(loop: CompiledLoop) -> str:
    """Optimised for a GPU. Its mathematics calls the functions of NVIDIA's libdevice."""
    return loop.cached(source_digest(__file__), ".ll", _build, bytes.decode)


@cache
def gpu_machine() -> llvm.TargetMachine:
    """PTX for `sm_75` serves every later GPU."""
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    return llvm.Target.from_triple("nvptx64-nvidia-cuda").create_target_machine("sm_75", opt=3)


def retargeted(text: str, machine: llvm.TargetMachine) -> llvm.ModuleRef:
    """Renaming can leave a function declared twice, and only the first declaration is kept."""
    declared: set[str] = set()

    def once(declaration: re.Match[str]) -> str:
        is_new = declaration[1] not in declared
        declared.add(declaration[1])
        return declaration[0] if is_new else ""

    text = re.sub(r"^declare [^@]*(@[^(]+).*$", once, text, flags=re.M)
    module = llvm.parse_assembly(re.sub(r"^target .*$", "", text, flags=re.M))
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    return module


def _build(module: llvm.ModuleRef, function: str) -> bytes:
    if any(HOLDS_ADDRESSES in value.name.encode() for value in module.global_variables):
        raise DeviceError(
            "These rules cannot run on a GPU: they use a C function, or a constant array of over "
            "a megabyte. Give the world a Shared span for such an array."
        )
    module = retargeted(_with_libdevice_calls(str(module)), gpu_machine())
    machine_code.add(module, _entry_for(function))
    machine_code.optimise(module, gpu_machine(), vectorise=False)
    _refuse_host_code(module)
    return str(module).encode()


def _with_libdevice_calls(text: str) -> str:
    def rename(call: re.Match[str]) -> str:
        is_native = call[1] == "llvm." and call[2] in _NATIVE
        name = "tgamma" if call[2] == "gamma" else call[2]
        return call[0] if is_native else f"@__nv_{name}{'f' * bool(call[3])}("

    # LLVM's remainder for a GPU is not exact.
    text = re.sub(r"frem double (\S+), (\S+)", r"call double @fmod(double \1, double \2)", text)
    return _CALL.sub(rename, f"{text}\ndeclare double @fmod(double, double)\n")


def _refuse_host_code(module: llvm.ModuleRef) -> None:
    names = (function.name for function in module.functions if function.is_declaration)
    if outside := [name for name in names if not name.startswith(("llvm.", "__nv_"))]:
        uses = {"numba_gil": "print", "NRT": "make an array"}
        use = next((uses[key] for key in uses if key in "".join(outside)), f"call {outside[0]}")
        raise DeviceError(f"These rules cannot run on a GPU: they {use}, which needs the CPU")


def _entry_for(function: str) -> str:
    """The thread that raises the lock describes its error in the status."""
    parameters = [f"i64 %{name}" for name in PARAMETERS]
    of_loop = ", ".join(parameters[:5])
    words = "".join(
        f"%word{word} = getelementptr i64, ptr %words, i64 {word}\n"
        for word in range(STATUS_WORDS + 1)
    )
    return f"""
        declare i32 @"{function}"(ptr, ptr, {of_loop})
        declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
        declare i32 @llvm.umin.i32(i32, i32)
        declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
        declare i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()

        define i64 @{THREAD_INDEX}() alwaysinline {{
          %within = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
          %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
          %first = mul i32 %block, {BLOCK}
          %narrow = add i32 %first, %within
          %index = zext i32 %narrow to i64
          ret i64 %index
        }}

        define ptx_kernel void @{ENTRY}({", ".join(parameters)}) {{
          %result = alloca i64
          {NEW_FRAME}
          %thread = call i64 @{THREAD_INDEX}()
          %is_wanted = icmp ult i64 %thread, %threads
          %latch = inttoptr i64 %lock to ptr
          %worst = load i32, ptr %latch
          %is_whole = icmp ult i32 %worst, {FATAL}
          %may_work = and i1 %is_wanted, %is_whole
          br i1 %may_work, label %work, label %end
        work:
          %code = call i32 @"{function}"(ptr %result, ptr %frame, {of_loop})
          %raised = icmp sgt i32 %code, 0
          br i1 %raised, label %contend, label %end
        contend:
          %level = trunc i64 %gravity to i32
          %former = atomicrmw umax ptr %latch, i32 %level monotonic
          %is_first = icmp ult i32 %former, %level
          br i1 %is_first, label %describe, label %end
        describe:
          %error = load ptr, ptr %frame
          %pickled = load ptr, ptr %error
          %size_at = getelementptr {{ptr, i32}}, ptr %error, i32 0, i32 1
          %whole = load i32, ptr %size_at
          %fitting = call i32 @llvm.umin.i32(i32 %whole, i32 {ERROR_BYTES})
          %size = zext i32 %fitting to i64
          %words = inttoptr i64 %status to ptr
          {words}
          call void @llvm.memcpy.p0.p0.i64(ptr %word{STATUS_WORDS}, ptr %pickled, i64 %size, i1 0)
          store i64 %tag, ptr %word{TAG}
          store i64 %thread, ptr %word{THREAD}
          %site = zext i32 %code to i64
          store i64 %site, ptr %word{SITE}
          store i64 %size, ptr %word{SIZE}
          store i64 1, ptr %word{HAS_FAILED}
          br label %end
        end:
          ret void
        }}
    """
