import pytest
from hertzforge.model.core.accuracy import measure
from hertzforge.model.errors import CheckFailed
from hertzforge.model.kinds import design_core
from hertzforge.model.spec import parse_spec
from hertzforge.scripts.judging import judge
from shapes import VOICE
from support import designed, designed_carrier, without_residuals


def judged(band, **goal):
    signal = {"sample_rate": 1000, "band": band}
    return judge(
        *design_core(parse_spec({"signal": signal, "goal": goal, "core": {"method": "phase"}}))
    )


def test_a_band_that_cannot_be_measured_is_refused_and_the_remedy_works():
    with pytest.raises(CheckFailed, match="too few cycles") as refusal:
        judged([2, 50], results_per_second=4)
    verdict = judged(refusal.value.remedies[0]["signal.band"], results_per_second=4)
    assert max(part.flagged for part in verdict.clear.by_frequency) <= 0.02


def test_a_core_with_no_check_of_its_residuals_is_refused():
    spec, design = designed(VOICE[0], core=VOICE[2])
    blind = without_residuals(design)
    with pytest.raises(CheckFailed, match=r"is fooled when|cannot tell .* from a tone"):
        judge(spec, blind)


def test_a_goal_for_the_largest_error_is_met():
    assert 0.1 < judged([100, 300], max_error_hz=0.5).ends[0].max_error_hz <= 0.5


def test_a_goal_for_the_largest_error_below_the_bound_is_refused():
    with pytest.raises(CheckFailed, match=r"goal\.max_error_hz = 0\.1 is below the Cramér–Rao"):
        judged([100, 300], max_error_hz=0.1, results_per_second=10)


def test_an_uneven_error_is_stated_unless_it_misses_a_goal(caplog):
    signal = {"band": [1.2, 9], "snr_db": [50, 60], "harmonics_dbc": -30, "level_dbfs": -6}
    spec, design = designed(signal, core={"method": "fft", "frame": 128})
    verdict = judge(spec, design)
    stated, worst = verdict.ends[0], max(p.rms_error_hz for p in verdict.clear.by_frequency)
    assert "uneven" in caplog.text and stated.max_error_hz > 3 * worst > 6 * stated.rms_error_hz
    with pytest.raises(CheckFailed, match=r"goal\.rms_error_hz"):
        judge(spec.changed(goal=spec.goal.changed(rms_error_hz=0.9 * worst)), design)


def test_a_carriers_largest_error_is_that_of_its_worst_modulation():
    spec, design = designed_carrier({"modulations": ["bpsk", "2fsk"]}, core={"frame": 512})
    fsk = measure(
        spec.changed(seed=1, signal=spec.signal.changed(modulations=("2fsk",))), design, 20
    )
    assert judge(spec, design).ends[0].max_error_hz > 3 * fsk.unflagged_error_hz
