import tomllib

from support import ROOT


def test_the_listed_packages_are_the_folders_that_hold_modules():
    """An editable install goes on working when the list is stale, but a new one fails."""
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]
    folders = {
        ".".join(("hertzforge", *module.parent.relative_to(ROOT).parts))
        for top in settings["package-dir"].values()
        for module in (ROOT / top).rglob("*.py")
    }
    assert set(settings["packages"]) == folders
