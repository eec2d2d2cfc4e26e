"""The steps of the minGRU and the LSTM. A batch's rows go step by step through its sequences.

`memory` has a row for each sequence, and changes in place. So does its gradient, backwards.
"""

from __future__ import annotations

from ....engine.core.kernels import kernel
from .chains import Chain, Operand, check_widths
from .vectors import LANES, Matrix, Vector, byte_at, exp, load, store


@kernel
def _sigmoid(x: Vector) -> Vector:
    return 1 / (1 + exp(0 - x))


@kernel
def _tanh(x: Vector) -> Vector:
    return 2 * _sigmoid(2 * x) - 1


def scan(
    chain: Chain, gates: Operand, candidates: Operand, memory: Operand, starts: Operand
) -> Operand:
    """Each step's state. The sigmoid of its gate moves it towards its candidate."""
    check_widths(gates, candidates, memory)
    states = chain.matrix(gates.cols, has_gradient=True)
    opened, gaps = chain.matrix(gates.cols), chain.matrix(gates.cols)
    chain.call(_scan, states, opened, gaps, gates, candidates, memory, starts)
    with chain.backwards():
        gradients = gates.grad, candidates.grad, memory.grad
        chain.call(_scan_backwards, states.grad, opened, gaps, *gradients, starts)
    return states


@kernel
def _scan(
    states: Matrix,
    opened: Matrix,
    gaps: Matrix,
    gates: Matrix,
    candidates: Matrix,
    memory: Matrix,
    starts: Matrix,
) -> None:
    for i in range(states.rows):
        sequence, kept = (starts.first + i) % memory.rows, 1.0 - byte_at(starts, i, 0)
        for j in range(0, states.cols, LANES):
            gate, before = _sigmoid(load(gates, i, j)), kept * load(memory, sequence, j)
            gap = load(candidates, i, j) - before
            state = before + gate * gap
            store(opened, i, j, gate)
            store(gaps, i, j, gap)
            store(states, i, j, state)
            store(memory, sequence, j, state)


@kernel
def _scan_backwards(
    of_states: Matrix,
    opened: Matrix,
    gaps: Matrix,
    of_gates: Matrix,
    of_candidates: Matrix,
    of_memory: Matrix,
    starts: Matrix,
) -> None:
    for i in range(of_states.rows - 1, -1, -1):
        sequence, kept = (starts.first + i) % of_memory.rows, 1.0 - byte_at(starts, i, 0)
        for j in range(0, of_states.cols, LANES):
            of_state, gate = (
                load(of_states, i, j) + load(of_memory, sequence, j),
                load(opened, i, j),
            )
            passed = of_state * gate
            store(of_gates, i, j, passed * (1 - gate) * load(gaps, i, j))
            store(of_candidates, i, j, passed)
            store(of_memory, sequence, j, kept * (of_state - passed))


def recall(chain: Chain, memory: Operand, starts: Operand) -> Operand:
    """The memory before each row's step. `remember` must follow."""
    chain.is_sequential = True
    before = chain.matrix(memory.cols, has_gradient=True)
    chain.call(_recall, before, memory, starts)
    with chain.backwards():
        chain.call(_remember, before.grad, memory.grad, starts)
    return before


def remember(chain: Chain, memory: Operand, after: Operand) -> None:
    """Nothing later may read `after`, whose gradient this sets."""
    check_widths(memory, after)
    never = chain.zeros(1)
    chain.call(_remember, after, memory, never)
    with chain.backwards():
        chain.call(_recall, after.grad, memory.grad, never)


@kernel
def _recall(rows: Matrix, memory: Matrix, starts: Matrix) -> None:
    for i in range(rows.rows):
        sequence, kept = (rows.first + i) % memory.rows, 1.0 - byte_at(starts, i, 0)
        for j in range(0, rows.cols, LANES):
            store(rows, i, j, kept * load(memory, sequence, j))


@kernel
def _remember(rows: Matrix, memory: Matrix, starts: Matrix) -> None:
    for i in range(rows.rows):
        sequence, kept = (rows.first + i) % memory.rows, 1.0 - byte_at(starts, i, 0)
        for j in range(0, rows.cols, LANES):
            store(memory, sequence, j, kept * load(rows, i, j))


def lstm_cell(chain: Chain, sums: Operand, cell: Operand) -> Operand:
    """The new hidden state and cell, joined. `sums` are those of keep, write, read and new."""
    width = cell.cols
    after = chain.matrix(2 * width, has_gradient=True)
    gates = [sums.columns(k * width, (k + 1) * width) for k in range(4)]
    outputs = after.columns(0, width), after.columns(width, 2 * width)
    chain.call(_cell, *gates, cell, *outputs)
    with chain.backwards():
        gradients = (each.grad for each in (*gates, cell, *outputs))
        chain.call(_cell_backwards, *gates, cell, outputs[1], *gradients)
    return after


@kernel
def _cell(
    keep: Matrix,
    write: Matrix,
    read: Matrix,
    new: Matrix,
    before: Matrix,
    hidden: Matrix,
    cell: Matrix,
) -> None:
    """Leaves the gates' values in place of their sums."""
    for i in range(cell.rows):
        for j in range(0, cell.cols, LANES):
            for gate in (keep, write, read):
                store(gate, i, j, _sigmoid(load(gate, i, j)))
            store(new, i, j, _tanh(load(new, i, j)))
            held = load(keep, i, j) * load(before, i, j) + load(write, i, j) * load(new, i, j)
            store(cell, i, j, held)
            store(hidden, i, j, load(read, i, j) * _tanh(held))


@kernel
def _cell_backwards(
    keeps: Matrix,
    writes: Matrix,
    reads: Matrix,
    news: Matrix,
    before: Matrix,
    cell: Matrix,
    of_keep: Matrix,
    of_write: Matrix,
    of_read: Matrix,
    of_new: Matrix,
    of_before: Matrix,
    of_hidden: Matrix,
    of_cell: Matrix,
) -> None:
    for i in range(cell.rows):
        for j in range(0, cell.cols, LANES):
            keep, write = load(keeps, i, j), load(writes, i, j)
            read, new, shown = load(reads, i, j), load(news, i, j), _tanh(load(cell, i, j))
            of_shown = load(of_hidden, i, j) * read
            of_held = load(of_cell, i, j) + of_shown * (1 - shown * shown)
            store(of_keep, i, j, of_held * load(before, i, j) * keep * (1 - keep))
            store(of_write, i, j, of_held * new * write * (1 - write))
            store(of_read, i, j, of_shown * shown * (1 - read))
            store(of_new, i, j, of_held * write * (1 - new * new))
            store(of_before, i, j, of_held * keep)
