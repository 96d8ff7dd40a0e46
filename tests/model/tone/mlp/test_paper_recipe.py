"""Scaled conjugate gradient on known minima, and the paper's recipe around it."""

import numpy as np
import pytest
import torch
from hertzforge.model.arrays import rms
from hertzforge.model.tone.mlp.paper_recipe import PaperRecipe
from hertzforge.model.tone.mlp.training.conjugate import ScaledConjugateGradient
from hertzforge.model.tone.mlp.training.designer import float_mlp
from hertzforge.model.tone.mlp.training.paper import train_as_the_paper
from hypothesis import given, settings
from hypothesis import strategies as st
from support import PAPER, PAPER_AMPLITUDE, cosines, designed, results_of

BAND = (0.23, 0.25)


def minimised(function, *start, epochs):
    points = [torch.tensor(each, dtype=torch.float64, requires_grad=True) for each in start]
    optimiser = ScaledConjugateGradient(points)

    def closure():
        optimiser.zero_grad()
        loss = function(*points)
        loss.backward()
        return loss

    losses = [optimiser.step(closure) for _ in range(epochs)]
    assert np.all(np.diff(losses) <= 0)
    assert losses[-1] == function(*points).item()
    return np.concatenate([point.detach().numpy().ravel() for point in points])


@settings(max_examples=20)
@given(st.integers(1, 8), st.integers(0, 1000))
def test_a_quadratic_takes_as_many_steps_as_it_has_dimensions(size, seed):
    rng = np.random.default_rng(seed)
    axes = np.linalg.qr(rng.normal(size=(size, size)))[0] * rng.uniform(1, 10, size)
    axes, least = torch.tensor(axes), torch.tensor(rng.normal(size=size))
    found = minimised(lambda x: ((x - least) @ axes).square().sum(), [0.0] * size, epochs=size)
    assert found == pytest.approx(least.numpy(), abs=1e-3)


def test_it_follows_rosenbrocks_valley_across_two_tensors():
    found = minimised(lambda x, y: (1 - x) ** 2 + 100 * (y - x**2) ** 2, -1.2, 1.0, epochs=150)
    assert found == pytest.approx([1, 1], abs=1e-5)


@pytest.mark.parametrize(
    ("function", "start", "least"),
    [
        (lambda x: x**4 - 2 * x**2, 0.1, 1),
        (lambda x: x - x.log(), 30.0, 1),
        (lambda x: x**2, 0.0, 0),
    ],
    ids=["negative curvature", "a step into NaN", "already there"],
)
def test_it_survives_what_a_line_search_would_guard_against(function, start, least):
    assert minimised(function, start, epochs=300) == pytest.approx([least], abs=1e-6)


@pytest.mark.parametrize(("optimiser", "most"), [("scg", 0.6), ("lm", 0.4)])
def test_the_recipe_learns_frequencies_from_41_of_them(optimiser, most):
    recipe, rng = PaperRecipe(optimiser=optimiser), np.random.default_rng(0)
    taught = recipe.frequencies(BAND)
    assert (len(taught), len(set(taught)), recipe.epochs) == (4100, 41, 100)
    fresh, frames = rng.uniform(*BAND, 2000), cosines(taught, 11, snr_db=30)
    networks = [train_as_the_paper(recipe, frames, taught, BAND, rng) for _ in range(5)]
    errors = [rms(each(cosines(fresh, 11, snr_db=30, seed=1)) - fresh) for each in networks]
    assert np.median(errors) < most * 0.02 / 12**0.5


@pytest.mark.parametrize("recipe", ["hertzforge", "paper"])
def test_a_core_is_its_float_network_rounded(recipe):
    spec, design = designed(core=PAPER | {"recipe": recipe})
    fresh = np.random.default_rng(0).uniform(*BAND, 3000)
    waves = cosines(fresh, 11, PAPER_AMPLITUDE, 20)
    floating, integer = float_mlp(spec)(waves), results_of(spec, design, waves).hertz(1)
    assert rms(integer - floating) < 0.4 * rms(floating - fresh)
