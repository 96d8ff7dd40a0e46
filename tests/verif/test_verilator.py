import pytest
from hertzforge.model.errors import ToolError
from hertzforge.verif.verilator import find_verilator


@pytest.fixture
def on_path(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("HERTZFORGE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("HERTZFORGE_NO_INSTALL", "1")

    def install(version):
        program = tmp_path / "verilator"
        program.write_text(f"#!/bin/sh\necho Verilator {version} 2025-01-01\n")
        program.chmod(0o755)
        return str(program)

    return install


def test_a_new_enough_verilator_on_path_is_used(on_path):
    program = on_path("5.036")
    assert find_verilator.__wrapped__().program == program


def test_with_installing_off_an_old_one_is_named(on_path):
    on_path("5.006")
    with pytest.raises(
        ToolError, match=r"5\.036 or newer.*on PATH is 5\.006.*HERTZFORGE_NO_INSTALL"
    ):
        find_verilator.__wrapped__()
