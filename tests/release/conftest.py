"""Copies of the project, so that no release test builds or compiles in the checkout."""

import shutil

import pytest
from env_support import ROOT

SUB_PACKAGES = ("physics", "envs", "agents")


@pytest.fixture(scope="session")
def source(tmp_path_factory):
    """The working tree's package and build files, as they stand when the session starts."""
    folder = tmp_path_factory.mktemp("source")
    for name in ("app", *SUB_PACKAGES):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    return folder


@pytest.fixture
def site(source, tmp_path):
    """A folder that holds `slipangle` in its installed shape, with nothing compiled."""
    package = shutil.copytree(source / "app", tmp_path / "site" / "slipangle")
    for name in SUB_PACKAGES:
        shutil.copytree(source / name, package / name)
    return package.parent
