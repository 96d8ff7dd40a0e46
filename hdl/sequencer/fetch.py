"""The sequencer's first stage: its counter, its ROM, and what the ROM's word means."""

from collections.abc import Callable

from amaranth import Cat, Const, Module, Mux, ResetSignal, Signal, Value

from ..lib.tables import table_in_logic
from .microcode import Instruction, Microcode
from .steps import Op


class Fetcher:
    """Adds to `m` the logic that gives one instruction in each clock that will `advance`.

    `is_valid` is low for the two instructions behind one that leaves the straight path.
    """

    def __init__(self, m: Module, microcode: Microcode, advance: Value) -> None:
        self._m, self._microcode, self._advance = m, microcode, advance
        bits, places = microcode.address_bits, microcode.places
        rom = [0] * (max(places) + 1)
        for place, each in zip(places, microcode.words, strict=False):
            rom[place] = each
        self._counter = Signal(range(len(rom)), reset_less=True, name="counter")
        self._moves = Signal(name="fetches")
        word = Signal(microcode.width, name="instruction")
        m.d.comb += word.eq(microcode.banks.read(m, len(word), rom, self._counter, self._moves))
        self._field, self._code = word[:bits], word[bits:]
        self._is_rare = self._code == len(microcode.kinds) if microcode.rare else Const(0)
        self.is_valid = Signal(name="is_valid")

    def uses(self, test: Callable[[Instruction], bool]) -> bool:
        return any(map(test, self._microcode.instructions))

    def passes(self, test: Callable[[Instruction], bool]) -> Value:
        """Whether the instruction does. The test may look only at its kind."""
        usual = [test(Instruction(*kind, None)) for kind in self._microcode.kinds]
        return self._either(table_in_logic(usual, self._code)[0], test)

    def address(self, bits: int) -> Value:
        usual = Cat(self._field, Const(self._microcode.base >> len(self._field), bits))
        return self._either(usual, lambda one: one.address or 0)[:bits]

    def _either(self, usual: Value, of_a_rare_one: Callable[[Instruction], int]) -> Value:
        if not (rare := self._microcode.rare):
            return usual
        index = self._field[: (len(rare) - 1).bit_length()]
        entry = table_in_logic([int(of_a_rare_one(one)) for one in rare], index)
        return Mux(self._is_rare, entry[:-1] if len(entry) > 1 else 0, usual)

    def steer(self, target: Value, jumps: Value, returns: Value, restarts: Value) -> None:
        """These come from the stage that executes. `target` is its step's address."""
        m, counter, fetched = self._m, self._counter, Signal(name="fetched")
        lfsr, places = self._microcode.lfsr, self._microcode.places
        following, leaves = (
            lfsr.following(counter) if lfsr else counter + 1,
            jumps | returns | restarts,
        )
        if targets := [places[step] for step in self._microcode.targets]:
            target = table_in_logic(targets, target[: (len(targets) - 1).bit_length()])
            following = Mux(jumps, target, following)
        if self.uses(_is(Op.CALL)):
            link = Signal.like(counter, reset_less=True, name="link")
            following = Mux(returns, link, following)
            with m.If(self._advance & self.is_valid & self.passes(_is(Op.CALL))):
                m.d.sync += link.eq(counter)
        m.d.comb += [
            self.is_valid.eq(fetched & ~leaves),
            self._moves.eq(self._advance & ~self._repeats()),
        ]
        restart = places[self._microcode.code.restart]
        with m.If(self._moves):
            m.d.sync += fetched.eq(~leaves)
            m.d.sync += counter.eq(Mux(restarts, restart, following) if restart else following)
        # As one condition with reset, starting again takes the flip-flops' own reset pin.
        with m.If(ResetSignal() if restart else ResetSignal() | restarts):
            m.d.sync += counter.eq(0)

    def _repeats(self) -> Value:
        counts = [one.address or 0 for one in self._microcode.instructions if one.op == Op.REPEAT]
        if not counts:
            return Const(0)
        m, left = self._m, Signal(range(max(counts) + 1), reset_less=True, name="repeats_left")
        repeats = Signal(name="repeats")
        with m.If(self._advance):
            m.d.sync += left.eq(Mux(repeats, left - 1, self.address(len(left))))
            starts = self.is_valid & self.passes(_is(Op.REPEAT))
            m.d.sync += repeats.eq(Mux(repeats, left[1:].any(), starts))
        return repeats


def _is(op: Op) -> Callable[[Instruction], bool]:
    return lambda one: one.op == op
