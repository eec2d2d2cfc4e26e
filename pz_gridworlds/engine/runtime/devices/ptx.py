"""From a kernel's IR to PTX, the text that NVIDIA's driver compiles for its GPU."""

from __future__ import annotations

from functools import cache
from importlib import metadata
from pathlib import Path

import llvmlite.binding as llvm

from ...core import disk_cache, machine_code
from ...core.compiler import CompiledLoop
from ...core.freezing import digest_of, source_digest
from .kernel_ir import gpu_machine, kernel_ir, retargeted

_TOOLKIT = "nvidia-cuda-nvcc-cu12"


def ptx_of(loop: CompiledLoop) -> bytes:
    text, library = kernel_ir(loop), toolkit_file("libdevice.10.bc")
    name = digest_of(text, source_digest(library), source_digest(__file__)) + ".ptx"
    return disk_cache.fetch(name, lambda: _build(text, library), bytes)


@cache
def toolkit_file(name: str) -> Path:
    """One from NVIDIA's package, which has libdevice's mathematics, and `ptxas`."""
    try:
        files = metadata.files(_TOOLKIT) or []
    except metadata.PackageNotFoundError:
        raise ModuleNotFoundError(
            f'A GPU needs {_TOOLKIT}. In the pz_gridworlds checkout, run: pip install ".[cuda]"'
        ) from None
    return next(Path(file.locate()) for file in files if name in (file.name, file.stem))


def _build(text: str, libdevice: Path) -> bytes:
    module = retargeted(text, gpu_machine())
    if "@__nv_" in text:
        library = llvm.parse_bitcode(libdevice.read_bytes())
        library.triple, library.data_layout = module.triple, module.data_layout
        module.link_in(library)
        machine_code.optimise(module, gpu_machine(), vectorise=False)
    return str(gpu_machine().emit_assembly(module)).encode()
