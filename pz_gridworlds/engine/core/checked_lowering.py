"""Numba's lowering of a kernel, with checks on its indexes, its stores and its loops.

The package's own kernels get them too, in a loop that has checks: a user's wrong number may
fail only deep inside the engine. `users_lowering.py` adds those for a user's own lines.
"""

from __future__ import annotations

from functools import cached_property
from typing import Any

from llvmlite.ir import Value
from numba import types
from numba.core import cgutils, ir, ir_utils, lowering
from numba.core.analysis import compute_cfg_from_blocks
from numba.cpython.slicing import fix_index

from .fields import Field
from .guards import I64, KernelBuilder, check_index, check_value, count_turns, require
from .mistakes import MOST_TURNS, Limits, codes_in
from .numba_types import RecordType, SpanType, item_limits, widened

_PRINT_TURNS = 1000  # which take about as long as one `print`
_ENDLESS = (
    "This loop in {} has run for {:,} turns, and may never end. See that it can. "
    "If it is meant to take so long, give the game unchecked=True."
)
_NOT_FINITE = "An inf, a nan or a number beyond 64 bits cannot become an int. Limit it first."
_TO_WHOLE = ("builtins.int", "builtins.round", "math.floor", "math.ceil", "math.trunc")


class PlainLower(lowering.Lower):
    """`shares_frame` is for a kernel that only `call_kernel` calls.

    The `site` is for a loop's outermost function, and goes to the errors that have none by then.
    """

    is_checked = False

    def __init__(
        self, *args: Any, shares_frame: bool = False, site: int | None = None, **keywords: Any
    ) -> None:
        super().__init__(*args, **keywords)
        self._shares_frame, self._site = shares_frame and not self.generator_info, site

    def setup_function(self, fndesc: Any) -> None:
        super().setup_function(fndesc)
        has_try = any(code.co_exceptiontable for code in codes_in(self.func_ir.func_id.code))
        self.builder = KernelBuilder(self.entry_block, self.is_checked, self._shares_frame, has_try)


class CheckedLower(PlainLower):
    is_checked = True

    def init(self) -> None:
        super().init()
        self._slots: dict[object, Value] = {}
        self._labels = {id(block): label for label, block in self.blocks.items()}

    def lower_block(self, block: ir.Block) -> None:
        self.label = self._labels[id(block)]
        if loop := self._loops.get(self.label):
            self._check_turn(loop)
        super().lower_block(block)

    def lower_inst(self, inst: ir.Inst) -> None:
        self.begin_line(inst.loc.line)
        if isinstance(inst, ir.SetAttr):
            if field := self.field(inst.target, inst.attr):
                self.check_store(inst.value, field)
        elif isinstance(inst, ir.SetItem):
            self._check_item_store(inst.target, inst.index, inst.value, is_constant=False)
        elif isinstance(inst, ir.StaticSetItem):
            self._check_item_store(inst.target, inst.index_var, inst.value, is_constant=True)
        elif isinstance(inst, ir.Print):
            count_turns(self.builder, I64(_PRINT_TURNS))
        elif inst.is_terminator:
            for header, loop in self._loops.items():
                if self.label in loop.entries and self.is_capped(loop):
                    self.builder.store(count_turns(self.builder, I64(0)), self.slot(header))
        super().lower_inst(inst)

    def lower_expr(self, resty: Any, expr: ir.Expr) -> Value:
        if expr.op == "getitem":
            self._check_index(expr.value, expr.index, is_constant=False)
        elif expr.op == "static_getitem" and expr.index_var:
            self._check_index(expr.value, expr.index_var, is_constant=True)
        elif expr.op == "call" and self.callee(expr) in _TO_WHOLE and resty == types.int64:
            for real in self.reals(expr):  # LLVM would make up any number
                self.require(self.is_below(real, 2.0**63), ValueError(_NOT_FINITE))
        return super().lower_expr(resty, expr)

    # What a user's function does otherwise

    def begin_line(self, line: int) -> None:
        self.builder.site = self._site

    def is_capped(self, loop: Any) -> bool:
        """Our `for` loops all end, and the outermost function's loop serves a whole batch."""
        return not (self._site or any(self.blocks[loop.header].find_exprs("iternext")))

    def check_store(self, value: ir.Var, field: Field) -> None:
        self.check_value(value, field.limits)

    def check_item_store(
        self, span: ir.Var, index: ir.Var, value: ir.Var, field: Field | None
    ) -> None:
        """`field` is the one that the span was read from, if this function shows that."""
        if field:
            self.check_store(value, field)
        else:
            self.check_value(value, item_limits(self.kind(span)))

    # Loops

    @cached_property
    def graph(self) -> Any:
        return compute_cfg_from_blocks(self.func_ir.blocks)

    @cached_property
    def _loops(self) -> dict[int, Any]:
        """By the label of the block that starts each turn."""
        edges = ((a, b) for a, block in self.blocks.items() for b in block.terminator.get_targets())
        return self.graph.loops() if any(to <= start for start, to in edges) else {}

    def _check_turn(self, loop: Any) -> None:
        """Each loop counts from its own start, so the one that does not end is the one named."""
        builder = self.builder
        turns = count_turns(builder, I64(1))
        if self.is_capped(loop):
            self.begin_line(min(self.blocks[label].terminator.loc.line for label in loop.body))
            taken = builder.sub(turns, builder.load(self.slot(loop.header)))
            error = RuntimeError(_ENDLESS.format(self.func_ir.func_id.code.co_name, MOST_TURNS))
            self.require(builder.icmp_signed("<=", taken, I64(MOST_TURNS)), error)

    # Indexes and stores

    def _check_index(self, items: ir.Var, index: ir.Var, is_constant: bool) -> None:
        """Into a tuple or an array: spans check their own. Only a constant may be negative."""
        builder, kind, index_kind = self.builder, self.kind(items), self.typeof(index.name)
        if isinstance(kind, types.Array):
            array = self.context.make_array(kind)(self.context, builder, self.read(items, kind))
            lengths = cgutils.unpack_tuple(builder, array.shape)
        elif isinstance(kind, types.UniTuple | types.NamedUniTuple) and not is_constant:
            lengths = [I64(len(kind))]
        else:
            return
        places, kinds = [self.loadvar(index.name)], [index_kind]
        if isinstance(index_kind, types.BaseTuple):
            places, kinds = cgutils.unpack_tuple(builder, places[0]), index_kind.types
        for place, each, length in zip(places, kinds, lengths, strict=False):
            if isinstance(each, types.EllipsisType | types.NoneType):  # it shifts the other axes
                return
            if widened(each.type if isinstance(each, types.Optional) else each) == types.int64:
                place = self.context.cast(builder, place, each, types.int64)
                if is_constant or isinstance(each, types.Literal):
                    place = fix_index(builder, place, length)
                check_index(self.context, builder, place, length)

    def _check_item_store(
        self, items: ir.Var, index: ir.Var, value: ir.Var, is_constant: bool
    ) -> None:
        if not isinstance(self.kind(items), SpanType):
            self._check_index(items, index, is_constant)
            return
        origin = self.definition(items)
        is_field = isinstance(origin, ir.Expr) and origin.op == "getattr"
        field = self.field(origin.value, origin.attr) if is_field else None
        self.check_item_store(items, index, value, field)

    def check_value(self, value: ir.Var, limits: Limits | None) -> None:
        if limits:
            kind = self.kind(value)
            check_value(self.context, self.builder, self.read(value, kind), kind, limits)

    # Tools

    def require(self, holds: Value, error: Exception) -> None:
        require(self.context, self.builder, holds, error)

    def slot(self, key: object) -> Value:
        """A word of this call's own, which starts as 0."""
        if key not in self._slots:
            self._slots[key] = cgutils.alloca_once(self.builder, I64)
        return self._slots[key]

    def read(self, var: ir.Var, kind: Any) -> Value:
        return self.context.cast(self.builder, self.loadvar(var.name), self.typeof(var.name), kind)

    def kind(self, var: ir.Var) -> Any:
        kind = self.typeof(var.name)
        return widened(kind.type if isinstance(kind, types.Optional) else kind)

    def definition(self, var: ir.Var) -> Any:
        return ir_utils.guard(ir_utils.get_definition, self.func_ir, var)

    def field(self, record: ir.Var, name: str) -> Field | None:
        kind = self.kind(record)
        return kind.layout.fields[name] if isinstance(kind, RecordType) else None

    def callee(self, call: ir.Expr) -> str:
        """Such as `math.sqrt`."""
        function = getattr(self.typeof(call.func.name), "typing_key", None)
        return f"{getattr(function, '__module__', '')}.{getattr(function, '__name__', '')}"

    def reals(self, call: ir.Expr) -> list[Value]:
        """Those of its arguments that are floats."""
        return [
            self.read(arg, types.float64) for arg in call.args if self.kind(arg) == types.float64
        ]

    def is_below(self, real: Value, bound: float) -> Value:
        """In size. A nan is not."""
        size = self.builder.module.declare_intrinsic("llvm.fabs", [real.type])
        return self.builder.fcmp_ordered("<", self.builder.call(size, [real]), real.type(bound))
