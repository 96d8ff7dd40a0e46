import os
import shutil

import pytest
from filelock import FileLock
from hertzforge.model.store.built import open_core
from hertzforge.scripts import build
from hypothesis import settings
from support import EXAMPLES

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def root(tmp_path_factory):
    """The folder that this run's workers share."""
    folder = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        folder = folder.parent
    os.environ["HERTZFORGE_TEST_FOLDER"] = str(folder)
    return folder


@pytest.fixture(scope="session")
def example(root):
    """Builds each example once, for all workers."""

    def built(name):
        with FileLock(root / f"{name}.lock"):
            if not (root / name).exists():
                build(EXAMPLES / f"{name}.toml", root / name)
                shutil.copytree(root / name, root / f"{name}.fresh")
        return open_core(root / name)

    return built


@pytest.fixture
def paper_copy(example, tmp_path):
    """The paper core as it was built, in a directory that a test may damage."""
    return shutil.copytree(example("paper").folder.with_suffix(".fresh"), tmp_path / "copy")
