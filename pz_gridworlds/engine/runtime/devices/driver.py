"""The few calls of NVIDIA's driver API that load PTX and launch it. `cuda.h` declares them."""

from __future__ import annotations

import ctypes
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from ctypes import CDLL, POINTER, byref, c_char_p, c_int, c_int64, c_uint, c_void_p
from functools import cache
from typing import Any

from ...core.machine_code import ENTRY
from .kernel_ir import BLOCK

LIBRARY = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"
NO_DEVICE = 100  # CUDA_ERROR_NO_DEVICE
SIGNATURES: dict[str, list[Any]] = {
    "cuInit": [c_uint],
    "cuGetErrorString": [c_int, POINTER(c_char_p)],
    "cuDeviceGet": [POINTER(c_int), c_int],
    "cuDevicePrimaryCtxRetain": [POINTER(c_void_p), c_int],
    "cuCtxPushCurrent_v2": [c_void_p],
    "cuCtxPopCurrent_v2": [POINTER(c_void_p)],
    "cuModuleLoadData": [POINTER(c_void_p), c_char_p],
    "cuModuleGetFunction": [POINTER(c_void_p), c_void_p, c_char_p],
    # The function, three sizes each of the grid and of a block, shared bytes, and the stream.
    "cuLaunchKernel": [c_void_p, *[c_uint] * 7, c_void_p, POINTER(c_void_p), POINTER(c_void_p)],
}


class DriverError(RuntimeError):
    def __init__(self, message: str, code: int = 0) -> None:
        super().__init__(message)
        self.code = code


@cache
def _library() -> CDLL:
    """Raises OSError if there is no driver."""
    library = CDLL(LIBRARY)
    for name, parameters in SIGNATURES.items():
        getattr(library, name).argtypes = parameters
    return library


def _call(name: str, *arguments: Any) -> None:
    if code := getattr(_library(), name)(*arguments):
        text = c_char_p()
        _library().cuGetErrorString(code, byref(text))
        raise DriverError(f"{name} failed: {(text.value or b'unknown').decode()} ({code})", code)


def initialise() -> None:
    _call("cuInit", 0)


class Context:
    """A GPU's primary context, which is the one that torch uses."""

    def __init__(self, ordinal: int) -> None:
        device, self._handle = c_int(), c_void_p()
        _call("cuDeviceGet", byref(device), ordinal)
        _call("cuDevicePrimaryCtxRetain", byref(self._handle), device)

    @contextmanager
    def current(self) -> Iterator[None]:
        """Whichever thread this is, and whichever GPU torch has chosen on it."""
        _call("cuCtxPushCurrent_v2", self._handle)
        try:
            yield
        finally:
            _call("cuCtxPopCurrent_v2", byref(c_void_p()))

    def load(self, ptx: bytes) -> c_void_p:
        module, function = c_void_p(), c_void_p()
        with self.current():
            _call("cuModuleLoadData", byref(module), ptx)
            _call("cuModuleGetFunction", byref(function), module, ENTRY.encode())
        return function

    def launch(self, function: c_void_p, blocks: int, stream: int, values: Sequence[int]) -> None:
        """The driver copies the values before it returns."""
        words = (c_int64 * len(values))(*values)
        start = ctypes.addressof(words)
        pointers = (c_void_p * len(values))(*range(start, start + 8 * len(values), 8))
        with self.current():
            _call("cuLaunchKernel", function, blocks, 1, 1, BLOCK, 1, 1, 0, stream, pointers, None)


context = cache(Context)
