"""`cudasim`: a GPU's kernels on the processor, one thread at a time.

It runs the IR that becomes PTX. Only the registers that number a thread, and the mathematics,
are the processor's. Each load and store also reports to any check for races.
"""

from __future__ import annotations

import ctypes
import math
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache

import torch

from ...core import disk_cache, machine_code
from ...core.compiler import CompiledLoop
from ...core.freezing import digest_of, source_digest
from ...core.machine_code import ENTRY
from ..device import Device, Launch, Region
from .kernel_ir import BLOCK, PARAMETERS, kernel_ir, retargeted
from .races import LOAD, STORE, RaceCheck

_TYPE = r"<\d+ x \w+>|\w+"
_POINTER = r"ptr(?: [^,%@]+)? (%\S+)"  # any other is a constant's, which no thread writes
_ACCESSES = {
    LOAD: re.compile(rf"^  \S+ = load ({_TYPE}), {_POINTER}, align (\d+)", re.M),
    STORE: re.compile(rf"^  store ({_TYPE}) .*, {_POINTER}, align (\d+)", re.M),
}
_BULK = re.compile(
    r"^  (?:tail )?call void @llvm\.mem(?:set|cpy|move)\S*?\(ptr .*?(%[^ ,]+), "
    r"(?:ptr [^%]*?(%[^ ,]+), )?(?:.*, )?i64 (?:noundef )?([^ ,]+), i1 ",
    re.M,
)


class Simulator(Device):
    name, holds_worlds = "cudasim", True
    torch_device = torch.device("cpu")

    def __init__(self, check_races: bool = False) -> None:
        self._races = RaceCheck() if check_races else None

    def load(self, loop: CompiledLoop) -> Launch:
        run = simulated(kernel_ir(loop))

        def launch(
            blocks: int, values: Sequence[int], regions: Callable[[], Iterable[Region]]
        ) -> None:
            if self._races is None:
                run(blocks * BLOCK, 0, 0, *values)
                return
            with self._races.watching(regions(), blocks * BLOCK) as check:
                run(blocks * BLOCK, *check, *values)

        return launch

    def free_bytes(self) -> float:
        return math.inf


@cache
def simulated(text: str) -> Callable[..., None]:
    """Takes the number of threads, the two addresses of any check, and the kernel's parameters."""
    name = digest_of(text, machine_code.processor(), source_digest(__file__)) + ".nbc"
    program = disk_cache.fetch(name, lambda: _build(text), machine_code.Program)
    # It keeps the interpreter's lock, since the thread's number is a global variable.
    run = ctypes.PYFUNCTYPE(None, *[ctypes.c_int64] * (3 + len(PARAMETERS)))(program.address)
    run.program = program  # type: ignore[attr-defined]
    return run


def _build(text: str) -> bytes:
    text = _reporting_accesses(text)
    text = re.sub(r'"target-(?:cpu|features)"="[^"]*"|\bmemory\([^)]*\)', "nounwind", text)
    text = re.sub(r"^declare .*@llvm\.nvvm\..*$", "", text, flags=re.M)
    text = text.replace("@llvm.nvvm.read.ptx.sreg.", "@").replace("@__nv_", "@")
    text = text.replace(f"ptx_kernel void @{ENTRY}(", "internal void @kernel(")
    machine = machine_code.host_machine(optimising=False)
    return machine_code.object_of(retargeted(text + _GRID, machine), machine)


def _reporting_accesses(text: str) -> str:
    def note(pointer: str, size: object, kind: int, alignment: object = 1) -> str:
        return f"  call void @note(ptr {pointer}, i64 {size}, i64 {kind}, i64 {alignment})\n"

    def bulk(call: re.Match[str]) -> str:
        source = note(call[2], call[3], LOAD) if call[2] else ""
        return source + note(call[1], call[3], STORE) + call[0]

    def single(access: re.Match[str]) -> str:
        kind = LOAD if access.re is _ACCESSES[LOAD] else STORE
        return note(access[2], _size_of(access[1]), kind, access[3]) + access[0]

    for pattern in _ACCESSES.values():
        text = pattern.sub(single, text)
    return _BULK.sub(bulk, text)


def _size_of(kind: str) -> int:
    if vector := re.fullmatch(r"<(\d+) x (\w+)>", kind):
        return int(vector[1]) * _size_of(vector[2])
    return {"ptr": 8, "double": 8, "float": 4}.get(kind) or math.ceil(int(kind[1:]) / 8)


_PARAMETERS = ", ".join(f"i64 %{name}" for name in PARAMETERS)
# The threads run from the last to the first, which no rule should notice.
_GRID = f"""
@thread = internal global i64 0
@check = internal global i64 0
@ledger = internal global i64 0

define internal i32 @tid.x() {{
  %thread = load i32, ptr @thread
  %within = urem i32 %thread, {BLOCK}
  ret i32 %within
}}

define internal i32 @ctaid.x() {{
  %thread = load i32, ptr @thread
  %block = udiv i32 %thread, {BLOCK}
  ret i32 %block
}}

define internal void @note(ptr %place, i64 %size, i64 %kind, i64 %alignment) {{
  %check = load ptr, ptr @check
  %is_off = icmp eq ptr %check, null
  br i1 %is_off, label %end, label %report
report:
  %ledger = load i64, ptr @ledger
  %thread = load i64, ptr @thread
  call i64 %check(i64 %ledger, i64 %thread, ptr %place, i64 %size, i64 %kind, i64 %alignment)
  br label %end
end:
  ret void
}}

define void @{ENTRY}(i64 %count, i64 %check, i64 %ledger, {_PARAMETERS}) {{
start:
  store i64 %check, ptr @check
  store i64 %ledger, ptr @ledger
  br label %turn
turn:
  %left = phi i64 [%count, %start], [%thread, %turn]
  %thread = sub i64 %left, 1
  store i64 %thread, ptr @thread
  call void @kernel({_PARAMETERS})
  %is_last = icmp eq i64 %thread, 0
  br i1 %is_last, label %end, label %turn
end:
  ret void
}}
"""
