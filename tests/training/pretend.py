"""A pretend GPU. Its tensors hold the CPU's memory, and it counts each time the host would wait.

They report torch's `meta` device, which needs no driver, and refuse to mix with the CPU's.
"""

from functools import partial

import torch
from torch.utils._python_dispatch import TorchDispatchMode, _get_current_dispatch_mode
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only

from pz_gridworlds.engine.runtime.devices.simulator import Simulator

CPU, PRETEND = torch.device("cpu"), torch.device("meta")
aten = torch.ops.aten
_READS = {aten._local_scalar_dense, aten.equal, aten.allclose, aten.is_nonzero}


class PretendTensor(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    @staticmethod
    def __new__(cls, held):
        tensor = torch.Tensor._make_wrapper_subclass(
            cls, held.shape, held.stride(), held.storage_offset(), dtype=held.dtype, device=PRETEND
        )
        tensor.held = held
        return tensor

    @classmethod
    def __torch_dispatch__(cls, *_):
        raise RuntimeError("A pretend tensor is used outside its Pretending block")

    def __repr__(self):
        return f"pretend {self.held!r}"

    def data_ptr(self):
        return self.held.data_ptr()


class PretendDevice(Simulator):
    """Like a CUDA graph, its captures repeat the operations on the same memory, but no Python."""

    name = "a pretend GPU"
    torch_device = PRETEND
    has_graphs = True

    def load(self, loop):
        launch = super().load(loop)

        def recorded(*arguments):
            launch(*arguments)
            _get_current_dispatch_mode().record(partial(launch, *arguments))

        return recorded

    def capture(self, work):
        mode = _get_current_dispatch_mode()
        mode.graph, waits = (graph := []), len(mode.waits)
        work()
        mode.graph = None
        assert not mode.waits[waits:], "a capture cannot wait for the device"
        return torch.no_grad()(lambda: [step() for step in graph])


class Pretending(TorchDispatchMode):
    """`waits` lists the operations for which a real device would have stopped the host."""

    def __init__(self):
        super().__init__()
        self.waits, self.graph = [], None

    def record(self, step):
        if self.graph is not None:
            self.graph.append(step)

    def __torch_dispatch__(self, operation, types, arguments=(), keywords=None):
        keywords, packet = keywords or {}, operation.overloadpacket
        tensors = [t for t in tree_leaves((arguments, keywords)) if isinstance(t, torch.Tensor)]
        pretend = {id(t.held): t for t in tensors if isinstance(t, PretendTensor)}
        target = keywords.get("device") or (PRETEND if pretend else CPU)
        if not pretend and target == CPU:
            return operation(*arguments, **keywords)

        hosts = [t for t in tensors if not isinstance(t, PretendTensor) and t.ndim]
        is_copy = packet in (aten.copy_, aten._to_copy)
        if hosts and not is_copy:
            raise RuntimeError(f"{operation} mixes the device's tensors with the CPU's")
        if (is_copy and (hosts or target == CPU)) or _depends_on_values(operation, arguments):
            self.waits.append(str(operation))

        arguments, keywords = tree_map(_on_the_cpu, (arguments, keywords))
        result = operation(*arguments, **keywords)
        self.record(partial(_repeat, operation, arguments, keywords, result))
        if target == CPU or (packet is aten.copy_ and id(arguments[0]) not in pretend):
            return result
        return tree_map_only(
            torch.Tensor, lambda t: pretend[id(t)] if id(t) in pretend else PretendTensor(t), result
        )


def _repeat(operation, arguments, keywords, result):
    again = operation(*arguments, **keywords)
    for old, new in zip(tree_leaves(result), tree_leaves(again), strict=True):
        if old is not None and old.data_ptr() != new.data_ptr():
            old.copy_(new)


def _on_the_cpu(value):
    if isinstance(value, PretendTensor):
        return value.held
    return CPU if isinstance(value, torch.device) else value


def _depends_on_values(operation, arguments):
    """Its result is a Python value, or has a shape that only the values decide."""
    if operation.overloadpacket in (aten.index, aten.index_put, aten.index_put_):
        return any(index is not None and index.dtype == torch.bool for index in arguments[1])
    return operation.overloadpacket in _READS or torch.Tag.dynamic_output_shape in operation.tags
