"""The search for a change that builds, with a stand-in for the build."""

import pytest
from hertzforge.model.errors import BadInput, CheckFailed, Mismatch, ToolError
from hertzforge.model.kinds import check_spec
from hertzforge.model.spec import parse_spec
from hertzforge.scripts.advice import with_a_suggestion

SIGNAL = {"sample_rate": 1000, "band": [100, 300]}


def advised(attempt, **sections):
    asked = parse_spec({"signal": SIGNAL} | sections)
    with pytest.raises((BadInput, CheckFailed)) as refusal:
        attempt(asked)
    return with_a_suggestion(asked, refusal.value, attempt)


@pytest.mark.parametrize(
    ("sections", "suggestion"),
    [
        ({"core": {"frame": 32, "search": 256, "dsp": True}}, {"core": {"frame": None}}),
        ({"core": {"decimation": 4, "method": "fft"}}, {"core": {"decimation": None}}),
        ({"signal": SIGNAL | {"decay_s": 1e-9}}, {"signal": {"decay_s": [0.016, 0.016]}}),
        (
            {"goal": {"results_per_second": 10, "rms_error_hz": 0.1}},
            {"goal": {"rms_error_hz": 0.314}},
        ),
    ],
)
def test_what_the_spec_alone_rules_out_gets_one_key_changed(sections, suggestion):
    assert advised(check_spec, **sections).suggestion == suggestion


def test_changes_add_up_and_one_that_does_not_help_is_dropped():
    def attempt(spec):
        if spec.input.bits < 12:
            raise CheckFailed(
                "fooled", {"core.frames": 8}, {"goal.window_s": 1}, {"input.bits": 12}
            )
        if spec.input.clock_hz < 5e4:
            raise CheckFailed("slow", {"input.clock_hz": 5e4})

    refusal = advised(attempt, input={"bits": 8, "clock_hz": 1e4})
    assert refusal.suggestion == {"input": {"bits": 12, "clock_hz": 5e4}}
    assert str(refusal) == "fooled. It builds with input.bits = 12 and input.clock_hz = 50000.0"


@pytest.mark.parametrize("fault", [Mismatch, ToolError, CheckFailed])
def test_a_fault_in_a_try_leaves_the_refusal_and_is_not_repeated(fault):
    tried = []

    def attempt(spec):
        tried.append(spec)
        raise CheckFailed("fooled") if len(tried) == 1 else fault("broken")

    assert str(advised(attempt)) == "fooled" and len(tried) == 2


def test_a_change_that_never_builds_is_not_suggested():
    def attempt(spec):
        raise CheckFailed("fooled", {"input.bits": spec.input.bits + 1})

    refusal = advised(attempt)
    assert refusal.suggestion is None and str(refusal) == "fooled"
