"""Ping-pong buffering of a frame, within the sequencer's own memory."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..lib.tables import is_within, table_in_logic
from .steps import Inbox


class InboxWriter(wiring.Component):
    """Gives the `address` for each word that `arrives`, in the bank that the program is not using.

    That bank `is_full` after a frame's last word. The banks change when the program then `swaps`.
    """

    def __init__(self, inbox: Inbox, address_bits: int) -> None:
        self._inbox, self._bank = inbox, Signal(name="bank")
        super().__init__(
            {"arrives": In(1), "swaps": In(1), "is_full": Out(1), "address": Out(address_bits)}
        )

    def in_the_programs_bank(self, address: Value) -> Value:
        address, bit = address[: len(self.address)], self._inbox.bank_bit
        return address | (self._bank & is_within(address, self._inbox.extent)).shift_left(bit)

    def elaborate(self, platform: object) -> Module:
        m, addresses = Module(), self._inbox.addresses
        count, last = Signal(range(len(addresses))), len(addresses) - 1
        with m.If(self.arrives):
            # No count below the last has all of the last one's ones.
            ends = count & last == last
            m.d.sync += [count.eq(Mux(ends, 0, count + 1)), self.is_full.eq(ends)]
        with m.If(self.swaps & self.is_full):
            m.d.sync += [self._bank.eq(~self._bank), self.is_full.eq(0)]
        bits = [self._column(count, place) for place in range(len(self.address))]
        bits[self._inbox.bank_bit] = ~self._bank
        m.d.comb += self.address.eq(Cat(bits))
        return m

    def _column(self, count: Value, place: int) -> Value:
        """One bit of the address. Usually it is a constant, or one of the count's own."""
        column = [address >> place & 1 for address in self._inbox.addresses]
        for bit in range(len(count)):
            if column == [number >> bit & 1 for number in range(len(column))]:
                return count[bit]
        return table_in_logic(column, count)[0] if len(set(column)) > 1 else Const(column[0], 1)
