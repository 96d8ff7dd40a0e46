"""From a spec of either kind to its planner."""

from collections.abc import Sequence

from .carrier import planner as carrier
from .core.design import Design
from .plan.cost import Costing, unhurried
from .spec import AskedCarrierSpec, AskedSpec, AskedToneSpec, ResolvedSpec
from .tone import planner as tone


def design_core(spec: AskedSpec, costing: Costing = unhurried) -> tuple[ResolvedSpec, Design]:
    """The spec with every choice made, and its Design."""
    if isinstance(spec, AskedCarrierSpec):
        return carrier.design_carrier(spec)
    assert isinstance(spec, AskedToneSpec)
    return tone.design_tone(spec, costing)


def check_spec(spec: AskedSpec) -> None:
    """Refuse what the spec alone rules out, with no trial."""
    if isinstance(spec, AskedCarrierSpec):
        return carrier.check_spec(spec)
    assert isinstance(spec, AskedToneSpec)
    return tone.check(spec)


def variants(spec: AskedSpec) -> Sequence[AskedSpec]:
    """The specs that `explore` tries."""
    if isinstance(spec, AskedCarrierSpec):
        return carrier.variants(spec)
    assert isinstance(spec, AskedToneSpec)
    return tone.variants(spec)
