"""From a stream of I/Q to a stream of results."""

from amaranth import Module, Mux
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ...model.carrier.design import CarrierDesign
from ...model.carrier.resnet.network import Network
from ..lib.results import result_stream
from ..sequencer.host import host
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
        m.submodules.store = store = FrameStore(design.centring, passes)
        m.submodules.lags = lags = LagCorrelator(design)
        wiring.connect(m, wiring.flipped(self.i), store.i)
        runs = [(lags.o, lags.word_count)]
        if network:
            runs.append((self._with_network(m, network, store.o, lags), 1))
        else:
            wiring.connect(m, store.o, lags.i)
        wiring.connect(
            m, host(m, "sequencer", write_program(design), runs).o, wiring.flipped(self.o)
        )
        return m

    def _with_network(
        self, m: Module, network: Network, samples: stream.Interface, lags: LagCorrelator
    ) -> stream.Interface:
        """It gives the network's word."""
        m.submodules.gain = gain = GainSearch(network.leveller, self._design.centring)
        m.submodules.convolver = convolver = Convolver(self._design, network)
        wiring.connect(m, gain.o, convolver.i)
        repeated = samples.payload.repeated
        m.d.comb += [
            lags.i.payload.eq(samples.payload),
            lags.i.valid.eq(samples.valid & ~repeated),
            gain.i.payload.eq(samples.payload.iq),
            gain.i.valid.eq(samples.valid & repeated),
            samples.ready.eq(Mux(repeated, gain.i.ready, lags.i.ready)),
        ]
        return convolver.o
