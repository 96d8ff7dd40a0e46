"""What every datapath gives."""

from amaranth import signed
from amaranth.lib import data

from ...model.core.design import WORD_BITS

RESULT = data.StructLayout({"word": signed(WORD_BITS), "flags": 8})
