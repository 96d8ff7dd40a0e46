import pytest
from hertzforge.scripts import synth


def is_near(estimated, real):
    """Within a quarter, or one block."""
    return abs(estimated - real) <= max(real / 4, 1)


@pytest.mark.parametrize(
    ("name", "device"),
    [
        ("paper", "ice40up5k"),
        ("paper", "ecp5-25k"),
        ("paper", "xc7a35t"),
        ("mains", "ice40up5k"),
        ("sigma_delta", "ice40up5k"),
        ("fmcw", "ice40up5k"),
        ("fmcw", "xc7a35t"),
    ],
)
def test_an_estimate_is_within_a_quarter_of_synthesis(example, name, device):
    core = example(name)
    estimate, real = core.manifest.estimates[device], synth(core.folder, device)
    assert is_near(estimate.cells, real.placed_cells or real.lut)
    assert is_near(estimate.bram, real.bram) and is_near(estimate.dsp, real.dsp)
