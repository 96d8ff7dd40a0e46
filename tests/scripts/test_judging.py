import re

import pytest
from hertzforge.model.errors import CheckFailed
from hertzforge.model.kinds import design_core
from hertzforge.model.spec import parse_spec
from hertzforge.scripts.judging import judge
from shapes import VOICE
from support import designed


def judged(band, **goal):
    signal = {"sample_rate": 1000, "band": band}
    return judge(
        *design_core(parse_spec({"signal": signal, "goal": goal, "core": {"method": "phase"}}))
    )


def test_a_band_that_cannot_be_measured_is_refused_and_the_remedy_works():
    with pytest.raises(CheckFailed, match="too few cycles") as refusal:
        judged([2, 50], results_per_second=4)
    start = float(re.search(r"Start signal.band at (\S+) Hz", str(refusal.value))[1])
    verdict = judged([start, 50], results_per_second=4)
    assert max(part.flagged for part in verdict.clear.by_frequency) <= 0.02


def test_a_core_with_no_check_of_its_residuals_is_refused():
    spec, design = designed(VOICE[0], core=VOICE[2])
    blind = design.changed(guard=design.guard.changed(max_residuals={}))
    with pytest.raises(CheckFailed, match=r"is fooled when|cannot tell .* from a tone"):
        judge(spec, blind)


def test_a_goal_for_the_largest_error_is_met():
    assert 0.1 < judged([100, 300], max_error_hz=0.5).ends[0].max_error_hz <= 0.5


def test_a_goal_for_the_largest_error_below_the_bound_is_refused():
    with pytest.raises(CheckFailed, match=r"goal\.max_error_hz = 0\.1 is below the Cramér–Rao"):
        judged([100, 300], max_error_hz=0.1, results_per_second=10)
