"""What turns a tone core's input into the words of its frames."""

from amaranth.lib import wiring

from ...model.tone.design import ToneDesign
from ..lib.cic import Decimator
from .stream_layer import StreamLayer


def front_end(design: ToneDesign) -> wiring.Component:
    """A CIC decimator, with the network's first layer beside it if that works on the stream.

    It takes an input every clock. Its `o` gives each frame's samples, then `design.extra_words`
    more.
    """
    layer = design.stream_layer
    return Decimator(design.decimator) if layer is None else StreamLayer(design.decimator, layer)
