"""The integer carrier cores against floating point, and the network's training."""

import numpy as np
import pytest
import torch
from hertzforge.model.carrier import planner as planning
from hertzforge.model.carrier.resnet.recipes import GENERAL, PAPER_STEPS, Recipe
from hertzforge.model.carrier.resnet.shipped import SHIPPED, load_shipped
from hertzforge.model.carrier.resnet.training import trainer as iq_trainer
from hertzforge.model.carrier.resnet.training.network import as_input
from hertzforge.model.checks.flags import Flag
from hertzforge.model.core.accuracy import measure
from hertzforge.model.errors import BadInput
from hertzforge.model.kinds import design_core
from hertzforge.model.signals.carriers import Scene, complex_noise
from support import carrier_spec, designed_carrier, results_of

BOTH = pytest.mark.parametrize("name", ["carrier_autocorr", "carrier_resnet"])
LAGS = {"method": "autocorr"}


def carriers(count, snr_db, **scene):
    return Scene(snr_db=(snr_db, snr_db), **scene).draw(np.random.default_rng(1), count, 1024)


def mse(estimates, truth):
    return np.mean((estimates - truth) ** 2)


def test_the_shipped_model_is_the_recipes_and_agrees_with_torch():
    shipped, frames = load_shipped(), carriers(8, 5).samples
    assert shipped.recipe == GENERAL
    assert shipped.state["stem.1.num_batches_tracked"] == GENERAL.steps
    assert SHIPPED.stat().st_size < 1e6
    network = iq_trainer.network_of(shipped).eval()
    assert round(sum(each.numel() for each in network.parameters()), -3) == 28_000
    with torch.no_grad():
        assert shipped.estimate(frames) == pytest.approx(network(as_input(frames)), abs=1e-5)


@pytest.mark.parametrize(("snr_db", "most"), [(0, 7e-5), (20, 3e-5)])
def test_the_resnet_core_is_nearly_as_good_as_its_float_model(example, snr_db, most):
    core, drawn = example("carrier_resnet"), carriers(800, snr_db)
    floating = mse(load_shipped().estimate(drawn.samples), drawn.offset)
    for level, dc in ((-30, 0.02 - 0.02j), (-12, 0)):
        results = results_of(core.spec, core.design, drawn.samples * 10 ** (level / 20) + dc)
        assert mse(results.hertz(1), drawn.offset) < min(1.25 * floating, most)
        assert np.mean(results.flags != 0) < 0.02
    assert floating < most


@pytest.mark.parametrize(("snr_db", "most"), [(-10, 4e-4), (0, 3e-5), (20, 1.5e-5)])
def test_the_lags_meet_their_targets_at_either_level(example, snr_db, most):
    core, drawn = example("carrier_autocorr"), carriers(6000 if snr_db < 0 else 1000, snr_db)
    for level, dc in ((-30, 0.02 - 0.02j), (-12, 0)):
        results = results_of(core.spec, core.design, drawn.samples * 10 ** (level / 20) + dc)
        assert mse(results.hertz(1), drawn.offset) < most


def test_the_short_lags_follow_floating_point(example):
    core, frames = example("carrier_autocorr"), carriers(300, 15, modulations=("qpsk",)).samples
    floating = np.angle(np.sum(frames[:, 1:] * frames[:, :-1].conj(), axis=1)) / (2 * np.pi)
    assert mse(results_of(core.spec, core.design, 0.1 * frames).hertz(1), floating) < 0.002**2


@BOTH
@pytest.mark.parametrize("offset", [0, 0.15, -0.15])
def test_a_carrier_at_zero_or_either_side_keeps_its_sign(example, name, offset):
    core, drawn = example(name), carriers(60, 10, band=(offset, offset))
    results = results_of(core.spec, core.design, 0.1 * drawn.samples + 0.01)
    assert mse(results.hertz(1), offset) < 0.006**2
    assert not results.flags.any()


@BOTH
def test_what_is_no_carrier_in_the_band_is_flagged(example, name):
    core, noise = example(name), complex_noise(np.random.default_rng(0), 100, 1024)
    cases = [
        (0 * noise[:2], Flag.NO_SIGNAL),
        (0 * noise[:2] + 0.3j, Flag.NO_SIGNAL),
        (0.1 * noise, Flag.NO_SIGNAL),
        (0.1 * carriers(100, 5, band=(0.24, 0.76)).samples, Flag.OUT_OF_BAND),
        (0.1 * carriers(50, 20).samples.real + 0.002j * noise[:50].real, Flag.NO_SIGNAL),
        (0.1 * carriers(50, 20).samples.real * (1 - 1j), Flag.NO_SIGNAL),
        (3 * carriers(20, 20).samples, Flag.CLIPPED),
    ]
    for waves, flag in cases:
        assert np.mean(results_of(core.spec, core.design, waves).flags & flag != 0) >= 0.98


def test_a_narrow_band_gets_enough_frames_to_be_worth_measuring():
    spec, design = design_core(carrier_spec({"band": [0.1, 0.11], "snr_db": [5, 30]}, core=LAGS))
    assert measure(spec, design, 5, samples=8_000_000).rms_error_hz < 0.01 / 10


@pytest.mark.parametrize("offset", [1 / 16, 1 / 32, -3 / 16, 1 / 8])
def test_a_simple_fraction_of_the_rate_is_read_within_what_is_stated(offset):
    signal = {"snr_db": [10, 30], "modulations": ["bpsk"], "samples_per_symbol": 8}
    spec, design = designed_carrier(signal, core=LAGS | {"frames": 32})
    stated = measure(spec, design, 10, samples=8_000_000).rms_error_hz
    scene = Scene(("bpsk",), band=(offset, offset), snr_db=(20, 20))
    waves = 0.1 * scene.draw(np.random.default_rng(0), 24, design.samples_per_result).samples
    assert mse(results_of(spec, design, waves).hertz(1), offset) < (1.6 * stated) ** 2


def test_the_steps_of_the_lags_result_are_finer_than_its_error():
    signal = {"snr_db": [20, 40], "modulations": ["bpsk"], "samples_per_symbol": 32}
    spec, design = designed_carrier(signal, core=LAGS)
    drawn = Scene.of(spec.signal).draw(np.random.default_rng(0), 1500, design.samples_per_result)
    found = results_of(spec, design, 0.1 * drawn.samples).hertz(1)
    assert np.diff(np.unique(found)).min() < 0.5 * mse(found, drawn.offset) ** 0.5


def test_the_papers_schedule_drops_at_epochs_5_and_10():
    recipe, epoch = Recipe(style="paper", scene=Scene(), steps=PAPER_STEPS), 312_000 // 64
    rates = [recipe.rate_at(n * epoch) for n in (0, 4, 5, 9, 10, 19)]
    assert rates == pytest.approx([0.02, 0.02, 0.002, 0.002, 0.0002, 0.0002])
    assert np.array_equal(recipe.batch(3).samples, recipe.batch(epoch + 3).samples)


def test_training_learns_and_resumes_to_the_same_weights(tmp_path, monkeypatch):
    scene = Scene(("2fsk",), snr_db=(20, 20))
    recipe = Recipe(style="paper", scene=scene, steps=120, length=32)
    whole = iq_trainer.train(recipe, tmp_path / "whole")
    fresh = scene.draw(np.random.default_rng(5), 200, 32)
    assert mse(whole.estimate(fresh.samples), fresh.offset) < 0.4**2 / 12 / 4

    steps, batch = [], Recipe.batch

    def interrupted(self, step):
        steps.append(step)
        if len(steps) == 70:
            raise KeyboardInterrupt
        return batch(self, step)

    monkeypatch.setattr(iq_trainer, "CHECKPOINT_STEPS", 50)
    monkeypatch.setattr(Recipe, "batch", interrupted)
    with pytest.raises(KeyboardInterrupt):
        iq_trainer.train(recipe, tmp_path / "stopped")
    resumed = iq_trainer.train(recipe, tmp_path / "stopped")
    assert steps[70] == 50
    assert all(np.array_equal(whole.state[key], value) for key, value in resumed.state.items())


def test_only_a_spec_beyond_the_shipped_model_trains_and_says_how_long(
    tmp_path, monkeypatch, caplog
):
    monkeypatch.setenv("HERTZFORGE_CACHE", str(tmp_path))
    monkeypatch.setattr(planning, "OWN_MODEL_STEPS", 12)
    caplog.set_level("INFO")
    covered = carrier_spec({"band": [-0.1, 0.05], "snr_db": [20, 60], "modulations": "2fsk"})
    assert planning.trained_for(covered).recipe == GENERAL
    assert planning.trained_for(carrier_spec({"band": [-0.3, 0.3]})).recipe.scene.band[1] > 0.3
    assert "signal.band" in caplog.text and "min more" in caplog.text


@pytest.mark.parametrize(
    ("sections", "cause"),
    [
        ({"core": {"method": "mlp"}}, "'autocorr' or 'resnet'"),
        ({"core": {"frame": 1000}}, "power of two"),
        ({"core": {"decimation": 2}}, "decimation = 2"),
        ({"core": {"weight_bits": 9}}, "at most 8"),
        ({"core": {"method": "resnet", "optimize": "speed"}}, "every clock"),
        ({"input": {"format": "bitstream"}}, "must be 'pcm'"),
        ({"signal": {"modulations": ["ofdm"]}}, "modulations holds"),
        ({"signal": {"band": [-0.5, 0.1]}}, "must start above"),
    ],
)
def test_what_cannot_work_is_refused_by_name(sections, cause):
    with pytest.raises(BadInput, match=cause):
        design_core(carrier_spec(**sections))


@pytest.mark.parametrize("width", [0.004, 0.01, 0.4])
def test_a_core_that_reads_the_wrong_sign_is_seen_to_mislead_on_any_band(width):
    spec, design = design_core(
        carrier_spec({"band": [-width / 2, width / 2], "snr_db": [10, 30]}, core=LAGS)
    )

    def misleading(engine):
        return measure(spec, design, 30, engine, samples=8_000_000).misleading

    assert misleading(None) == 0
    assert misleading(lambda inputs: design.results(inputs[:, ::-1])) > 0.2
