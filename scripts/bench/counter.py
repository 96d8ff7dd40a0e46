"""The rival that an FPGA engineer would write in an afternoon: a reciprocal counter.

It times the signal's crossings of zero, with hysteresis, and places each between two
samples by linear interpolation. A result is the half cycles from the first crossing to the last,
over the time between them.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from amaranth import Cat, ClockDomain, Module, Mux, Signal, signed
from amaranth.back import rtlil
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ...hdl.top.verilog import netlist_to_verilog
from ...model.arrays import Floats, Ints, rms
from ...model.signals.bounds import tone_bound
from ...model.signals.converter import capture
from ...model.signals.seeds import Purpose, generator
from ...model.signals.trials import Trials
from ...model.spec import Spec, ToneSignal
from ...synth.resources import count_resources
from .cores import built

HYSTERESES = (0, 0.1, 0.2, 0.35, 0.5)
"""Shares of the weakest amplitude. The best at the worst SNR is taken."""
TRIALS = 1000
FAR_BOUNDS = 20


@dataclass(frozen=True)
class Counter:
    bits: int
    samples: int
    """In a result."""
    hysteresis: int
    fraction_bits: int
    result_bits: int
    both_edges: bool
    """Falling crossings count too. That helps where there are few cycles, and DC does harm."""

    def frequencies(self, rows: Ints) -> Floats:
        """In cycles per sample, and 0 with under two crossings. Each row starts afresh."""
        zeros = np.zeros(len(rows), np.int64)
        side, first, last, count = zeros, zeros, zeros, zeros
        for n in range(1, self.samples):
            before, now = rows[:, n - 1], rows[:, n]
            side = np.where(
                before > self.hysteresis, 1, np.where(before < ~self.hysteresis, -1, side)
            )
            crosses = (side < 0) & (now >= 0) | (side > 0) & (now < 0) & self.both_edges
            size = before ^ before >> 63
            time = (n << self.fraction_bits) + (size << self.fraction_bits) // (
                size + (now ^ now >> 63) + 1
            )
            first, last = (
                np.where(crosses & (count == 0), time, first),
                np.where(crosses, time, last),
            )
            side, count = np.where(crosses, 0, side), count + crosses
        turns = np.maximum(count - 1, 0) << self.fraction_bits + self.result_bits - self.both_edges
        return turns // np.maximum(last - first, 1) / 2**self.result_bits


class CounterCore(wiring.Component):
    """`Counter`, with one serial divider for both the crossings and the result."""

    def __init__(self, counter: Counter) -> None:
        self._counter = counter
        ports = {
            "i": In(stream.Signature(signed(counter.bits))),
            "o": Out(stream.Signature(counter.result_bits)),
        }
        super().__init__(ports)

    def elaborate(self, platform: object) -> Module:
        m, c, now = Module(), self._counter, self.i.payload
        place, count = Signal(range(c.samples)), Signal(range(c.samples))
        first, last = (Signal(len(place) + c.fraction_bits, reset_less=True) for _ in range(2))
        before, is_low, is_high = Signal.like(now, reset_less=True), Signal(), Signal()
        width = max(len(first), c.bits)
        rest, divisor = (Signal(width, reset_less=True) for _ in range(2))
        quotient = Signal(max(c.result_bits, c.fraction_bits), reset_less=True)
        steps, has_first = Signal(range(len(quotient) + 1)), Signal()
        trial = Cat(0, rest) - divisor
        with m.If(steps.any()):
            m.d.sync += [rest.eq(Mux(trial[-1], Cat(0, rest), trial)), steps.eq(steps - 1)]
            m.d.sync += quotient.eq(Cat(~trial[-1], quotient))
        size, next_size = (v[:-1] ^ v[-1].replicate(c.bits - 1) for v in (before, now))
        crosses = is_low & ~now[-1] | is_high & now[-1] & c.both_edges
        time = Cat(quotient[: c.fraction_bits], place)
        m.d.comb += self.o.payload.eq(quotient)
        with m.FSM():
            with m.State("take"):
                m.d.comb += self.i.ready.eq(1)
                m.d.sync += [rest.eq(size), divisor.eq(size + next_size + 1)]
                with m.If(self.i.valid):
                    below, above = now < ~c.hysteresis, now > c.hysteresis
                    m.d.sync += [before.eq(now), is_low.eq(below | is_low & ~crosses & ~above)]
                    m.d.sync += is_high.eq(above | is_high & ~crosses & ~below)
                    m.d.sync += steps.eq(Mux(crosses, c.fraction_bits, 0))
                    m.next = "next"
                    with m.If(crosses):
                        m.next = "cross"
            with m.State("cross"), m.If(steps == 0):
                m.d.sync += [last.eq(time), has_first.eq(1), count.eq(count + has_first)]
                with m.If(~has_first):
                    m.d.sync += first.eq(time)
                m.next = "next"
            with m.State("next"):
                m.d.sync += place.eq(place + 1)
                m.next = "take"
                with m.If(place == c.samples - 1):
                    m.d.sync += [
                        rest.eq(count << c.fraction_bits - c.both_edges),
                        divisor.eq(last - first),
                    ]
                    m.d.sync += steps.eq(c.result_bits)
                    m.next = "give"
            with m.State("give"), m.If(steps == 0):
                m.d.comb += self.o.valid.eq(1)
                m.d.sync += Cat(place, is_low, is_high, has_first).eq(0)
                with m.If(~count.any()):
                    m.d.comb += self.o.payload.eq(0)
                with m.If(self.o.ready):
                    m.d.sync += count.eq(0)
                    m.next = "take"
        return m


def beside_a_counter(spec: Spec) -> dict[str, Any]:
    """Both on the same signals, at each end of the SNRs and the weakest level."""
    with built(spec) as (core, _, _):
        spec, design, signal = core.spec, core.design, core.spec.signal
        assert isinstance(signal, ToneSignal)
        length, rows = design.samples_per_result, []

        def drawn(snr_db: float, purpose: Purpose) -> tuple[Ints, Floats]:
            rng, repeats = generator(spec.seed, purpose), design.settling_results + 1
            source = Trials(spec, signal.narrowed(snr_db, signal.level_dbfs[0]))
            truths, waves = zip(*source.batches(rng, TRIALS, repeats * length), strict=True)
            truth = np.concatenate([one["frequency_hz"] for one in truths]) / signal.sample_rate
            return capture(spec, np.concatenate(waves), rng), truth

        inputs, truth = drawn(signal.snr_db[0], Purpose.SIZING)
        counter = min(
            _choices(spec, length),
            key=lambda one: rms(one.frequencies(inputs[:, -length:]) - truth),
        )
        for snr_db in signal.snr_db:
            inputs, truth = drawn(snr_db, Purpose.MEASURING)
            misses, bound = (
                counter.frequencies(inputs[:, -length:]) - truth,
                tone_bound(signal, snr_db, length),
            )
            ours = design.results(inputs.ravel()).hertz(1).reshape(TRIALS, -1)[:, -1] - truth
            rows.append(
                {
                    "snr_db": snr_db,
                    "ours": rms(ours) / bound,
                    "counter": rms(misses) / bound,
                    "far": np.mean(np.abs(misses) > FAR_BOUNDS * bound),
                }
            )
        return {
            "core": core.manifest,
            "rows": rows,
            "ours": count_resources(core.verilog, spec.name, "ice40up5k"),
            "counter": count_resources(_verilog(counter), "counter", "ice40up5k"),
        }


def _choices(spec: Spec, length: int) -> list[Counter]:
    """Its words are as long as the best SNR needs."""
    signal, bits = spec.signal, spec.input.bits
    assert isinstance(signal, ToneSignal)
    weakest = signal.amplitudes[0] * 2 ** (bits - 1)
    fraction_bits = min(round(signal.snr_db[1] / 6) + 1, bits)
    result_bits = 2 - int(np.log2(tone_bound(signal, signal.snr_db[1], length)))
    return [
        Counter(bits, length, int(share * weakest), fraction_bits, result_bits, both_edges)
        for share in HYSTERESES
        for both_edges in (False, True)
    ]


def _verilog(counter: Counter) -> str:
    m, aclk = Module(), Signal()
    m.domains.sync = sync = ClockDomain()
    m.submodules.counter = core = CounterCore(counter)
    m.d.comb += sync.clk.eq(aclk)
    ports = [aclk, sync.rst, *(port for *_, port in core.signature.flatten(core))]
    return netlist_to_verilog(rtlil.convert(m, name="counter", ports=ports, emit_src=False))
