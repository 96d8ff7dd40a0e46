"""From a stream of I/Q to a stream of results."""

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ...model.carrier.design import CarrierDesign
from ...model.carrier.resnet.network import Network
from ..lib.queues import joined
from ..lib.results import result_stream
from ..sequencer import Sequencer
from .convolver import Convolver
from .correlator import LagCorrelator
from .leveller import GainSearch
from .program import write_program
from .store import FrameStore, pair


class CarrierDatapath(wiring.Component):
    """A carrier frequency offset estimator: frame store -> lag correlator -> sequencer.

    The sequencer turns the lags' angles into the offset and the flags. The correlator sees each
    frame once, at a sample every clock. A network sees it again for each bit of its gain and once
    for its layers, and its convolver then sets the pace. A result follows its last sample by the
    replay of one frame, if DC is removed, and by the time that the network and the program take.
    """

    def __init__(self, design: CarrierDesign) -> None:
        self._design = design
        sample = pair(design.centring.dropped_bits + design.centring.kept_bits)
        super().__init__(
            {
                "i": In(stream.Signature(sample)),
                "o": Out(result_stream(len(design.interface.fields))),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, design, network = Module(), self._design, self._design.network
        passes = network.leveller.gain_bits + 2 if network else 1
        program = write_program(design)
        m.submodules.store = store = FrameStore(design.centring, passes)
        m.submodules.lags = lags = LagCorrelator(design)
        m.submodules.sequencer = sequencer = Sequencer(program, program.word_bits)
        wiring.connect(m, wiring.flipped(self.i), store.i)
        wiring.connect(m, sequencer.o, wiring.flipped(self.o))
        if network:
            self._with_network(m, network, store.o, lags, sequencer.i)
        else:
            wiring.connect(m, store.o, lags.i)
            joined(m, lags.o, sequencer.i)
        return m

    def _with_network(
        self,
        m: Module,
        network: Network,
        samples: stream.Interface,
        lags: LagCorrelator,
        words: stream.Interface,
    ) -> None:
        m.submodules.gain = gain = GainSearch(network.leveller, self._design.centring)
        m.submodules.convolver = convolver = Convolver(self._design, network)
        wiring.connect(m, gain.o, convolver.i)
        repeated = samples.payload.repeated
        networks_turn = Signal()
        with m.If(words.valid & words.ready):
            m.d.sync += networks_turn.eq(~networks_turn & lags.last_word)
        m.d.comb += [
            lags.i.payload.eq(samples.payload),
            lags.i.valid.eq(samples.valid & ~repeated),
            gain.i.payload.eq(samples.payload.iq),
            gain.i.valid.eq(samples.valid & repeated),
            samples.ready.eq(Mux(repeated, gain.i.ready, lags.i.ready)),
            words.payload.eq(Mux(networks_turn, convolver.o.payload, lags.o.payload)),
            words.valid.eq(Mux(networks_turn, convolver.o.valid, lags.o.valid)),
            lags.o.ready.eq(words.ready & ~networks_turn),
            convolver.o.ready.eq(words.ready & networks_turn),
        ]
