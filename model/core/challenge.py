"""What came of trying to fool a core with one kind of input."""

from ..fixed.frozen import Frozen


class Challenge(Frozen):
    event: str
    snr_db: float
    has_tone: bool
    trials: int
    flagged: float
    wrong: float
    """The share that have no flag, and are far from every frequency that the tone had."""
