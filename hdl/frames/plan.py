"""How each channel's samples are cut into the jobs that a datapath is given."""

from dataclasses import dataclass

from amaranth.lib import data

from ...model.blocks.cic import CicDecimator


@dataclass(frozen=True)
class Gathering:
    """Every `step` decimated samples of a channel make a job of its last `length`."""

    channels: int
    decimator: CicDecimator
    length: int
    step: int
    packets: bool
    settling_results: int
    jobs_per_result: int = 1
    has_headers: bool = False
    """For a datapath that keeps each channel's history itself: see `HistoryWriter`."""

    @property
    def overlaps(self) -> bool:
        return self.step < self.length

    @property
    def ring_bits(self) -> int:
        """A channel's ring holds a job that waits, and the next one's samples as they come."""
        if self.overlaps:
            return (self.length + self.step - 2).bit_length()
        return (self.length - 1).bit_length() + 1

    @property
    def job(self) -> data.StructLayout:
        """A job is named by where its last sample lies. With no overlap, that is a ring's half."""
        return data.StructLayout(
            {
                "channel": range(self.channels),
                "end": self.ring_bits if self.overlaps else 1,
                "has_wrapped": int(self.overlaps),
                "is_early": int(self.jobs_per_result > 1),
                "is_settling": int(self.settling_results > 0),
                "is_short": int(self.packets),
            }
        )
