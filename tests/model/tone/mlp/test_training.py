import numpy as np
import pytest
import torch
from hertzforge.model.arrays import rms
from hertzforge.model.fixed.cordic import Cordic
from hertzforge.model.fixed.linear import Linear
from hertzforge.model.kinds import design_core
from hertzforge.model.signals.bounds import cramer_rao
from hertzforge.model.tone.mlp.estimator import Mlp, Probes
from hertzforge.model.tone.mlp.training.levenberg import Problem, fit
from hertzforge.model.tone.mlp.training.network import Network
from hertzforge.model.tone.mlp.training.quantise import Scales, quantise
from hertzforge.model.tone.mlp.training.rounding import Partial
from support import PAPER, cosines, designed, make_spec, results_of


def teacher_and_problem(noise):
    rng, network = np.random.default_rng(0), Network((4, 3, 2, 1))
    teacher = torch.from_numpy(0.6 * rng.standard_normal((1, network.parameter_count)))
    inputs = torch.from_numpy(rng.integers(-2048, 2048, (3000, 4)) / 2048)
    targets = network.activations(teacher, inputs)[-1][0, 0]
    targets = targets + torch.from_numpy(noise * rng.standard_normal(3000))
    decay = torch.full((network.parameter_count,), 1e-12, dtype=torch.float64)
    return teacher, Problem(network, inputs, targets, 0 * targets, torch.ones_like(targets), decay)


def test_the_jacobian_is_autograds():
    row, problem = teacher_and_problem(0)
    network, inputs = problem.network, problem.inputs[:20]
    expected = torch.autograd.functional.jacobian(
        lambda r: network.activations(r[None], inputs)[-1][0, 0], row[0]
    )
    got = network.jacobian(row, network.activations(row, inputs), torch.ones(1, 20).double())
    assert torch.allclose(got[0].T, expected)


def test_fitting_finds_a_known_network_and_leaves_fixed_parameters_alone():
    teacher, problem = teacher_and_problem(0)
    free = torch.arange(teacher.shape[1]) >= 3
    start = teacher + 0.1 * free
    found = fit(problem, start, 60, free)
    assert problem.error(found) < 1e-8 < 1e-3 < problem.error(start)
    assert torch.equal(found[0, :3], teacher[0, :3])


@pytest.mark.parametrize("noise", [1e-2, 1e-3])
def test_the_integer_network_follows_the_float_one_as_closely_as_the_error_needs(noise):
    teacher, problem = teacher_and_problem(noise)
    integers = quantise(problem, Partial.all_free(teacher), Scales(11, 0.25, 0.01), None, None)
    probes = Probes(
        filters=Linear(weights=[[0] * 4] * 2, shift=0), cordic=Cordic(steps=3), notch=None
    )
    mlp = Mlp(frame=4, probes=probes, gain=None, counters=None, **vars(integers))
    got = (
        mlp.estimates((problem.inputs * 2048).long().numpy(), (-2048, 2047)).frequency
        / 2**mlp.result_bits
    )
    exact = 0.25 + 0.01 * problem.network.activations(teacher, problem.inputs)[-1][0, 0].numpy()
    assert rms(got - exact) < 0.45 * noise * 0.01


@pytest.mark.parametrize("seed", [1, 2, 3, 2**40])
def test_every_seed_gives_a_paper_network_near_the_bound(seed):
    spec, design = design_core(make_spec(core=PAPER, seed=seed))
    frequencies = np.random.default_rng(7).uniform(0.23, 0.25, 30_000)
    for snr_db, target in ((10, 1.1), (20, 1.1), (30, 1.5)):
        results = results_of(spec, design, cosines(frequencies, 11, 10 ** (-3 / 20), snr_db))
        assert rms(results.hertz(1) - frequencies) <= target * cramer_rao(snr_db, 11)


def test_word_lengths_in_the_spec_are_kept():
    _, design = design_core(make_spec(core=PAPER | {"weight_bits": 4, "activation_bits": 6}))
    assert max(layer.weight_bits for layer in design.estimator.layers) == 4
    assert 16 <= max(design.estimator.tanh) < 32


@pytest.mark.parametrize(("kind", "levels"), [("ternary", {-1, 0, 1}), ("binary", {-1, 1})])
def test_counting_weights_are_trained_and_far_better_than_rounded(kind, levels):
    core = {"frame": 16, "hidden": [3, 3]}
    spec, design = designed(core=core | {"weights": kind})
    assert set(np.ravel(design.estimator.counters.weights)) == levels
    frequencies = np.random.default_rng(7).uniform(0.23, 0.25, 5000)
    waves = cosines(frequencies, 16, snr_db=20)
    error = rms(results_of(spec, design, waves).hertz(1) - frequencies)
    assert error < 1.6 * cramer_rao(20, 16)

    spec, plain = designed(core=core)
    first, *rest = plain.estimator.layers
    signs = np.sign(first.weights)
    rounded = (signs * np.abs(first.weights).mean(axis=1, keepdims=True)).round().astype(int)
    layers = (first.model_copy(update={"weights": rounded}), *rest)
    plain = plain.model_copy(
        update={"estimator": plain.estimator.model_copy(update={"layers": layers})}
    )
    assert rms(results_of(spec, plain, waves).hertz(1) - frequencies) > 1.5 * error
