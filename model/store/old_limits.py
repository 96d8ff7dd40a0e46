"""Formats 1 and 2 keep each limit under a key of its own. These turn them into the same checks.

Each takes the contents of `design.json`, and changes them in place.
"""

from typing import Any

from ..checks.check import Check, Limit, Term, at_least, at_most, band_checks, check
from ..checks.flags import Flag

Table = dict[str, Any]

_RESIDUALS = {
    "undertone": "lower tone",
    "misfit": "block cusum",
    "sag": "block curvature",
    "wander": "frame cusum",
    "bow": "frame curvature",
}


def _term(statistic: str, scaling: Table) -> Term:
    return Term(weights={statistic: scaling["factor"]}, shift=scaling["shift"])


def _parts(limit: Table | int, statistic: str) -> list[Term | int]:
    """Of a number, or of a limit in proportion to the statistic."""
    return [limit] if isinstance(limit, int) else [_term(statistic, limit), limit["allowance"]]


def _named(*limits: Limit, flag: Flag = Flag.NO_SIGNAL, place: str = "result") -> Check:
    return check(limits[0].statistic, *limits, flag=flag, place=place)


def of_a_tone(design: Table) -> None:
    guard = design.pop("guard")
    checks = [_named(at_least("amplitude", guard["min_amplitude"])), *band_checks(*guard["band"])]
    for key, name, flag in (
        ("max_amplitude", "amplitude", Flag.NO_SIGNAL),
        ("max_deviation", "deviation", Flag.NO_SIGNAL),
        ("max_spread", "spread", Flag.NO_SIGNAL),
        ("max_curvature", "chord", Flag.NO_SIGNAL),
        ("max_retuning", "disagreement", Flag.NO_SIGNAL),
        ("max_detuning", "detuning", Flag.OUT_OF_BAND),
        ("max_excess", "excess", Flag.CLIPPED),
    ):
        if guard.get(key) is not None:
            checks.append(_named(at_most(name, *_parts(guard[key], "amplitude")), flag=flag))
    for old, limit in guard.get("max_residuals", {}).items():
        name = _RESIDUALS.get(old, old)
        checks.append(_named(at_most(name, *_parts(limit["highest"], "level"))))
        if limit["following"]:
            noise = "residual" if old in ("undertone", "misfit") else "phase noise"
            following = at_most(name, *_parts(limit["following"], noise))
            checks.append(_named(following, at_most(name, *_parts(limit["lowest"], "level"))))
    if hidden := guard.get("min_offset"):
        checks.append(_named(at_least("offset", hidden), flag=Flag.OUT_OF_BAND))
        design["blind_zone"] = hidden / 0.9 / 2 ** design["combiner"]["result_bits"]
    if "search" in design:
        flags = {"signal": Flag.NO_SIGNAL, "band": Flag.OUT_OF_BAND, "headroom": Flag.CLIPPED}
        checks += [_named(at_least(f"search's {name}", 0), flag=f) for name, f in flags.items()]
    instruments = {key: guard[key] for key in ("meter", "fit", "curve") if key in guard}
    design |= {"checks": checks, "instruments": instruments}


def of_a_synchrophasor(design: Table) -> None:
    limits = [at_least("length", design.pop("min_length"))]
    limits.append(at_most("deviation", *_parts(design.pop("max_deviation"), "length")))
    for n, one in enumerate(design["smoothness"]):
        limits.append(at_most(f"turning {n}", one.pop("max_turning")))
        limits.append(at_most(f"swelling {n}", *_parts(one.pop("max_swelling"), "length")))
    clipping = _named(at_most("excess", design.pop("max_excess")), flag=Flag.CLIPPED)
    design["checks"] = [*map(_named, limits), *band_checks(*design.pop("band")), clipping]


def of_the_lags(design: Table) -> None:
    guard = design.pop("guard")
    limits = [at_least("power", guard["min_power"])]
    limits.append(at_least("evidence", *_parts(guard["min_evidence"], "power")))
    limits += [at_least("rails", 1)] * design["correlator"].get("watches_rails", False)
    if allowed := guard["max_disagreement"]:
        limits.append(at_most("disagreement", "margin", allowed[0] - guard["margins"][0]))
    clipping = _named(at_most("clipped", guard["max_clipped"]), flag=Flag.CLIPPED)
    design["checks"] = [*map(_named, limits), *band_checks(*guard["band"], "margin"), clipping]
    design |= {key: guard[key] for key in ("band", "margins", "clamp_margins")}


def of_a_spectral_core(design: Table) -> None:
    limits, extra = design["limits"], design["frames"].bit_length() // 2
    checks = band_checks(*(edge << extra for edge in limits.pop("band")), "margin")
    checks.append(_named(at_most("step", limits.pop("max_step") - 1), place="frames"))
    checks += [one.changed(place="tuner") for one in _of_a_tuner(design["tuner"])]
    if reader := design["tone_reader"]:
        least = {"fewer": reader.pop("min_count"), "gap": reader.pop("min_gap")}
        checks += [_named(at_least(name, n + 1), place="tones") for name, n in least.items()]
        checks.append(_named(at_most("ripple", -1), place="tones"))
    if reader := design["line_reader"]:
        checks.append(_named(at_most("implausible", 0), at_most("ripple", -1), place="lines"))
        for n, test in enumerate(reader.pop("tests")):
            checks += _of_a_line(n, test)
    design["checks"] = checks


def _of_a_tuner(tuner: Table) -> list[Check]:
    noise, half_turn = (
        tuner.pop("min_evidence"),
        1 << tuner["estimator"]["cordic"]["phase_bits"] - 1,
    )
    # What it counts is the samples at a multiple of 45°.
    cells = [divmod(cell, 16) for cell in range(256)]
    tuner["is_steep"] = [int(abs(i - q) <= (i + q > 16) or i * q == 0) for i, q in cells]
    odd = [at_most("last lag", tuner.pop("max_narrowness"))]
    odd.append(at_most("last lag", Term(weights={"first lag": 5}, shift=2)))
    odd += [at_most("lag miss", half_turn // 2)] * tuner.pop("keeps_its_sign")
    return [
        _named(at_least("level", tuner.pop("min_level"))),
        _named(at_least("first lag", noise)),
        _named(at_most("steep", tuner.pop("max_on_an_axis")), at_least("tilt", noise)),
        _named(at_most("clipped", tuner.pop("max_clipped")), flag=Flag.CLIPPED),
        *(_named(limit, flag=Flag.COARSE) for limit in odd),
    ]


def _of_a_line(n: int, test: Table) -> list[Check]:
    floor, excess = _term(f"floor_{n}", test["over_floor"]), _term(f"excess_{n}", test["over_hump"])
    limits = [
        at_least(f"peak_{n}", floor, excess, 1),
        at_least(f"peak_{n}", _term(f"rival_{n}", test["over_rival"]), 1),
        at_most(f"distance_{n}", _term("tolerance", test["max_distance"]), -1),
    ]
    limits += [at_least(f"peak_{n}", test["min_peak"] + 1)] * bool(test["min_peak"])
    twin = at_most(f"rival_{n}", Term(weights={f"floor_{n}": 7}, shift=3), -1)
    checks = [_named(limit, place=f"line {n}") for limit in limits]
    return checks + [_named(twin, place=f"line {n + 1}")] * test["vetoes_the_next"]
