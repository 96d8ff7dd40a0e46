"""What a method's pipeline gives for each frame."""

from typing import NamedTuple

from ...pipeline.schedule import Timed


class FrameEstimate(NamedTuple):
    frequency: Timed
    amplitude: Timed
    phase: Timed | None = None
    detuning: Timed | None = None
