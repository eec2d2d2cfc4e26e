"""The lowering of a user's kernel. It raises where Python would, and each error has its line."""

from __future__ import annotations

import math
import operator
from functools import cached_property
from typing import Any

from llvmlite.ir import DoubleType, Value
from numba import types
from numba.core import callconv, cgutils, ir

from .checked_lowering import CheckedLower
from .fields import Domain, Field
from .guards import I64, note_assignment
from .mistakes import Limits, Source

_READING = Limits("A reading", -math.inf, math.inf, is_whole=False)
_EXACT = {operator.add: "sadd", operator.sub: "ssub", operator.mul: "smul"}

_SHARED = "{} is Shared among all worlds, so rules only read it. Declare a plain Span."
_UNSHAPED = "The engine sets unshaped_reward. Add pay to agent.reward, and shaping to agent.bonus."
_TOO_GREAT = "This number does not fit 64 bits. Keep it smaller, or use a float."
_UNDEFINED = "{} has no finite result for this number. Test the number first."
_BAD_SHIFT = "A shift must be by 0 to 63 bits."
_BAD_POWER = "A whole number's negative power would be cut to 0. Write the base as a float."
_UNBOUND = "{} has no value here, since no line that sets it has run. Set it beforehand."


class UsersLower(CheckedLower):
    def init(self) -> None:
        super().init()
        self._source: Source = self.func_ir.func_id.func.source
        # With this model, a division by zero raises.
        self.context.error_model = callconv.create_error_model("python", self.context)

    def lower_block(self, block: ir.Block) -> None:
        self._set_here: set[str] = set()
        super().lower_block(block)

    def lower_inst(self, inst: ir.Inst) -> None:
        self.begin_line(inst.loc.line)
        self._check_variables(inst)
        super().lower_inst(inst)

    def lower_expr(self, resty: Any, expr: ir.Expr) -> Value:
        if _operator_of(expr) and self.fndesc.calltypes[expr].return_type == types.int64:
            self._check_whole_arithmetic(expr)
        result = super().lower_expr(resty, expr)
        if resty == types.float64:
            self._check_real_result(expr, result)
        return result

    def begin_line(self, line: int) -> None:
        self.builder.site = self._source.site(line)

    def is_capped(self, loop: Any) -> bool:
        return True

    # Stores

    def check_store(self, value: ir.Var, field: Field) -> None:
        super().check_store(value, field)
        if field.name == "unshaped_reward":
            self.require(cgutils.false_bit, TypeError(_UNSHAPED))
        elif field.domain is Domain.ACTION:  # of a bot's choices, the last is the one that counts
            note_assignment(self.builder, field.domain, I64(0))
        elif field.domain is not None:
            note_assignment(self.builder, field.domain, self.read(value, types.int64))

    def check_item_store(
        self, span: ir.Var, index: ir.Var, value: ir.Var, field: Field | None
    ) -> None:
        super().check_item_store(span, index, value, field)
        kind = self.kind(span)
        if field is None:
            if isinstance(kind.stored, types.Float):  # a sensor's, whose clipping would keep a nan
                self.check_value(value, _READING)
        elif field.is_shared:
            self.require(cgutils.false_bit, TypeError(_SHARED.format(field.name)))
        elif field.fence:
            get_item = self.context.get_function(operator.getitem, types.int64(kind, types.int64))
            old = get_item(self.builder, [self.read(span, kind), self.read(index, types.int64)])
            is_open = self.builder.icmp_signed("!=", old, I64(field.fence.value))
            self.require(is_open, IndexError(field.fence.advice))

    # Arithmetic

    @cached_property
    def _stored_results(self) -> set[int]:
        """The ids of the sums, products and powers that make up a field's new value.

        Any other may wrap round on its way to a mask, as hashes do.
        """
        stores = (ir.SetAttr, ir.SetItem, ir.StaticSetItem)
        terms = [each.value for block in self.blocks.values() for each in block.find_insts(stores)]
        found = set()
        for term in terms:  # it grows
            expr = self.definition(term)
            can_grow = _operator_of(expr) in (*_EXACT, operator.pow, operator.lshift)
            if can_grow and id(expr) not in found:
                found.add(id(expr))
                terms += expr.lhs, expr.rhs
        return found

    def _check_whole_arithmetic(self, expr: ir.Expr) -> None:
        builder, operation = self.builder, _operator_of(expr)
        left, right = self.read(expr.lhs, types.int64), self.read(expr.rhs, types.int64)
        if operation in (operator.lshift, operator.rshift):
            self.require(builder.icmp_unsigned("<", right, I64(64)), ValueError(_BAD_SHIFT))
        elif operation is operator.pow:
            self.require(builder.icmp_signed(">=", right, I64(0)), ValueError(_BAD_POWER))
        if id(expr) not in self._stored_results:
            return
        if operation in _EXACT:
            both = getattr(builder, f"{_EXACT[operation]}_with_overflow")(left, right)
            fits = builder.not_(builder.extract_value(both, 1))
        elif operation is operator.lshift:
            fits = builder.icmp_signed("==", builder.ashr(builder.shl(left, right), right), left)
        else:
            power = builder.module.declare_intrinsic("llvm.pow", [DoubleType()])
            reals = [builder.sitofp(each, DoubleType()) for each in (left, right)]
            fits = self.is_below(builder.call(power, reals), 2.0**63)
        self.require(fits, OverflowError(_TOO_GREAT))

    def _check_real_result(self, expr: ir.Expr, result: Value) -> None:
        """As in Python, an inf or a nan may pass through, but none may arise.

        NumPy's functions are known to give an inf, as in `1 / (1 + np.exp(1000))`.
        """
        builder, name = self.builder, self.callee(expr) if expr.op == "call" else ""
        if _operator_of(expr) is operator.pow:
            name, reals = "**", [self.read(each, types.float64) for each in (expr.lhs, expr.rhs)]
        elif name.startswith(("math.", "numpy.")):
            reals = self.reals(expr)
        else:
            return
        if name.startswith("numpy."):
            is_fine = builder.fcmp_ordered("ord", result, result)
        else:
            is_fine = self.is_below(result, math.inf)
        for real in reals:
            is_fine = builder.or_(is_fine, builder.not_(self.is_below(real, math.inf)))
        self.require(is_fine, ValueError(_UNDEFINED.format(name)))

    # Variables that may have no value. Numba would read a zero, or a record at address 0.

    @cached_property
    def _set_earlier(self) -> dict[int, set[str]]:
        """By a block's label, the variables that every way to it has certainly set."""
        own = {label: set(map(_variable_set, each.body)) for label, each in self.blocks.items()}
        return {
            label: set().union(*(own[other] for other in dominators if other != label))
            for label, dominators in self.graph.dominators().items()
        }

    def _check_variables(self, inst: ir.Inst) -> None:
        if self.generator_info or _is_bookkeeping(inst):  # a generator's slots last only to a yield
            return
        target = inst.target if isinstance(inst, ir.Assign) else None
        names = {_name_of(var) for var in inst.list_vars() if var is not target} - {""}
        for name in sorted(names - self._set_here - self._set_earlier.get(self.label, names)):
            is_set = self.builder.is_set(self.builder.load(self.slot(name)))
            self.require(is_set, UnboundLocalError(_UNBOUND.format(name)))
        if name := _variable_set(inst):
            self._set_here.add(name)
            self.builder.store(I64(1), self.slot(name))


def _operator_of(expr: Any) -> Any:
    if not isinstance(expr, ir.Expr) or expr.op not in ("binop", "inplace_binop"):
        return None
    return expr.fn if expr.op == "binop" else expr.immutable_fn


def _name_of(var: ir.Var) -> str:
    """In the source, where it has one. Numba adds a number for each assignment."""
    return "" if var.is_temp else str(var.name.partition(".")[0])


def _is_bookkeeping(inst: ir.Inst) -> bool:
    """Where branches meet, Numba copies one of a variable's versions into another, or nothing."""
    if not isinstance(inst, ir.Assign):
        return False
    if isinstance(inst.value, ir.Var):
        return _name_of(inst.value) == _name_of(inst.target)
    return isinstance(inst.value, ir.Expr) and inst.value.op in ("null", "undef")


def _variable_set(inst: ir.Inst) -> str:
    is_set = isinstance(inst, ir.Assign) and not _is_bookkeeping(inst)
    return _name_of(inst.target) if is_set else ""
