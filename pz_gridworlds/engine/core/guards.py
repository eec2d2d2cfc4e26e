"""The machine code of the checks. In a loop that is compiled without them, they emit nothing.

A kernel returns an error as Numba's functions do: a code, and a pickled exception that it leaves
in its caller's slot. Here the code also tells the user's line, and the slot begins a *frame* that
all the kernels of a loop share. Once they are inlined, the frame is only registers.
"""

from __future__ import annotations

from functools import cached_property
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import callconv, cgutils
from numba.core.imputils import fix_returning_optional

from .fields import Domain
from .mistakes import OUT_OF_RANGE, UNBLAMED, Limits

I32, I64 = ir.IntType(32), ir.IntType(64)
# The frame's words: the exception, the turns of all loops, and for each `Domain` two more.
_TURNS, _ASSIGNMENTS = 1, 2
FRAME_WORDS = _ASSIGNMENTS + 2 * len(Domain)


class KernelBuilder(ir.IRBuilder):
    """Builds one kernel. Its errors, and its callees' that have no site yet, get `site`."""

    def __init__(
        self, block: ir.Block, is_checked: bool, shares_frame: bool, has_try: bool
    ) -> None:
        super().__init__(block)
        self.is_checked, self.shares_frame, self.has_try = is_checked, shares_frame, has_try
        self.site: int | None = None  # of the line that is being built, in a user's function
        self.suspect: ir.Value | None = None  # otherwise, where any site lies at run time
        self.exits: dict[tuple[Any, ...], ir.Block] = {}

    @cached_property
    def frame(self) -> ir.Value:
        return self.function.args[1] if self.shares_frame else _new_frame(self)

    def ret(self, code: ir.Value) -> ir.Value:
        """Every error leaves through here, whether it is ours, Numba's or a `raise`."""
        is_constant = isinstance(code, ir.Constant)
        if not (self.site or self.suspect) or (is_constant and code.constant != UNBLAMED):
            return super().ret(code)
        site = I32(self.site) if self.site else self.load(self.suspect)
        if not is_constant:
            site = self.select(self.icmp_signed("==", code, I32(UNBLAMED)), site, code)
        return super().ret(site if self.site else self.select(self.is_set(site), site, code))

    def is_set(self, number: ir.Value) -> ir.Value:
        return self.icmp_unsigned("!=", number, number.type(0))

    def word(self, index: int) -> ir.Value:
        return self.gep(self.bitcast(self.frame, I64.as_pointer()), [I64(index)])


def _new_frame(builder: Any) -> ir.Value:
    words = cgutils.alloca_once(builder, ir.ArrayType(I64, FRAME_WORDS))
    with builder.goto_entry_block():
        return builder.bitcast(words, callconv.excinfo_ptr_t.as_pointer())


def checks_are_on(builder: Any) -> bool:
    return isinstance(builder, KernelBuilder) and builder.is_checked


def call_kernel(context: Any, builder: Any, fndesc: Any, sig: Any, args: Any) -> Any:
    """As `context.call_internal`, but the callee gets the frame."""
    convention = context.call_conv
    frame = builder.frame if isinstance(builder, KernelBuilder) else _new_frame(builder)
    result = cgutils.alloca_once(builder, convention.get_return_type(sig.return_type).pointee)
    packed = context.get_arg_packer(sig.args).as_arguments(builder, args)
    code = builder.call(context.declare_function(builder.module, fndesc), [result, frame, *packed])
    if _returns_errors(builder) and not isinstance(sig.return_type, types.Optional):
        with cgutils.if_unlikely(builder, builder.is_set(code)):
            builder.ret(code)  # the exception is in its place already
        return context.get_returned_value(builder, sig.return_type, builder.load(result))
    status = convention._get_return_status(builder, code, builder.load(frame))
    with cgutils.if_unlikely(builder, status.is_error):
        convention.return_status_propagate(builder, status)
    value = context.get_returned_value(builder, sig.return_type, builder.load(result))
    return fix_returning_optional(context, builder, sig, status, value)


def _returns_errors(builder: Any) -> bool:
    """If so, a few instructions do. Numba's many, which allow for `try`, slow the compilation."""
    return isinstance(builder, KernelBuilder) and builder.shares_frame and not builder.has_try


def require(context: Any, builder: Any, holds: ir.Value, error: Exception) -> None:
    """Raise the error unless this holds. A line's checks share an exit, to keep the code short."""
    is_plain = _returns_errors(builder)
    exits = builder.exits if is_plain else {}
    key = type(error), error.args, is_plain and builder.site
    if key not in exits:
        exits[key] = builder.append_basic_block("mistake")
        with builder.goto_block(exits[key]):
            if is_plain:
                context.call_conv.set_static_user_exc(builder, type(error), error.args)
                builder.ret(I32(UNBLAMED))
            else:
                context.call_conv.return_user_exc(builder, type(error), error.args)
    onward = builder.append_basic_block("checked")
    builder.cbranch(holds, onward, exits[key]).set_weights([2**20, 1])
    builder.position_at_end(onward)


def check_index(context: Any, builder: Any, index: ir.Value, length: ir.Value) -> None:
    if checks_are_on(builder):  # without its sign, a negative index is huge
        is_inside = builder.icmp_unsigned("<", index, length)
        require(context, builder, is_inside, IndexError(OUT_OF_RANGE))


def check_value(context: Any, builder: Any, value: Any, kind: Any, limits: Limits | None) -> None:
    """`Limits.checked`, for a value of Numba's type `kind`."""
    if limits is None or not checks_are_on(builder):
        return
    if isinstance(kind, types.Float):
        value = context.cast(builder, value, kind, types.float64)
        compare, low, high = builder.fcmp_ordered, float(limits.low), float(limits.high)
        if limits.is_whole:
            whole = builder.module.declare_intrinsic("llvm.floor", [value.type])
            is_whole = compare("==", builder.call(whole, [value]), value)
            require(context, builder, is_whole, limits.fraction_error())
    elif limits.is_whole and isinstance(kind, types.Integer | types.IntEnumMember):
        value = context.cast(builder, value, kind, types.int64)
        compare, low, high = builder.icmp_signed, limits.low, min(limits.high, 2**63 - 1)
    else:
        return
    above, below = compare(">=", value, value.type(low)), compare("<=", value, value.type(high))
    require(context, builder, builder.and_(above, below), limits.range_error())


def count_turns(builder: Any, count: ir.Value) -> ir.Value | None:
    """Add to the turns of all loops, and give their number."""
    if not checks_are_on(builder):
        return None
    place = builder.word(_TURNS)
    builder.store(turns := builder.add(builder.load(place), count, flags=["nsw"]), place)
    return turns


def note_assignment(builder: KernelBuilder, domain: Domain, value: ir.Value) -> None:
    """Keep the line of the value that is likeliest to be wrong: the highest, or a negative one."""
    highest, site = assignment(builder, domain)
    is_higher = builder.icmp_unsigned(">=", value, builder.load(highest))
    for place, new in ((highest, value), (site, I64(builder.site))):
        builder.store(builder.select(is_higher, new, builder.load(place)), place)


def assignment(builder: KernelBuilder, domain: int) -> tuple[ir.Value, ir.Value]:
    """Where the frame keeps that value, and that line's site."""
    return builder.word(_ASSIGNMENTS + 2 * domain), builder.word(_ASSIGNMENTS + 2 * domain + 1)
