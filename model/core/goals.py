"""The rules for meeting a spec's `[goal]` that every planner shares."""

from ..errors import CheckFailed, rounded

# Times that a result is lengthened to meet an error goal. Each costs a whole new design.
MAX_RETRIES = 3
# `max_error_hz` is for this share of results, which for normal errors is this many deviations.
MAX_ERROR_SHARE, MAX_ERROR_DEVIATIONS = 0.999, 3.29
# A result this many errors from the truth is wrong, and must be flagged.
WRONG_ERRORS = 8
# The crystal of the slowest common boards, for a spec that names no clock.
USUAL_CLOCK_HZ = 12e6
# Keeps a quotient that should be an integer from rounding down to the one below.
ROUNDING_SLACK = 1e-12


def samples_at_rate(sample_rate: float, results_per_second: float) -> int:
    """The most samples that a result may take."""
    return int(sample_rate / results_per_second * (1 + ROUNDING_SLACK))


def rate_missed(sample_rate: float, allowed: int, min_samples: int) -> CheckFailed:
    """The error for a goal that allows fewer samples than the shortest result takes."""
    return CheckFailed(
        f"goal.results_per_second is missed: it allows {allowed} samples, and a result takes "
        f"at least {min_samples}, which gives {sample_rate / min_samples:g} a second",
        {"goal.results_per_second": rounded(0.99 * sample_rate / min_samples)},
    )
