"""The runner of jobs, and studies at a tiny budget."""

import csv
import logging
import re
import subprocess
import sys
from dataclasses import replace

import distributed
import numpy as np
import pytest
from hertzforge.model.signals.bounds import cramer_rao
from hertzforge.scripts import BadInput, study
from hertzforge.scripts.jobs import KEPT, Job, run_jobs
from hertzforge.scripts.studies import cfo, tone, tone_cores, tone_floats
from hertzforge.scripts.studies.experiment import Point
from support import PAPER, ROOT, make_spec

TINY = tone_floats.Budget(networks=2, trials=60)


@pytest.fixture(autouse=True)
def tiny_budgets(monkeypatch):
    monkeypatch.setattr(tone, "USUAL", TINY)
    monkeypatch.setattr(cfo, "USUAL", cfo.Budget(steps=2, trials=8, snr_step_db=50))


def rows_of(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_an_interval_holds_the_truth_95_times_in_100():
    draws = np.random.default_rng(0).normal(10, 1, (2000, 6))
    held = [point.low <= 10 <= point.high for point in (Point.mean(0, row) for row in draws)]
    assert np.mean(held) == pytest.approx(0.95, abs=0.015)


def test_eq_9_gives_the_centre_its_1_7_per_cent_and_the_best_estimator_the_bound():
    setting, budget = tone_floats.Setting(hertz=24.41), replace(TINY, trials=3000)
    cases = [tone_floats.Case(0, name, setting) for name in (tone_floats.CENTRE, tone.BEST)]
    centre, best = tone_floats.errors(cases, budget)
    assert centre.value == pytest.approx(100 * 0.41 / 24.41)
    assert best.value == pytest.approx(tone_floats.bound(cases, False)[0].value, rel=0.06)


def test_float_integer_and_rtl_meet_the_same_tones():
    table = tone_cores.three_arithmetics(make_spec(core=PAPER), 1000)
    assert table["RTL"] == table["integer"]
    floating, integer = (
        table[key][tone_floats.SNRS.index(20)].value for key in ("float", "integer")
    )
    assert 0.95 * 100 * cramer_rao(20, 11) < floating < integer < 1.1 * floating


def test_the_manuals_own_estimator_joins_a_study(tmp_path, monkeypatch):
    manual = (ROOT / "docs" / "studies.md").read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tone_floats, "SNRS", (10, 40))
    exec(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1], {"__name__": "__main__"})
    [table] = tmp_path.rglob("rivals.csv")
    mine = [row for row in rows_of(table) if row["series"] == "linear prediction"]
    assert len(mine) == 6
    assert all(0 < float(row["low"]) < float(row["value"]) < float(row["high"]) for row in mine)
    assert float(mine[1]["value"]) < 0.2 < float(mine[0]["value"])
    assert "rivals.csv" in (table.parent / "index.html").read_text("utf-8")
    assert table.with_suffix(".png").read_bytes().startswith(b"\x89PNG")


def test_the_carrier_study_trains_and_a_users_name_stays_text(tmp_path, monkeypatch):
    monkeypatch.setenv("HERTZFORGE_CACHE", str(tmp_path / "cache"))
    name = "=1+$x_$<b>"
    mine = {name: lambda frames: np.zeros(len(frames))}
    done = study("cfo", tmp_path, only="modulations", estimators=mine, jobs=1)
    series = {row["series"] for row in rows_of(done.tables["modulations"])}
    assert series >= {"IQ-ResNet", "shipped IQ-ResNet", "Kay", "spectral", f"'{name}"}
    assert name not in done.page.read_text("utf-8")


@pytest.mark.parametrize(
    ("kind", "options", "cause"),
    [
        ("chirp", {}, "tone, cfo"),
        ("tone", {"only": "colour"}, "choose from lengths"),
        ("tone", {"estimators": {"Candan": len}}, "another name"),
    ],
)
def test_a_bad_study_is_refused_before_any_work(tmp_path, kind, options, cause):
    with pytest.raises(BadInput, match=cause):
        study(kind, tmp_path, **options)
    assert not list(tmp_path.iterdir())


def test_a_cluster_gives_the_numbers_of_local_processes(tmp_path):
    small = tone_floats.PaperRecipe((2, 2), epochs=20)
    cases = [
        [tone_floats.Case(n, each, tone_floats.Setting(n))]
        for n in (8, 16)
        for each in (small, "Candan")
    ]
    jobs = [Job(tone_floats.errors, (some, TINY)) for some in cases]
    options = {"host": "127.0.0.1", "threads_per_worker": 1, "dashboard_address": None}
    with distributed.LocalCluster(n_workers=2, **options) as cluster:
        remote = run_jobs(jobs, tmp_path / "remote", scheduler=cluster.scheduler_address)
        with pytest.raises(BadInput, match="one finite, real number"):
            wrong = Job(tone_floats.errors, ([cases[0][0]._replace(subject=np.sum)], TINY), False)
            run_jobs([wrong], tmp_path / "remote", scheduler=cluster.scheduler_address)
    assert remote == run_jobs(jobs, tmp_path / "local", processes=2)
    assert len({answer[0][1] for answer in remote}) == 4


def test_a_killed_run_resumes_with_what_had_finished(tmp_path, caplog):
    program = (
        "import os, sys; from pathlib import Path; from hertzforge.scripts.jobs import *;"
        "run_jobs([Job(pow, (2, 3)), Job(pow, (3, 2)), Job(os.kill, (os.getpid(), 9))],"
        " Path(sys.argv[1]), 1)"
    )
    assert subprocess.run([sys.executable, "-c", program, tmp_path / KEPT]).returncode == -9
    caplog.set_level(logging.INFO)
    assert run_jobs([Job(pow, (n, 5 - n)) for n in (1, 2, 3)], tmp_path / KEPT, 1) == [1, 8, 9]
    assert "1 of 3 jobs to do" in caplog.text
