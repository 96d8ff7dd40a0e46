import re
from dataclasses import replace

import pytest
from hertzforge.scripts import compare
from hertzforge.scripts.commands.compare import render_report
from hertzforge.scripts.printing import print_comparison


@pytest.fixture(scope="module")
def compared(example, tmp_path_factory):
    page = tmp_path_factory.mktemp("page") / "report.html"
    return compare([example(name).folder for name in ("paper", "paper_fft")], output=page), page


def test_the_comparison_says_where_each_wins_on_one_self_contained_page(compared, capsys):
    comparison, page = compared
    assert comparison.snr_db == 20
    assert [entry.accuracy.over_bound for entry in comparison.cores] == pytest.approx(
        [1, 2], rel=0.1
    )
    print_comparison(comparison)
    for text in (capsys.readouterr().out, page.read_text()):
        assert "Least error at 20 dB: paper." in text
        assert re.search(r"Least error at .*40 dB: paper_fft\.", text)
    assert re.findall(r'(?:src|href)="(\w+)', page.read_text()) == ["data", "data"]

    entries = [replace(entry, label=f"<b>{entry.label}") for entry in comparison.cores]
    assert "<b>" not in render_report(replace(comparison, cores=entries))


def test_the_error_is_that_of_the_verilog(paper_copy):
    path = paper_copy / "paper.v"
    path.write_text(
        re.sub(r"assign m_axis_tdata = .*;", "assign m_axis_tdata = 0;", path.read_text())
    )
    assert compare([paper_copy], "xc7a35t").cores[0].accuracy.rms_error_hz == pytest.approx(
        24, rel=0.01
    )
