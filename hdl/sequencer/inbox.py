"""Ping-pong buffering of a frame, within the sequencer's own memory."""

from amaranth import Cat, Const, Module, Mux, ResetSignal, Signal, Value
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

    def bank_of(self, address: Value) -> Value:
        """What to set in an address of the first bank, to reach the program's."""
        return (self._bank & is_within(address, self._inbox.extent)).shift_left(
            self._inbox.bank_bit
        )

    def elaborate(self, platform: object) -> Module:
        m, addresses = Module(), self._inbox.addresses
        count = Signal(range(len(addresses)), reset_less=True)
        last = len(addresses) - 1
        # No count below the last has all of the last one's ones.
        ends = self.arrives & (count & last == last)
        m.d.sync += [
            count.eq(count + self.arrives),
            self.is_full.eq(Mux(self.is_full, ~self.swaps, ends)),
            self._bank.eq(self._bank ^ (self.swaps & self.is_full)),
        ]
        with m.If(ResetSignal() | self.is_full):
            m.d.sync += count.eq(0)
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
