"""Where tools, checkpoints and results that can be made again are kept."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    folder = Path(os.environ.get("HERTZFORGE_CACHE") or platformdirs.user_cache_dir("hertzforge"))
    folder.mkdir(parents=True, exist_ok=True)
    return folder.resolve()
