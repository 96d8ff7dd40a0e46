"""What turns a tone core's input into the words of its frames."""

from amaranth.lib import wiring

from ...model.tone.design import ToneDesign
from ...model.tone.frames.windows import WindowedDesign
from ..lib.cic import for_each_rail
from .stream_layer import StreamLayer


def front_end(design: WindowedDesign) -> wiring.Component:
    """A CIC decimator, with the network's first layer beside it if that works on the stream.

    It takes an input every clock. Its `o` gives each frame's samples, then `design.extra_words`
    more.
    """
    layer = design.stream_layer if isinstance(design, ToneDesign) else None
    return (
        for_each_rail(design.decimator) if layer is None else StreamLayer(design.decimator, layer)
    )


def unshifted_front_end(design: WindowedDesign) -> tuple[wiring.Component, int]:
    """The same without the zeros that it would append, which need no memory, and their count."""
    zeros = 0 if design.extra_words else max(design.decimator.shift, 0)
    decimator = design.decimator.changed(shift=design.decimator.shift - zeros)
    return front_end(design.changed(decimator=decimator)), zeros
