"""The two edits that docs/architecture.md walks through, made in a copy of the source."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from support import ROOT

USE = """
import sys
from pathlib import Path
import numpy as np, soundfile
from c_model import check_c_model
from support import cosines, limits_of, make_spec
from hertzforge.scripts import build, run, verify

core = build(make_spec(core={"method": "fft", "frame": 16, "optimize": sys.argv[1]}), "core")
assert [field.name for field in core.manifest.fields] == ["frequency_hz", "level"]
assert "<code>level</code>" in Path("core/datasheet.html").read_text()
assert "[63:0] m_axis_tdata" in core.verilog
if sys.argv[1] == "area":
    assert verify("core", formal=True).proofs[1].kind == "induction"
    check_c_model(core.spec, core.design, Path.cwd(), 100)
else:
    verify("core", simulator="icarus")
[weakest] = limits_of(core.design)["too weak"]
wave = cosines(0.24, 32)[0]
wave[16] = 0.99
soundfile.write("tone.wav", wave, 100)
for engine in ("model", "rtl"):
    track = run("core", "tone.wav", engine=engine, output="out.csv")
    assert (track.flags & 4).tolist() == [0, 4] and 1 < track.level[0] / weakest < 2
    assert Path("out.csv").read_text().startswith("time_s,frequency_hz,flags,level\\n")
"""


@pytest.mark.parametrize("optimize", ["area", "speed"])
def test_a_new_check_and_a_new_field_are_one_edit_each(tmp_path, optimize):
    source = tmp_path / "source" / "hertzforge"
    for folder in ("hdl", "model", "scripts", "synth", "verif"):
        shutil.copytree(ROOT / folder, source / folder)
    page = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    check, field = re.findall(r"```python\n(.*)\n```", page)
    sizing, design = (
        source / "model/tone" / name for name in ("sizing/thresholds.py", "design.py")
    )
    ending = "return tuple(checks)"
    sizing.write_text(sizing.read_text().replace(ending, f"{check}\n    {ending}"))
    design.write_text(design.read_text().replace("return k\n", f"{field}\n        return k\n"))
    path = os.pathsep.join(map(str, [source.parent, ROOT / "tests"]))
    done = subprocess.run(
        [sys.executable, "-c", USE, optimize],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
