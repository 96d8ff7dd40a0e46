"""What many tests need."""

import functools
import json
import math
import os
import pickle
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from filelock import FileLock
from hertzforge.hdl.top.datapaths import size_of
from hertzforge.hdl.top.verilog import to_verilog
from hertzforge.model.files.digest import digest
from hertzforge.model.kinds import design_core
from hertzforge.model.signals.converter import Converter
from hertzforge.model.spec import parse_spec
from hertzforge.model.tone.checks.residuals import RESIDUALS
from hertzforge.verif.harness import compile_harness

ROOT = Path(__file__).parent.parent
EXAMPLES = ROOT / "examples"
PAPER_SIGNAL = {
    "sample_rate": 100,
    "band": [23, 25],
    "snr_db": [10, 30],
    "level_dbfs": -3,
    "dc": 0,
    "harmonics_dbc": -math.inf,
}


PAPER = {"method": "mlp", "frame": 11, "hidden": [3, 3]}
PAPER_AMPLITUDE = 10 ** (-3 / 20)
DEFAULTS = {"snr_db": [10, 40], "level_dbfs": [-30, -3], "dc": 0.02, "harmonics_dbc": -40}


def make_spec(signal=None, **sections):
    """The paper's signal, but for what is given."""
    return parse_spec({"signal": PAPER_SIGNAL | (signal or {}), **sections})


def carrier_spec(signal=None, **sections):
    defaults = {"kind": "cfo", "sample_rate": 1, "band": [-0.2, 0.2]}
    return parse_spec({"signal": defaults | (signal or {}), **sections})


def designed(signal=None, **sections):
    """The resolved spec and the Design for `make_spec`, made once for all workers."""
    return _designed(make_spec, json.dumps([signal, sections], sort_keys=True))


def designed_carrier(signal=None, **sections):
    return _designed(carrier_spec, json.dumps([signal, sections], sort_keys=True))


@functools.cache
def _designed(spec_of, arguments):
    signal, sections = json.loads(arguments)
    kept = Path(os.environ["HERTZFORGE_TEST_FOLDER"]) / digest(spec_of.__name__ + arguments)
    with FileLock(kept.with_suffix(".lock")):
        if not kept.exists():
            kept.write_bytes(pickle.dumps(design_core(spec_of(signal, **sections), size_of)))
    return pickle.loads(kept.read_bytes())


def recording(name):
    path = ROOT.parent / "shared" / "recordings" / name
    if not path.exists():
        pytest.skip("the real recordings are not beside this checkout")
    return path


def cosines(frequencies, length, amplitude=0.7, snr_db=None, seed=0):
    """One row for each frequency, in cycles per sample. Independent of the product's generator."""
    rng = np.random.default_rng(seed)
    frequencies = np.atleast_1d(frequencies)[:, None]
    phases = rng.uniform(0, 2 * np.pi, frequencies.shape)
    waves = amplitude * np.cos(2 * np.pi * frequencies * np.arange(length) + phases)
    if snr_db is not None:
        waves += rng.normal(0, amplitude / np.sqrt(2 * 10 ** (snr_db / 10)), waves.shape)
    return waves


def two_tones(spec, design, count):
    """A tone, and a weaker one that is within two bins of a harmonic's ratio to it."""
    rng, time = np.random.default_rng(0), np.arange(design.samples_per_result)
    first = rng.uniform(0.2, 0.3, count) * rng.choice([1, 1 - 2 * spec.signal.is_complex], count)
    second = first * rng.choice([1 / 3, 1 / 2, 3 / 2], count) + rng.uniform(-2, 2, count) / len(
        time
    )
    waves = np.exp(
        2j * np.pi * (np.multiply.outer([first, second], time) + rng.random((2, count, 1)))
    )
    waves = 0.3 * waves[0] + 0.12 * waves[1]
    return waves if spec.signal.is_complex else waves.real


def results_of(spec, design, waves):
    return design.results(Converter(spec).convert(np.ravel(waves)))


def limits_of(design, **statistics):
    """In floating point, by the name of each check that needs no other statistics."""
    return {
        one.name: [
            limit.constant
            + sum(
                weight * statistics[name] / 2**term.shift
                for term in limit.terms
                for name, weight in term.weights.items()
            )
            for limit in one.limits
        ]
        for one in design.checks
        if all(set(t.weights) <= set(statistics) for limit in one.limits for t in limit.terms)
    }


def without_residuals(design):
    return design.without(*(one.name for one in design.checks if one.names & set(RESIDUALS)))


def with_garbage_on_collisions(verilog):
    """A read of the word that is being written is wrong, wherever a memory says that it may be."""
    for name in re.findall(r"no_rw_check = 1 \*\)\n(?:  \(\*.*\n)*  reg (?:\S+ )?(\S+) ", verilog):
        memory = re.escape(name) + " ?"
        writes = re.findall(rf"(?:if \((.*)\)\n)? +{memory}\[(.*?)\](?:\[[\d:]+\])? <= ", verilog)
        assert writes, name

        def spoilt(read, writes=writes):
            hits = " || ".join(f"({en or 1}) && ({at}) == ({read[2]})" for en, at in writes)
            return f"<= ({hits}) ? ~{read[1]} : {read[1]};"

        verilog, count = re.subn(rf"<= ({memory}\[(.*)\]);", spoilt, verilog)
        assert count, name
    return verilog


@contextmanager
def simulated(spec, design, datapath="sequencer"):
    verilog = with_garbage_on_collisions(to_verilog(spec, design, datapath))
    with compile_harness(verilog, spec, design) as harness:
        yield harness


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def mutate(folder, pattern, replacement):
    path = folder / "paper.v"
    changed, count = re.subn(pattern, replacement, path.read_text())
    assert count and changed != path.read_text()
    path.write_text(changed)


def hertzforge(*arguments, **options):
    command = [Path(sys.executable).with_name("hertzforge"), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, **options)
