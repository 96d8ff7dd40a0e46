"""The hardware that runs a program. Whatever the program does not use is left out."""

from amaranth import Cat, Const, Module, Mux, ResetSignal, Signal, Value, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ...model.checks.flags import FLAG_BITS
from ...model.fixed.kernel import WORD_BITS
from ..lib.results import result_stream
from .fetch import Fetcher
from .inbox import InboxWriter
from .memory import DataMemory
from .microcode import microcode_of
from .steps import POINTERS, WRITES, Mode, Op, Program

# The ops that assert each control line.
CONTROLS = {
    "adds": (
        Op.LOAD,
        Op.ADD,
        Op.NOT_ADD,
        Op.HALF_ADD,
        Op.FOLD_ADD,
        Op.FLIP_ADD,
        Op.RELU_ADD,
        Op.DOUBLE_ADD,
    ),
    "inverts": (Op.NOT_ADD, Op.LOAD, Op.FLIP_ADD),
    "halves": (Op.HALF_ADD, Op.LOAD),
    "doubles": (Op.DOUBLE_ADD,),
    "folds": (Op.FOLD_ADD,),
    "heeds_sign": (Op.FOLD_ADD, Op.RELU_ADD),
    "rectifies": (Op.RELU_ADD,),
    "stores": (Op.STORE, Op.TAKE),
    "stores_if_folded": (Op.STORE_IF_FOLDED,),
    "takes": (Op.TAKE,),
    "gives": (Op.GIVE,),
    "jumps": (Op.JUMP_IF_NEGATIVE,),
    "flags": (Op.FLAG_IF_NEGATIVE,),
    "sets_multiplier": (Op.SET_MULTIPLIER,),
    "sets_index": (Op.SET_INDEX,),
    "puts": (Op.PUT,),
    "sends": (Op.SEND,),
    "swaps": (Op.SWAP,),
    "calls": (Op.CALL,),
    "returns": (Op.RETURN,),
}


class Sequencer(wiring.Component):
    """A microprogrammed accumulator machine: one adder, a ROM of steps and a RAM of words.

    It runs one step a clock through three stages: fetch, address, execute. A taken jump, a call, a
    return and the restart after each result cost two clocks more. Everything stands still while a
    step waits for input, or for `o` to take a result. Throughput and latency are therefore the
    program's. Nothing saturates: the program's widths hold every value that it can reach.
    """

    def __init__(self, program: Program, input_bits: int) -> None:
        self._program, self._microcode = program, microcode_of(program)
        self._word_address_bits = (len(program.memory) - 1).bit_length()
        literals = (one.address or 0 for one in self._microcode.instructions)
        self._address_bits = max(len(program.memory) - 1, *literals).bit_length()
        self._advance = Signal(name="advance")
        self._accumulator = Signal(
            signed(program.accumulator_bits), reset_less=True, name="accumulator"
        )
        self._folded = Signal(reset_less=True, name="folded")
        self._operand = Signal(signed(program.word_bits), name="operand")
        self._target = Signal(self._address_bits, reset_less=True, name="target")
        used = {one.op for one in self._microcode.instructions}
        self._line = {
            name: Signal(reset_less=True, name=name) if used.intersection(ops) else Const(0)
            for name, ops in CONTROLS.items()
        }
        super().__init__(
            {
                "i": In(stream.Signature(signed(input_bits))),
                "o": Out(result_stream(len(program.result_words))),
                "sends": Out(1),
                "sent_to": Out(self._address_bits),
                "sent": Out(self._accumulator.shape()),
            }
        )

    @property
    def program(self) -> Program:
        return self._program

    def elaborate(self, platform: object) -> Module:
        m, line = Module(), self._line
        fetcher = Fetcher(m, self._microcode, self._advance)
        jumps = line["calls"] | line["jumps"] & self._accumulator[-1]
        fetcher.steer(self._target, jumps, line["returns"], line["gives"])
        self._decode(m, fetcher)
        has_input = self._access_memory(m, *self._address(m, fetcher))
        self._add(m)
        self._exchange(m)
        waits = line["takes"] | line["swaps"]
        m.d.comb += self._advance.eq(Mux(self.o.valid, self.o.ready, has_input | ~waits))
        return m

    def _decode(self, m: Module, fetcher: Fetcher) -> None:
        for name, ops in CONTROLS.items():
            if isinstance(self._line[name], Signal):
                asserts = fetcher.passes(lambda one, ops=ops: one.op in ops)  # type: ignore[misc]
                if name == "inverts":
                    # Settled a clock ahead, a flip stays off the adder's path.
                    folded = Mux(self._line["folds"], self._accumulator[-1], self._folded)
                    asserts &= folded | ~fetcher.passes(lambda one: one.op == Op.FLIP_ADD)
                self._decoded(m, fetcher, self._line[name], asserts)

    def _decoded(self, m: Module, fetcher: Fetcher, line: Signal, asserts: Value) -> Signal:
        """A step that is thrown away clears its lines as reset does, by the same pin."""
        with m.If(self._advance | ResetSignal()):
            m.d.sync += line.eq(Mux(ResetSignal() | ~fetcher.is_valid, 0, asserts))
        return line

    def _address(self, m: Module, fetcher: Fetcher) -> tuple[Value, Value]:
        """The word's; and the step's own, under a bit that is set if a pointer overrides it."""
        program, bits = self._program, self._word_address_bits
        given, points = fetcher.address(self._address_bits), Const(0)
        multiplier = Signal(max(program.multiplier_bits, 1), reset_less=True, name="multiplier")
        with m.If(self._line["sets_multiplier"]):
            m.d.sync += multiplier.eq(self._operand)
        with m.Elif(fetcher.passes(lambda one: one.mode == Mode.GATED)):
            m.d.sync += multiplier.eq(multiplier >> 1)
        index = Signal(bits, reset_less=True, name="index")
        with m.If(self._line["sets_index"]):
            m.d.sync += index.eq(self._operand)
        direct, pointed = given[:bits], Const(0, bits)
        sources = {
            Mode.POINTER: self._operand,
            Mode.REVERSED: self._operand[: program.reversed_bits][::-1],
            Mode.GATED: Const(program.zero_address),
            Mode.INDEXED: given + index,
        }
        for mode in sorted({step.mode for step in program.steps} - {Mode.DIRECT}):
            is_chosen = fetcher.passes(lambda one, mode=mode: one.mode == mode)  # type: ignore[misc]
            if mode in POINTERS:
                is_chosen = self._decoded(
                    m, fetcher, Signal(reset_less=True, name="points"), is_chosen
                )
                points |= is_chosen
                pointed |= Mux(is_chosen, sources[mode], 0)[:bits]
            else:
                is_chosen &= ~multiplier[0] if mode == Mode.GATED else 1
                direct = Mux(is_chosen, sources[mode], direct)[:bits]
        # The ROM answers late. It holds zeros for a step that follows a pointer, so its bits need
        # no multiplexer, and are one LUT from the address.
        field = self._microcode.address_bits
        chosen = pointed | Cat(direct[:field], Mux(points, 0, direct[field:]))
        # Only a literal needs the bits above those of the memory's addresses.
        address = Signal(self._address_bits, name="address")
        m.d.comb += address.eq(Cat(chosen[:bits], given[bits:]))
        with m.If(self._advance):
            m.d.sync += self._target.eq(address)
        return address, Cat(given, points)

    def _access_memory(self, m: Module, address: Value, direct: Value) -> Value:
        """Gives whether a step that waits for input may go on."""
        line, inbox = self._line, self._program.inbox
        m.submodules.data = memory = DataMemory(self._program)
        writes = line["stores"] | (line["stores_if_folded"] & self._folded)
        m.d.comb += [memory.advance.eq(self._advance), self._operand.eq(memory.operand)]
        if inbox is None:
            m.d.comb += [
                memory.address.eq(address),
                memory.target.eq(self._target),
                memory.stored.eq(Mux(line["takes"], self.i.payload, self._accumulator)),
                memory.writes.eq(writes),
                self.i.ready.eq(line["takes"]),
            ]
            return self.i.valid
        m.submodules.inbox = filler = InboxWriter(inbox, self._word_address_bits)
        # Unless a pointer may lead there, the bank need not wait for the whole address.
        reached = (s.extent or () for s in self._program.steps if s.mode != Mode.DIRECT)
        is_direct = all(set(inbox.extent).isdisjoint(extent) for extent in set(reached))
        in_bank = address | filler.bank_of(
            direct if is_direct else address[: self._word_address_bits]
        )
        ends = (
            step.extent[-1] for step in self._program.steps if step.op in WRITES and step.extent
        )
        target = Signal(
            range(max(1 << inbox.bank_bit, *ends) + 1), reset_less=True, name="stored_at"
        )
        with m.If(self._advance):
            m.d.sync += target.eq(in_bank)
        stores = line["stores"] | line["stores_if_folded"]
        m.d.comb += [
            self.i.ready.eq(~stores & ~filler.is_full),
            filler.arrives.eq(self.i.valid & self.i.ready),
            filler.swaps.eq(line["swaps"]),
            memory.address.eq(in_bank),
            memory.target.eq(Mux(stores, target, filler.address)),
            memory.stored.eq(Mux(stores, self._accumulator, self.i.payload)),
            memory.writes.eq(writes | filler.arrives),
        ]
        return filler.is_full

    def _add(self, m: Module) -> None:
        line, accumulator = self._line, self._accumulator
        negative = accumulator[-1]
        # Two select lines and two accumulator bits fill one LUT4 exactly. Subtraction needs no
        # more, because a - b is ~(~a + b).
        invert, halve = Signal(name="invert"), Signal(name="halve")
        m.d.comb += [
            invert.eq(line["inverts"] | line["heeds_sign"] & negative),
            halve.eq(line["halves"] | line["rectifies"] & negative),
        ]
        kept = Mux(halve, Mux(invert, 0, accumulator >> 1), Mux(invert, ~accumulator, accumulator))
        kept = Mux(line["doubles"], accumulator << 1, kept)
        # No step both adds and gives. Where the result hides some of the accumulator, a proof by
        # induction needs to be told.
        hides = len(accumulator) + self._program.result_words[0].shift > WORD_BITS
        with m.If(line["adds"] & ~line["gives"] if hides else line["adds"]):
            # Written as a difference, the sum keeps its order, and takes one LUT6 for each bit.
            doubled = Cat(0, self._operand).as_signed() - Cat(1, ~kept).as_signed()
            m.d.sync += accumulator.eq(doubled[1:].as_signed())
        with m.If(line["folds"]):
            m.d.sync += self._folded.eq(negative)

    def _exchange(self, m: Module) -> None:
        line, program = self._line, self._program
        raisable = 0
        for step in program.steps:
            if step.op == Op.FLAG_IF_NEGATIVE:
                raisable |= step.address
        flags = Signal(FLAG_BITS)
        with m.If(self.o.valid & self.o.ready):
            m.d.sync += flags.eq(0)
        with m.Elif(line["flags"] & self._accumulator[-1]):
            m.d.sync += flags.eq((flags | self._target) & raisable)
        for number, (bits, shift) in enumerate(program.result_words):
            word = self._accumulator
            if number:
                word = Signal(signed(bits), reset_less=True, name=f"word_{number}")
                is_named = self._target[: (len(program.result_words) - 1).bit_length()] == number
                with m.If(line["puts"] & ~line["gives"] & is_named):
                    m.d.sync += word.eq(self._accumulator)
            m.d.comb += self.o.payload.words[number].eq(word.shift_left(shift))
        m.d.comb += [
            self.sends.eq(line["sends"]),
            self.sent_to.eq(self._target),
            self.sent.eq(self._accumulator),
            self.o.valid.eq(line["gives"]),
            self.o.payload.flags.eq(flags & raisable),
        ]
