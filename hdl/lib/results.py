"""What every datapath gives."""

from amaranth import signed
from amaranth.lib import data, stream

from ...model.checks.flags import FLAG_BITS
from ...model.fixed.kernel import WORD_BITS


def result_stream(words: int) -> stream.Signature:
    """One transfer is a result: a signed word for each field, and the flags."""
    fields = data.ArrayLayout(signed(WORD_BITS), words)
    return stream.Signature(data.StructLayout({"words": fields, "flags": FLAG_BITS}))
