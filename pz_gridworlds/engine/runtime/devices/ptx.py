"""From a kernel's IR to PTX, the text that NVIDIA's driver compiles for its GPU."""

from __future__ import annotations

import os
import shutil
import sys
from functools import cache
from pathlib import Path

import llvmlite.binding as llvm

from ...core import disk_cache, machine_code
from ...core.compiler import CompiledLoop
from ...core.freezing import digest_of, source_digest
from .kernel_ir import gpu_machine, kernel_ir, retargeted

_WHEELS = ("nvidia/cuda_nvcc", "nvidia/cu13")
_VARIABLES = ("CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX")
_USUAL_FOLDERS = ("/usr/local/cuda", "/usr/lib/cuda")


def ptx_of(loop: CompiledLoop) -> bytes:
    text, library = kernel_ir(loop), libdevice()
    name = digest_of(text, source_digest(library), source_digest(__file__)) + ".ptx"
    return disk_cache.fetch(name, lambda: _build(text, library), bytes)


@cache
def libdevice() -> Path:
    """NVIDIA's library of mathematics, from the first toolkit that has it."""
    for toolkit in toolkits():
        if (file := toolkit / "nvvm/libdevice/libdevice.10.bc").is_file():
            return file
    raise FileNotFoundError(
        "A GPU needs NVIDIA's libdevice.10.bc. In the pz_gridworlds checkout, run: "
        'pip install ".[cuda]". Or set CUDA_HOME to the folder of a CUDA toolkit.'
    )


def toolkits() -> list[Path]:
    """Where a CUDA toolkit may lie: in NVIDIA's wheels, or else on the system."""
    wheels = [Path(folder, wheel) for wheel in _WHEELS for folder in sys.path]
    named = [Path(folder) for name in _VARIABLES if (folder := os.environ.get(name))]
    on_path = [Path(nvcc).resolve().parent.parent] if (nvcc := shutil.which("nvcc")) else []
    return [*wheels, *named, *on_path, *map(Path, _USUAL_FOLDERS)]


def _build(text: str, bitcode: Path) -> bytes:
    module = retargeted(text, gpu_machine())
    if "@__nv_" in text:
        library = llvm.parse_bitcode(bitcode.read_bytes())
        library.triple, library.data_layout = module.triple, module.data_layout
        module.link_in(library)
        machine_code.optimise(module, gpu_machine(), vectorise=False)
    return str(gpu_machine().emit_assembly(module)).encode()
