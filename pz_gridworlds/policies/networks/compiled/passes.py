"""A layer's chain as one operation of torch's, with its gradient."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any
from weakref import WeakKeyDictionary

import numba
import torch
from torch import Tensor, nn

from .chains import Binding, Chain, Operand, Pace, gradient_of
from .elementwise import copy

Tensors = dict[str, Tensor]
Operands = dict[str, Operand]

IS_ON = not numba.config.DISABLE_JIT  # the interpreter would take days over a run
_WEIGHT = "the network's "
MEMORY = "memory"  # the input with a row for each sequence, which is an output too


def compiles_for(tensor: Tensor) -> bool:
    """Whether compiled code may take the place of torch's on such numbers."""
    return IS_ON and tensor.is_cpu and tensor.dtype is torch.float32


def output_named(name: str) -> str:
    """Its name among a chain's tensors."""
    return f"the output {name}"


class LayerChain(Chain):
    """That of a module, whose present weights it looks up for each run."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.outputs: dict[str, tuple[int, ...]] = {}  # the shape of each row
        self.served: dict[str, tuple[str, ...]] = {}  # by weight, unless it serves all outputs
        self._paths = {id(layer): f"{name}." for name, layer in module.named_modules()}
        self._weights: dict[str, tuple[Mapping[str, Any], str]] = {}

    def weights(self, layer: nn.Module, name: str, is_stacked: bool = True) -> Operand:
        """A parameter or buffer. It is led by the members, or else is that of a single one."""
        # In the module's own dicts, since its `__getattr__` would slow a small update.
        table = layer._parameters if name in layer._parameters else layer._buffers
        self._weights[key := _WEIGHT + (self._paths[id(layer)] + name).lstrip(".")] = (
            table,
            name,
        )
        shape = getattr(layer, name).shape[is_stacked:]
        return self.tensor(key, Pace.MEMBER, shape, has_gradient=True)

    def serves_only(self, layer: nn.Module, *outputs: str) -> None:
        """If none of these has a gradient, the layer gets none, and so does not move."""
        prefix = _WEIGHT + self._paths[id(layer)]
        self.served |= {key: outputs for key in self._weights if key.startswith(prefix)}

    def named_weights(self) -> Tensors:
        return {key: table[name].contiguous() for key, (table, name) in self._weights.items()}

    def output(self, name: str, x: Operand, is_number: bool = False) -> None:
        self.outputs[name] = shape = () if is_number else (x.cols,)
        out = self.tensor(output_named(name), Pace.ROW, shape, has_gradient=True)
        copy(self, out, x)
        self.may_move(x, out)


class Compilable(nn.Module):
    """A layer that is written twice: `in_torch` defines it, and `add_to` is its compiled form.

    Both take inputs by name, led by (members, rows), and give outputs likewise.
    """

    is_for_export = False  # then it does without compiled code

    def in_torch(self, given: Tensors) -> Tensors:
        raise NotImplementedError

    def add_to(self, chain: LayerChain, given: Operands) -> None:
        raise NotImplementedError

    def learns_through(self, name: str) -> bool:
        """Whether its compiled form gives this input a gradient."""
        return False

    def run(self, given: Tensors, compiled: bool) -> Tensors:
        if self.is_for_export or not compiled or torch.compiler.is_compiling():
            return self.in_torch(given)
        is_learning, key, inputs = torch.is_grad_enabled(), [], []
        for name, tensor in given.items():
            dtype, needs_gradient = tensor.dtype, is_learning and tensor.requires_grad
            is_unusual = dtype.is_floating_point and dtype is not torch.float32
            if is_unusual or (needs_gradient and not self.learns_through(name)):
                return self.in_torch(given)
            key.append((name, tensor.shape[2:], dtype))
            inputs.append(tensor.contiguous())
        passes = _passes.setdefault(self, {})
        if (own := passes.get(form := tuple(key))) is None:
            own = passes[form] = _Pass(self, form)
        tensors = (*inputs, *own.chain.named_weights().values())
        if is_learning:
            outputs = _Compiled.apply((self, own), *tensors)  # type: ignore[no-untyped-call]
        else:
            outputs, binding = own.bind(tensors)
            binding.run()
        return dict(zip(own.outputs, outputs, strict=True))


class _Pass:
    """A layer's chain for inputs of one form. Its tensors are the inputs, and then the weights."""

    def __init__(
        self, layer: Compilable, form: tuple[tuple[str, torch.Size, torch.dtype], ...]
    ) -> None:
        self.chain, self.inputs, operands = LayerChain(layer), [name for name, *_ in form], {}
        for name, shape, dtype in form:
            pace = Pace.SEQUENCE if name == MEMORY else Pace.ROW
            has_gradient = name == MEMORY or layer.learns_through(name)
            operands[name] = self.chain.tensor(name, pace, shape, dtype, has_gradient)
        with torch.inference_mode(False), torch.no_grad():
            layer.add_to(self.chain, operands)
        self.memory = self.inputs.index(MEMORY) if MEMORY in operands else None
        self.outputs = [*self.chain.outputs, *(MEMORY in operands) * [MEMORY]]
        self._shapes = list(self.chain.outputs.values())
        tensors = [*self.inputs, *self.chain.named_weights()]
        outputs = [name if name == MEMORY else output_named(name) for name in self.outputs]
        self._names = [*tensors, *outputs]
        self.is_read = [name in self.chain.read_backwards for name in self._names]
        self._learns = [*map(layer.learns_through, tensors)]
        self._has_gradient = [
            name != MEMORY and gradient_of(name) in self.chain.slots for name in tensors
        ]
        served = self.chain.served.items()
        self._served = {tensors.index(k): [*map(self.outputs.index, own)] for k, own in served}
        gradients = map(gradient_of, (*compress(tensors, self._has_gradient), *outputs))
        self._backward_names = [*compress(self._names, self.is_read), *gradients]

    def bind(self, tensors: Sequence[Tensor]) -> tuple[list[Tensor], Binding]:
        """To new outputs. The memory among them starts as a copy, and takes the input's place."""
        (members, rows), sequences = tensors[0].shape[:2], 0
        outputs = [
            torch.empty(members, rows, *shape, dtype=torch.float32, device="cpu")
            for shape in self._shapes
        ]
        if self.memory is not None:
            outputs.append(tensors[self.memory].clone())
            sequences = outputs[-1].shape[1]
        binding = Binding(self.chain, members, rows, sequences)
        binding.give(self._names, (*tensors, *outputs))
        return outputs, binding

    def gradients(self, context: Any, of_outputs: Sequence[Tensor | None]) -> list[Tensor | None]:
        kept, *read = context.saved_tensors
        wishes = zip(context.tensors, context.needs_input_grad[1:], self._learns, strict=True)
        found = [
            torch.zeros_like(each) if is_wanted or learns else None
            for each, is_wanted, learns in wishes
        ]
        for weight, outputs in self._served.items():
            if all(of_outputs[output] is None for output in outputs):
                found[weight] = None
        known = [each if each is None else each.contiguous() for each in of_outputs]
        if self.memory is not None:
            carried = torch.zeros_like(context.tensors[self.memory])
            known[-1] = carried if known[-1] is None else carried.copy_(known[-1])
        gradients = compress(found, self._has_gradient)
        context.binding.give(self._backward_names, (*read, *gradients, *known))
        context.binding.backward(kept)
        return found


# Apart from the layers, so that copying or saving one leaves its passes behind.
_passes: WeakKeyDictionary[Compilable, dict[Any, _Pass]] = WeakKeyDictionary()


class _Compiled(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, work: tuple[Compilable, _Pass], *tensors: Tensor
    ) -> tuple[Tensor, ...]:
        outputs, binding = work[1].bind(tensors)
        context.work, context.tensors, context.binding = work, tensors, binding
        context.save_for_backward(
            binding.forward(), *compress((*tensors, *outputs), work[1].is_read)
        )
        context.set_materialize_grads(False)
        return tuple(outputs)

    @staticmethod
    def backward(context: Any, *of_outputs: Tensor | None) -> Any:
        layer, own = context.work
        is_again = torch.is_grad_enabled()
        if not is_again and all(map(_has_memory, of_outputs)):
            return None, *own.gradients(context, of_outputs)
        # Only torch can differentiate them again, or take a batch of them.
        with torch.enable_grad():
            outputs = layer.in_torch(dict(zip(own.inputs, context.tensors, strict=False)))
        known = {k: v for k, v in zip(own.outputs, of_outputs, strict=True) if v is not None}
        needs = context.needs_input_grad[1:]
        roots, wanted = [outputs[name] for name in known], [*compress(context.tensors, needs)]
        slopes = [*known.values()]
        found = iter(torch.autograd.grad(roots, wanted, slopes, None, is_again, allow_unused=True))
        return None, *(next(found) if is_wanted else None for is_wanted in needs)


def _has_memory(gradient: Tensor | None) -> bool:
    """With `is_grads_batched`, it has none of its own."""
    try:
        return gradient is None or gradient.data_ptr() >= 0
    except RuntimeError:
        return False
