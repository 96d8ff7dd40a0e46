import csv
import logging

import pytest
from hertzforge.model.tone import planner as plan
from hertzforge.model.tone.planner import variants
from hertzforge.scripts import BadInput, build, explore
from hertzforge.scripts.report.pareto import Point, front_of
from hertzforge.synth.resources import count_resources
from hypothesis import given
from hypothesis import strategies as st
from support import PAPER, make_spec


def test_variants_span_methods_and_sizes_whatever_the_spec_fixed():
    cores = [spec.core for spec in variants(make_spec(core=PAPER))]
    assert {core.frame for core in cores if core.method == "mlp"} == {8, 11, 16}
    assert {core.frame for core in cores if core.method == "fft"} == {8, 16, 32}
    assert len({core.hidden for core in cores}) > 2 < len({core.weight_bits for core in cores})
    timed = variants(make_spec(goal={"results_per_second": 1, "rms_error_hz": 0.1}))
    assert {(spec.goal.results_per_second, spec.goal.rms_error_hz) for spec in timed} == {(1, None)}


@given(
    st.lists(st.tuples(st.sampled_from(["area", "speed"]), st.integers(1, 9), st.integers(1, 9)))
)
def test_the_front_is_what_nothing_beats(triples):
    points = [
        Point("mlp", o, "", None, 1, error, 1, lut, 0, 0, 0, 1, 1, "") for o, lut, error in triples
    ]
    unbeaten = {
        (o, lut, error)
        for o, lut, error in triples
        if not any(
            p == o and a <= lut and b <= error and (a, b) != (lut, error) for p, a, b in triples
        )
    }
    assert sorted((p.optimize, p.lut, p.rms_error_hz) for p in front_of(points)) == sorted(unbeaten)


def test_exploring_resumes_and_each_spec_on_the_front_builds_its_point(
    tmp_path, monkeypatch, caplog
):
    caplog.set_level(logging.INFO)
    spec = make_spec(core=PAPER)
    some = [
        spec,
        spec.with_core(hidden=(2, 2)),
        spec.with_core(method="fft", frame=8, interpolation="peak"),
    ]
    for count in (1, 3):
        monkeypatch.setattr(plan, "variants", lambda _, count=count: some[:count])
        found = explore(spec, tmp_path / "out", jobs=2)
    assert "2 of 3 jobs to do" in caplog.text
    assert len(found.points) == 4
    assert "band's centre" in found.refused[0]
    with (tmp_path / "out" / "points.csv").open() as file:
        assert [int(row["lut"]) for row in csv.DictReader(file)] == [p.lut for p in found.points]
    assert {path.name for path in (tmp_path / "out").glob("*.toml")} == set(found.front)

    name, point = next(iter(found.front.items()))
    core = build(tmp_path / "out" / name, tmp_path / "core")
    assert core.manifest.rms_error_hz == pytest.approx(point.rms_error_hz)
    assert count_resources(core.verilog, core.spec.name, "ice40up5k", route=False).lut == point.lut


def test_a_users_file_is_never_replaced(tmp_path):
    (tmp_path / "points.csv").write_text("mine")
    with pytest.raises(BadInput, match="did not write it"):
        explore(make_spec(), tmp_path)
