"""Points of error and area, and which of them nothing beats."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Point:
    method: str
    optimize: str
    summary: str
    weight_bits: int | None
    samples_per_result: int
    rms_error_hz: float
    bound_hz: float
    lut: int
    ff: int
    bram: int
    dsp: int
    cycles_per_sample: int
    latency_cycles: int
    spec: str
    """As TOML."""


def front_of(points: list[Point]) -> list[Point]:
    """For each architecture, the points that no other matches in both LUTs and error."""
    front: list[Point] = []
    for point in sorted(points, key=lambda p: (p.optimize, p.lut, p.rms_error_hz, p.bram)):
        if (
            not front
            or point.optimize != front[-1].optimize
            or point.rms_error_hz < front[-1].rms_error_hz
        ):
            front.append(point)
    return front
