"""The hardware that runs a program. Whatever the program does not use is left out."""

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...model.core.flags import FLAG_BITS
from ...model.fixed.kernel import WORD_BITS
from ..lib.memories import read_only
from ..lib.results import result_stream
from .memory import DataMemory
from .steps import Mode, Op, Program

SHORT_CODES = 16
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
    "inverts": (Op.NOT_ADD, Op.LOAD),
    "halves": (Op.HALF_ADD, Op.LOAD),
    "doubles": (Op.DOUBLE_ADD,),
    "folds": (Op.FOLD_ADD,),
    "flips": (Op.FLIP_ADD,),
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
}


class Sequencer(wiring.Component):
    """A microprogrammed accumulator machine: one adder, a ROM of steps and a RAM of words.

    It runs one step a clock through three stages: fetch, address, execute. A taken jump costs two
    clocks more, as does the restart after each result. Everything stands still while a step waits
    for a word from `i`, or for `o` to take a result. Throughput and latency are therefore the
    program's. Nothing saturates: the program's widths hold every value that it can reach.
    """

    def __init__(self, program: Program, input_bits: int) -> None:
        self._program = program
        self._addresses = [
            step.address >> program.jump_shift * (step.op == Op.JUMP_IF_NEGATIVE)
            for step in program.steps
        ]
        self._address_bits = max(len(program.memory) - 1, *self._addresses).bit_length()
        self._advance = Signal(name="advance")
        self._accumulator = Signal(
            signed(program.accumulator_bits), reset_less=True, name="accumulator"
        )
        self._folded = Signal(reset_less=True, name="folded")
        self._operand = Signal(signed(program.word_bits), name="operand")
        self._target = Signal(self._address_bits, reset_less=True, name="target")
        used = {step.op for step in program.steps}
        # A later op takes the code of an earlier one that is not used, to keep the ROM narrow.
        spare = iter(op for op in Op if op not in used)
        self._codes = {
            op: min(op, next(spare, op)) if op >= SHORT_CODES else op for op in sorted(used)
        }
        self._line = {
            name: Signal(name=name) if used.intersection(ops) else Const(0)
            for name, ops in CONTROLS.items()
        }
        super().__init__(
            {
                "i": In(stream.Signature(signed(input_bits))),
                "o": Out(result_stream(len(program.result_words))),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        step = self._fetch(m)
        self._access_memory(m, self._address(m, step))
        self._add(m)
        self._exchange(m)
        return m

    def _fetch(self, m: Module) -> data.View:
        line, steps = self._line, self._program.steps
        fields = {"address": self._address_bits, "op": range(len(Op)), "mode": range(len(Mode))}
        layout, counter = data.StructLayout(fields), Signal(range(len(steps)))
        rows = [
            {"address": address, "op": self._codes[s.op], "mode": s.mode}
            for s, address in zip(steps, self._addresses, strict=True)
        ]
        step = read_only(m, layout, rows, counter, self._advance, "steps")

        # After reset or a jump, the ROM's output belongs to the path not taken.
        fetched = Signal()
        jumps = line["jumps"] & self._accumulator[-1]
        leaves = jumps | line["gives"]
        with m.If(self._advance):
            m.d.sync += fetched.eq(~leaves)
            following = Mux(jumps, self._target << self._program.jump_shift, counter + 1)
            m.d.sync += counter.eq(Mux(line["gives"], self._program.restart, following))
            for name, ops in CONTROLS.items():
                if isinstance(line[name], Signal):
                    m.d.sync += line[name].eq(
                        Mux(
                            leaves | ~fetched,
                            0,
                            step.op.matches(*(self._codes[op] for op in ops if op in self._codes)),
                        )
                    )
        return step

    def _address(self, m: Module, step: data.View) -> Value:
        program = self._program
        multiplier = Signal(max(program.multiplier_bits, 1), reset_less=True)
        m.d.sync += multiplier.eq(
            Mux(self._line["sets_multiplier"], self._operand, multiplier >> 1)
        )
        index = Signal(self._address_bits, reset_less=True)
        with m.If(self._line["sets_index"]):
            m.d.sync += index.eq(self._operand)
        sources = {
            Mode.POINTER: self._operand,
            Mode.REVERSED: self._operand[: program.reversed_bits][::-1],
            Mode.GATED: Mux(multiplier[0], step.address, program.zero_address),
            Mode.INDEXED: step.address + index,
        }
        # Only a jump needs the bits above those of the memory's addresses.
        bits = len(program.memory).bit_length()
        chosen = step.address[:bits]
        for mode in sorted({step.mode for step in program.steps} - {Mode.DIRECT}):
            chosen = Mux(step.mode == mode, sources[mode], chosen)
        address = Signal(self._address_bits, name="address")
        m.d.comb += address.eq(Cat(chosen[:bits], step.address[bits:]))
        with m.If(self._advance):
            m.d.sync += self._target.eq(address)
        return address

    def _access_memory(self, m: Module, address: Value) -> None:
        line = self._line
        m.submodules.data = memory = DataMemory(self._program)
        m.d.comb += [
            memory.address.eq(address),
            memory.advance.eq(self._advance),
            self._operand.eq(memory.operand),
            memory.target.eq(self._target),
            memory.stored.eq(Mux(line["takes"], self.i.payload, self._accumulator)),
            memory.writes.eq(line["stores"] | (line["stores_if_folded"] & self._folded)),
        ]

    def _add(self, m: Module) -> None:
        line, accumulator = self._line, self._accumulator
        negative = accumulator[-1]
        # Two select lines and two accumulator bits fill one LUT4 exactly. Subtraction needs no
        # more, because a - b is ~(~a + b).
        invert, halve = Signal(name="invert"), Signal(name="halve")
        clears = line["rectifies"] & negative
        m.d.comb += [
            invert.eq(
                line["inverts"]
                | (line["folds"] & negative)
                | (line["flips"] & self._folded)
                | clears
            ),
            halve.eq(line["halves"] | clears),
        ]
        kept = Mux(halve, Mux(invert, 0, accumulator >> 1), Mux(invert, ~accumulator, accumulator))
        kept = Mux(line["doubles"], accumulator << 1, kept)
        # No step both adds and gives. Where the result hides some of the accumulator, a proof by
        # induction needs to be told.
        hides = len(accumulator) + self._program.result_words[0].shift > WORD_BITS
        with m.If(line["adds"] & ~line["gives"] if hides else line["adds"]):
            m.d.sync += accumulator.eq(kept + self._operand)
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
            self.i.ready.eq(line["takes"]),
            self.o.valid.eq(line["gives"]),
            self.o.payload.flags.eq(flags & raisable),
            self._advance.eq(Mux(self.o.valid, self.o.ready, self.i.valid | ~self.i.ready)),
        ]
