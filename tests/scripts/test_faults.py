"""Whatever stops a build, the message is clear and the earlier build is whole."""

import os
import resource
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hertzforge.model.files.digest import digest
from hertzforge.model.store.built import open_core
from hertzforge.scripts import BadInput, build
from hertzforge.scripts.output import publish
from support import EXAMPLES, contents, hertzforge

SPEC = EXAMPLES / "paper_fft.toml"
KILLED_AT_A_MOVE = """
import os, signal, sys
from pathlib import Path
from hertzforge.scripts.output import publish

left = int(sys.argv[3])

def count(event, _):
    global left
    if event in ("os.rename", "os.remove", "os.rmdir") and (left := left - 1) < 0:
        os.kill(os.getpid(), signal.SIGKILL)

files = {path.name: path.read_bytes() for path in Path(sys.argv[1]).iterdir() if path.is_file()}
sys.addaudithook(count)
publish(Path(sys.argv[2]), files)
"""


def whole_core(folder):
    """Its name, if it holds all of one build's files and none of another's."""
    stated = open_core(folder).manifest
    found = {name: digest(data.decode()) for name, data in contents(folder).items()}
    assert found == stated.files | {"core.json": found["core.json"]}
    return stated.name


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_the_earlier_build(paper_copy, tmp_path, number):
    before, scratch = contents(paper_copy), tmp_path / "scratch"
    scratch.mkdir()
    command = [Path(sys.executable).with_name("hertzforge"), "build", SPEC, "-o", paper_copy]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"TMPDIR": str(scratch)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        next(line for line in process.stderr if "generating Verilog" in line)
        process.send_signal(number)
        told = process.stderr.read()
    assert contents(paper_copy) == before
    if number != signal.SIGKILL:
        assert (process.returncode, told) == (128 + number, "error: interrupted\n")
        assert not list(scratch.iterdir())


@pytest.mark.parametrize(("moves", "left"), [(0, "paper"), (1, "paper_fft"), (9, "paper_fft")])
def test_a_kill_while_files_are_replaced_leaves_one_whole_build(example, paper_copy, moves, left):
    new = example("paper_fft").folder.with_suffix(".fresh")
    killed = subprocess.run([sys.executable, "-c", KILLED_AT_A_MOVE, new, paper_copy, str(moves)])
    assert killed.returncode == -signal.SIGKILL
    assert whole_core(paper_copy) == left


def test_builds_at_once_leave_one_whole_build(example, tmp_path):
    builds = [contents(example(n).folder.with_suffix(".fresh")) for n in ("paper", "paper_fft")]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda files: publish(tmp_path / "core", files), builds * 10))
    assert whole_core(tmp_path / "core") in ("paper", "paper_fft")
    assert [path.name for path in tmp_path.iterdir()] == ["core"]


def test_a_disk_that_fills_during_the_write_leaves_the_earlier_build(example, paper_copy):
    before, files = (
        contents(paper_copy),
        contents(example("paper_fft").folder.with_suffix(".fresh")),
    )
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
    try:
        with pytest.raises(OSError, match="too large") as failure:
            publish(paper_copy, files)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert failure.value.filename == str(paper_copy)
    assert contents(paper_copy) == before and len(list(paper_copy.iterdir())) == len(before)


def test_a_disk_that_fills_earlier_gives_one_message(paper_copy):
    def limited():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    before, done = (
        contents(paper_copy),
        hertzforge("build", SPEC, "-o", paper_copy, preexec_fn=limited),
    )
    assert (done.returncode, done.stderr.splitlines()[-1]) == (1, "error: File too large")
    assert contents(paper_copy) == before


def test_a_failing_tool_is_named_with_what_it_said(paper_copy, tmp_path):
    fake = tmp_path / "verilator"
    fake.write_text(
        '#!/bin/sh\n[ "$1" = --version ] && echo Verilator 5.100 && exit\necho Error; exit 3\n'
    )
    fake.chmod(0o755)
    before, env = contents(paper_copy), os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    done = hertzforge("build", SPEC, "-o", paper_copy, env=env)
    assert (done.returncode, done.stderr.splitlines()[-1]) == (
        1,
        "error: Verilator failed: Error",
    )
    assert contents(paper_copy) == before


def test_a_missing_tool_is_named(paper_copy):
    done = hertzforge("verify", paper_copy, "--simulator", "icarus", env=os.environ | {"PATH": ""})
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "iverilog is not on PATH" in done.stderr


@pytest.mark.parametrize("name", ["a*/b", 'a"; exec rm', "<b>", "$(x)", "a\nb", "é"])
def test_a_name_that_could_be_more_than_text_is_refused(tmp_path, name):
    escaped = name.replace('"', '\\"').replace("\n", "\\n")
    (tmp_path / "a.toml").write_text(f'name = "{escaped}"\n' + SPEC.read_text())
    with pytest.raises(BadInput, match="a Verilog name"):
        build(tmp_path / "a.toml", tmp_path / "core")
