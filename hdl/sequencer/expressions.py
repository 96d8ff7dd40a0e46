"""A kernel's values as steps for the sequencer.

A value with one user is worked out in the accumulator just when that one wants it. Any other gets
a word of memory.
"""

from collections.abc import Sequence

from ...model.fixed.graph import Graph, with_operands
from ...model.fixed.spans import union
from ...model.fixed.stages import stage
from ...model.fixed.values import (
    Angle,
    Block,
    Claim,
    Constant,
    Fold,
    Length,
    Lookup,
    Maximum,
    Minimum,
    Product,
    Quotient,
    RampFraction,
    RunningMaximum,
    RunningMinimum,
    RunningSum,
    Scan,
    Scanned,
    Select,
    Sum,
    Value,
    WithSign,
    Wrapped,
)
from . import routines
from .assembler import Assembler
from .cells import Cell, Operand
from .passes import BlockAccumulator

IN_PLACE = (
    Constant,
    Lookup,
    Select,
    Length,
    Angle,
    RampFraction,
    Block,
    Scan,
    Scanned,
    RunningSum,
    RunningMinimum,
    RunningMaximum,
)


class ValueWriter:
    def __init__(self, p: Assembler, graph: Graph) -> None:
        self._p, self._graph = p, graph
        self._cells: dict[Value, Cell] = {}
        self._sums: dict[Value, Cell] = {}
        """Of what is carried from one sample or frame to the next."""
        self._halves: dict[Value, Cell] = {}
        """A length's angle, or a ramp's fraction."""
        self._blocks: dict[Value, BlockAccumulator] = {}
        self._arrays: dict[tuple[Value, ...], Cell] = {}
        self._scans: dict[Value, list[Cell]] = {}

    def _add_to(self, total: Value, term: Value) -> Assembler:
        cell, (low, high) = self._sums[total], union(term.span, (0, 0))
        # It has not yet had its last term.
        so_far = cell.known_within(cell.low - low, cell.high - high)
        with stage(total.stage):
            return self._load(term).add(so_far).store(cell)

    def _operand(self, value: Value) -> Operand:
        """Where it is in memory. Putting it there may use the accumulator."""
        if isinstance(value, Constant):
            return value.number
        if value not in self._cells:
            with stage(value.stage):
                self._cells[value] = self._in_place(value) or self._compute(value).keep()
        return self._cells[value]

    def _cell(self, value: Value) -> Cell:
        return self._p.cell(self._operand(value))

    def _load(self, value: Value) -> Assembler:
        """Bring it to the accumulator."""
        return (
            self._compute(value) if self._is_fleeting(value) else self._p.load(self._operand(value))
        )

    def _note_sign(self, value: Value) -> Assembler:
        """For `unfold` and `store_if_folded`, unless the last `fold` was of this value."""
        if self._p.folded_for is not value:
            self._load(value).fold().folded_for = value
        return self._p

    def _is_fleeting(self, value: Value) -> bool:
        if value in self._cells or isinstance(value, IN_PLACE):
            return False
        if isinstance(value, Claim):
            return len(self._graph.users[value]) == 1 and self._is_fleeting(value.operands[0])
        # A magnitude shares its step with what follows it, so it costs less to redo than to keep.
        is_free = isinstance(value, Fold) and value.operands[0] in self._cells
        return is_free or len(self._graph.users[value]) == 1

    def _in_place(self, value: Value) -> Cell | None:
        """Its word, if working it out gives it one anyway."""
        p, operands = self._p, value.operands
        match value:
            case Claim() if not self._is_fleeting(operands[0]):
                return self._cell(operands[0]).known_within(*value.span)
            case Lookup():
                table = p.table(value.table)
                pointer = self._sum([(1, operands[0])], table.address).keep()
                return table.via(pointer).known_within(*value.span)
            case Select():
                self._select_into(value, cell := p.variable(*value.span))
                return cell
            case Length():
                real, imaginary = map(self._cell, operands)
                length, *angle = routines.polar(p, value.cordic, real, imaginary, value.radius)
                self._halves |= dict(zip([value], angle, strict=False))
                return length
            case Scan():
                self._scans[value] = self._scan(value)
                return self._scans[value][0]
            case Scanned():
                self._operand(operands[0])
                return self._scans[operands[0]][value.number]
            case Block():
                return self._blocks[operands[0]].block(value.number).known_within(*value.span)
            case Angle() | RampFraction():
                self._operand(operands[0])
                return self._halves[operands[0]]
            case RunningSum():
                self._add_to(value, operands[0])
                return self._sums[value].known_within(*value.span)
            case RunningMinimum() | RunningMaximum():
                limited = (
                    routines.at_most if isinstance(value, RunningMinimum) else routines.at_least
                )
                limited(self._load(operands[0]), self._sums[value]).store(self._sums[value])
                return self._sums[value]
        return None

    def _select_into(self, value: Select, cell: Cell) -> None:
        """A chain of choices shares one word."""
        test, chosen, other = value.operands
        word, is_new = self._operand(chosen), other not in self._cells
        if isinstance(other, Select) and is_new and len(self._graph.users[other]) == 1:
            with stage(other.stage):
                self._select_into(other, cell)
        else:
            self._load(other).store(cell)
        self._note_sign(test).load(word).store_if_folded(cell)

    def _scan(self, scan: Scan) -> list[Cell]:
        p, columns = self._p, _columns(scan)
        arrays = [self._array(values) for values in columns]
        state = [p.variable(*value.span) for value in scan.state]
        for cell, first in zip(state, scan.operands, strict=False):
            self._load(first).store(cell)
        body, rows = ValueWriter(p, Graph(scan.following)), len(columns[0])
        body._cells |= zip(scan.state, state, strict=True)
        with p.repeat(rows) as counter:
            for column, array in zip(scan.row, arrays, strict=True):
                pointer = p.load(counter).add(array.address + rows).keep()
                body._cells[column] = array.via(pointer).known_within(*column.span)
            postponed = []
            for n, (before, after) in enumerate(zip(scan.state, scan.following, strict=True)):
                if after is before:
                    continue
                later = _needed(scan.following[n + 1 :], scan.following[: n + 1])
                if before in later:
                    postponed.append((body._load(after).keep(), state[n]))
                else:
                    body._compute_into(after, state[n])
            for cell, target in postponed:
                p.load(cell).store(target)
        return state

    def _compute_into(self, value: Value, cell: Cell) -> None:
        is_new = value not in self._cells and not isinstance(value, IN_PLACE)
        (self._compute(value) if is_new else self._load(value)).store(cell)
        self._cells[value] = cell.known_within(*value.span)

    def _array(self, values: Sequence[Value]) -> Cell:
        """Scans of the same values, or of the first few of them, share one."""
        others = (c for s in self._graph.of_kind(Scan) if isinstance(s, Scan) for c in _columns(s))
        longest = max((c for c in others if c[: len(values)] == values), key=len, default=values)
        if all(isinstance(value, Block) for value in values):
            cells = [self._cell(value) for value in values]
            if [cell.address - cells[0].address for cell in cells] == list(range(len(cells))):
                return cells[0]
        if (key := tuple(longest)) not in self._arrays:
            self._arrays[key] = self._p.variable(*union(*(v.span for v in key)), len(key))
            for number, value in enumerate(key):
                if value in self._cells:
                    self._load(value).store(self._arrays[key][number])
                else:
                    self._compute_into(value, self._arrays[key][number])
        return self._arrays[key]

    def _compute(self, value: Value) -> Assembler:
        with stage(value.stage):
            return self._by_its_kind(value)

    def _by_its_kind(self, value: Value) -> Assembler:
        p, operands = self._p, value.operands
        match value:
            case Sum():
                self._sum(value.terms, value.constant, value.shift)
            case Claim():
                self._load(operands[0])
            case Fold():
                self._load(operands[0]).magnitude()
            case WithSign():
                folded = self._operand(operands[1])
                self._note_sign(operands[0]).load(folded).unfold()
            case Minimum() | Maximum():
                limited = routines.at_most if isinstance(value, Minimum) else routines.at_least
                limit = self._operand(operands[1])
                limited(self._load(operands[0]), limit)
            case Product():
                p.multiply(self._cell(operands[0]), self._cell(operands[1]), value.bits)
            case Quotient():
                numerator, denominator = self._operand(operands[0]), self._cell(operands[1])
                routines.proper_fraction(p, numerator, denominator, value.bits)
            case Wrapped():
                routines.wrapped(self._load(operands[0]), value.bits)
            case _:
                raise TypeError(f"the sequencer has no steps for {type(value).__name__}")
        return p.known_within(*value.span)

    def _sum(self, terms: list[tuple[int, Value]], constant: int, shift: int = 0) -> Assembler:
        if any(abs(weight) != 1 for weight, _ in terms):
            inside = constant % (1 << shift)
            cells = [(weight, self._cell(value)) for weight, value in terms]
            p = routines.weighted_sum(
                self._p, cells + ([(1, self._p.cell(inside))] if inside else []), shift
            )
            return p.add(constant >> shift) if constant >> shift else p
        # The first term is the only one that need not pass through memory.
        (sign, first), *rest = sorted(terms, key=lambda t: (not self._is_fleeting(t[1]), -t[0]))
        operands = [(weight, self._operand(value)) for weight, value in rest]
        p = self._load(first)
        if sign < 0:
            p, constant = p.complement(), constant + 1
        routines.add_all(p, operands)
        return (p.add(constant) if constant else p).halve(shift)


def _needed(wanted: Sequence[Value], known: Sequence[Value]) -> list[Value]:
    return with_operands(wanted, lambda value: value not in known)


def _columns(scan: Scan) -> list[Sequence[Value]]:
    given = scan.operands[len(scan.state) :]
    return [given[number :: len(scan.row)] for number in range(len(scan.row))]
