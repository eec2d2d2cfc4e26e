"""A layer's chain as one operation of torch's, with its gradient."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from operator import attrgetter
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
MEMORY = "memory"  # the input with a row for each sequence, which is an output too


def compiles_for(tensor: Tensor) -> bool:
    """Whether compiled code may take the place of torch's on such numbers."""
    is_usual = tensor.is_cpu and tensor.dtype == torch.float32
    return IS_ON and is_usual and not torch.compiler.is_compiling()


def output_named(name: str) -> str:
    """Its name among a chain's tensors."""
    return f"the output {name}"


class LayerChain(Chain):
    """It reads a module's weights by their names, so it serves any module of that shape."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.outputs: dict[str, tuple[int, ...]] = {}  # the shape of each row
        self._prefixes = {id(layer): f"{name}." for name, layer in module.named_modules()}
        self._getters: dict[str, Callable[[nn.Module], Tensor]] = {}

    def weights(self, layer: nn.Module, name: str) -> Operand:
        """A parameter or buffer, which is led by the members."""
        path = (self._prefixes[id(layer)] + name).lstrip(".")
        self._getters[key := f"the network's {path}"] = attrgetter(path)
        return self.tensor(key, Pace.MEMBER, getattr(layer, name).shape[1:], has_gradient=True)

    def weights_of(self, module: nn.Module) -> Tensors:
        return {name: get(module).contiguous() for name, get in self._getters.items()}

    def output(self, name: str, x: Operand, is_number: bool = False) -> None:
        self.outputs[name] = shape = () if is_number else (x.cols,)
        copy(self, self.tensor(output_named(name), Pace.ROW, shape, has_gradient=True), x)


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
        if self.is_for_export or not compiled:
            return self.in_torch(given)
        is_learning = torch.is_grad_enabled()
        for name, tensor in given.items():
            is_unusual = tensor.is_floating_point() and tensor.dtype != torch.float32
            if is_unusual or (
                is_learning and tensor.requires_grad and not self.learns_through(name)
            ):
                return self.in_torch(given)
        chain = self._chain_for(given)
        tensors = {name: each.contiguous() for name, each in given.items()} | chain.weights_of(self)
        if is_learning and any(each.requires_grad for each in tensors.values()):
            outputs = _Pass.apply(self, chain, tensors, len(given), *tensors.values())  # type: ignore[no-untyped-call]
            return dict(zip([*chain.outputs, MEMORY], outputs, strict=False))
        return _forward(chain, tensors, keeps=False)[0]

    def _chain_for(self, given: Tensors) -> LayerChain:
        key = tuple((name, each.shape[2:], each.dtype) for name, each in given.items())
        chains = _chains.setdefault(self, {})
        if key not in chains:
            chain, operands = LayerChain(self), {}
            for name, shape, dtype in key:
                pace = Pace.SEQUENCE if name == MEMORY else Pace.ROW
                has_gradient = name == MEMORY or self.learns_through(name)
                operands[name] = chain.tensor(name, pace, shape, dtype, has_gradient)
            with torch.inference_mode(False), torch.no_grad():
                self.add_to(chain, operands)
            chains[key] = chain
        return chains[key]


# Apart from the layers, so that copying or saving one leaves its chains behind.
_chains: WeakKeyDictionary[Compilable, dict[Any, LayerChain]] = WeakKeyDictionary()


def _forward(chain: LayerChain, tensors: Tensors, keeps: bool) -> tuple[Tensors, Binding]:
    lead = next(iter(tensors.values())).shape[:2]
    outputs = {
        name: torch.empty(*lead, *shape, dtype=torch.float32)
        for name, shape in chain.outputs.items()
    }
    bound, sequences = tensors | {output_named(k): each for k, each in outputs.items()}, 0
    if MEMORY in tensors:
        outputs[MEMORY] = bound[MEMORY] = tensors[MEMORY].clone()
        sequences = bound[MEMORY].shape[1]
    binding = Binding(chain, bound, lead[0], lead[1], sequences, keeps)
    binding.forward()
    return outputs, binding


class _Pass(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any,
        layer: Compilable,
        chain: LayerChain,
        tensors: Tensors,
        inputs: int,
        *_: Tensor,
    ) -> tuple[Tensor, ...]:
        outputs, context.binding = _forward(chain, tensors, keeps=True)
        context.layer, context.chain = layer, chain
        context.tensors, context.inputs = tensors, inputs
        context.read = [name for name in tensors if name in chain.read_backwards]
        context.save_for_backward(*(tensors[name] for name in context.read))  # to notice changes
        context.set_materialize_grads(False)
        return tuple(outputs.values())

    @staticmethod
    def backward(context: Any, *of_outputs: Tensor | None) -> Any:
        chain, tensors = context.chain, context.tensors
        saved = dict(zip(context.read, context.saved_tensors, strict=True))
        names = zip(tensors, context.needs_input_grad[4:], strict=True)
        wanted = [name for name, is_wanted in names if is_wanted]
        pairs = zip([*chain.outputs, MEMORY], of_outputs, strict=False)
        known = {name: each.contiguous() for name, each in pairs if each is not None}
        if torch.is_grad_enabled():
            found = _gradients_in_torch(context, wanted, known)
        else:
            needed = (*wanted, *filter(context.layer.learns_through, tensors))
            found = {name: torch.zeros_like(tensors[name]) for name in dict.fromkeys(needed)}
            bound = found | {output_named(k): each for k, each in known.items() if k != MEMORY}
            if MEMORY in tensors:
                carried = known.get(MEMORY)
                bound[MEMORY] = (
                    torch.zeros_like(tensors[MEMORY]) if carried is None else carried.clone()
                )
            context.binding.backward(saved | {gradient_of(k): each for k, each in bound.items()})
        return None, None, None, None, *map(found.get, tensors)


def _gradients_in_torch(context: Any, wanted: list[str], known: Mapping[str, Tensor]) -> Tensors:
    """For a method that differentiates them again."""
    outputs = context.layer.in_torch(dict([*context.tensors.items()][: context.inputs]))
    found = torch.autograd.grad(
        [outputs[name] for name in known],
        [context.tensors[name] for name in wanted],
        list(known.values()),
        create_graph=True,
        materialize_grads=True,
    )
    return dict(zip(wanted, found, strict=True))
