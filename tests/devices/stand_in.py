"""A stand-in for NVIDIA's driver and for torch's GPU, which runs kernels as `cudasim` does.

Its functions are C functions, called as the driver's are. Work waits in a queue until
something waits for it.
"""

import ctypes
from types import SimpleNamespace

import torch

from pz_gridworlds.engine.runtime.devices import cuda, driver, ptx, simulator
from pz_gridworlds.engine.runtime.devices.kernel_ir import kernel_ir

STREAM, CONTEXT = 0x7F00_0000_1234, 0x7F00_0000_5678  # too wide for an int, as real ones are
INVALID_VALUE, INVALID_CONTEXT, NOT_FOUND = 1, 201, 500
_int, _uint, _pointer, _text = ctypes.c_int, ctypes.c_uint, ctypes.c_void_p, ctypes.c_char_p
_out = ctypes.POINTER(_pointer)


class StandIn:
    def __init__(self, monkeypatch):
        self.launches, self.queue, self.waits, self.contexts = [], [], 0, []
        self.failing, self.free, self.is_lazy, self.is_capturing = {}, 2**34, False, False
        self._modules, self._loops = [], {}
        self._message = ctypes.create_string_buffer(b"it went wrong")
        prototypes = {
            "cuInit": [_uint],
            "cuGetErrorString": [_int, _out],
            "cuDeviceGet": [ctypes.POINTER(_int), _int],
            "cuDevicePrimaryCtxRetain": [_out, _int],
            "cuCtxPushCurrent_v2": [_pointer],
            "cuCtxPopCurrent_v2": [_out],
            "cuModuleLoadData": [_out, _text],
            "cuModuleGetFunction": [_out, _pointer, _text],
            "cuLaunchKernel": [_pointer, *[_uint] * 7, _pointer, _out, _out],
        }
        self._callbacks = {name: self._callback(name, types) for name, types in prototypes.items()}
        library = {
            name: ctypes.CDLL(None)._FuncPtr(ctypes.cast(function, _pointer).value)
            for name, function in self._callbacks.items()
        }
        stream = SimpleNamespace(cuda_stream=STREAM, record_event=self._record_event)
        gpu = {
            "is_available": lambda: True,
            "device_count": lambda: 2,
            "current_device": lambda: 0,
            "get_device_capability": lambda _: (9, 0),
            "current_stream": lambda _: stream,
            "is_current_stream_capturing": lambda: self.is_capturing,
            "mem_get_info": lambda _: (self.free, 2**35),
            "memory_reserved": lambda _: 0,
            "memory_allocated": lambda _: 0,
            "synchronize": lambda _: self._wait(len(self.launches)),
        }
        for name, function in gpu.items():
            monkeypatch.setattr(torch.cuda, name, function)
        monkeypatch.setattr(torch.version, "cuda", "12.8")
        monkeypatch.setattr(torch.Tensor, "pin_memory", lambda tensor: tensor)
        monkeypatch.setattr(cuda, "torch_device", lambda _: torch.device("cpu"))
        monkeypatch.setattr(cuda, "ptx_of", self._ptx_of)
        monkeypatch.setattr(driver, "CDLL", lambda _: SimpleNamespace(**library))

    def run(self, launch):
        kernel, threads, values = launch
        kernel(threads, 0, 0, *values)

    def _callback(self, name, types):
        def function(*arguments):
            return self.failing.get(name) or getattr(self, name)(*arguments) or 0

        return ctypes.CFUNCTYPE(_int, *types)(function)

    def _ptx_of(self, loop):
        self._loops[text := ptx.ptx_of(loop)] = loop
        return text

    def _record_event(self):
        so_far = len(self.launches)
        return SimpleNamespace(synchronize=lambda: self._wait(so_far))

    def _wait(self, launches):
        self.waits += 1
        while len(self.launches) - len(self.queue) < launches:
            self.run(self.queue.pop(0))

    def cuInit(self, flags):
        return INVALID_VALUE if flags else 0

    def cuGetErrorString(self, code, text):
        text[0] = ctypes.addressof(self._message)

    def cuDeviceGet(self, device, ordinal):
        device[0] = ordinal

    def cuDevicePrimaryCtxRetain(self, context, device):
        context[0] = CONTEXT + device

    def cuCtxPushCurrent_v2(self, context):
        self.contexts.append(context)

    def cuCtxPopCurrent_v2(self, context):
        context[0] = self.contexts.pop()

    def cuModuleLoadData(self, module, image):
        if not self.contexts:
            return INVALID_CONTEXT
        self._modules.append((image, self.contexts[-1]))
        module[0] = len(self._modules)

    def cuModuleGetFunction(self, function, module, name):
        function[0] = module
        return 0 if b".entry " + name + b"(" in self._modules[module - 1][0] else NOT_FOUND

    def cuLaunchKernel(self, function, *arguments):
        blocks, *other_sizes, shared, stream, parameters, extra = arguments
        image, context = self._modules[function - 1]
        if self.contexts[-1:] != [context]:
            return INVALID_CONTEXT
        if (other_sizes, shared, stream, bool(extra)) != ([1, 1, 128, 1, 1], 0, STREAM, False):
            return INVALID_VALUE
        values = [
            ctypes.c_int64.from_address(parameters[k]).value
            for k in range(image.count(b".param .u64 run_param"))
        ]
        launch = simulator.simulated(kernel_ir(self._loops[image])), blocks * 128, values
        self.launches.append(launch)
        if self.is_lazy:
            self.queue.append(launch)
        elif not self.is_capturing:
            self.run(launch)
