"""What each part of the package may import, and what the build must list."""

import ast
import collections
import functools
import graphlib
import importlib.metadata
import importlib.util
import json
import sys
import tomllib

import pytest
from env_support import ROOT, run_python
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

LAYERS = ["physics", "envs", "agents", "app"]
"""Each may import those before it."""
EXTRAS = {"torch", "stable_baselines3", "tensorboard", "pygame", "imageio", "matplotlib", "pandas", "pyarrow"}
EXTRAS |= {"onnx", "minari", "h5py", "pettingzoo", "websockets"}


def modules(*layers):
    return [path.relative_to(ROOT) for layer in layers for path in (ROOT / layer).rglob("*.py")]


def package_of(path):
    return ".".join(["slipangle", *path.parent.parts[path.parts[0] == "app" :]])


@functools.cache
def imports(path):
    """The full name of everything that a module imports, inside functions too."""
    return [*_imports(path)]


def _imports(path):
    for node in ast.walk(ast.parse((ROOT / path).read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package_of(path))
            yield from (f"{module}.{alias.name}" for alias in node.names)


def importers(paths, *libraries):
    return {path.as_posix() for path in paths for name in imports(path) if name.split(".")[0] in libraries}


def loaded_by(code):
    report = "import json, sys; print(json.dumps(list(sys.modules)))"
    return {name.split(".")[0] for name in json.loads(run_python(f"{code}\n{report}").stdout)}


@pytest.mark.parametrize("layer", LAYERS[:-1])
def test_imports_run_one_way(layer):
    allowed = (
        *(f"slipangle.{lower}" for lower in LAYERS[: LAYERS.index(layer) + 1]),
        "slipangle.__version__",
    )
    own = [(path, name) for path in modules(layer) for name in imports(path) if name.startswith("slipangle")]
    assert own
    assert [(path, name) for path, name in own if not name.startswith(allowed)] == []


def siblings():
    """For each folder, which of its modules and sub-folders imports which, for annotations too."""
    known = {(*path.parent.parts, path.stem): path for path in modules(*LAYERS) if path.stem != "__init__"}
    graphs = collections.defaultdict(lambda: collections.defaultdict(set))
    for own, path in known.items():
        for name in imports(path):
            first, *rest = name.split(".")
            parts = tuple(rest if rest[:1] and rest[0] in LAYERS else ["app", *rest])
            if first == "slipangle" and parts[:-1] != own:
                depth = next(at for at, pair in enumerate(zip(own, parts, strict=False)) if len({*pair}) > 1)
                graphs["/".join(own[:depth])][own[depth]].add(parts[depth])
    for part in graphs["physics/parts"].values():  # a part's annotations name the car that it is a part of
        part.discard("state")
    return graphs


def test_no_folders_and_no_modules_import_each_other():
    graphs = siblings()
    assert {"physics", "envs", "envs/core", "envs/render", "agents", "app"} <= graphs.keys()
    for graph in graphs.values():
        graphlib.TopologicalSorter(graph).prepare()


@pytest.mark.parametrize(
    ("folder", "allowed"),
    [
        ("physics/common", set()),
        ("physics/simd", {"common"}),
        ("physics/dynamics", {"common", "simd"}),
        ("physics/races", {"common", "simd", "dynamics", "ground"}),
        ("envs/render", set()),
        ("envs/core", {"render"}),
        ("envs/drivers", set()),
        ("envs/policies", {"core"}),
        ("envs/races", {"core", "drivers", "policies"}),
        ("envs/rollouts", {"core", "policies"}),
        ("envs/parking", {"core"}),
        ("envs/tasks", {"core", "parking", "races"}),
        ("envs/camera", {"render"}),
        ("envs/sensors", {"camera", "core", "races"}),
    ],
)
def test_a_low_folder_imports_only_the_neighbours_below_it(folder, allowed):
    parent, name = folder.split("/")
    assert siblings()[parent][name] <= allowed


def test_the_tests_mirror_the_source():
    folders = {path.parent.relative_to(ROOT / "tests") for path in (ROOT / "tests").glob("*/**/test_*.py")}
    assert {str(folder) for folder in folders if not (ROOT / folder).is_dir()} == {"promises", "release"}


def test_nothing_imports_a_folder_by_its_name_in_the_checkout():
    assert importers(modules(*LAYERS), *LAYERS) == set()


def test_the_physics_never_imports_gymnasium():
    assert importers(modules("physics"), "gymnasium") == set()


@pytest.mark.parametrize("library", ["llvmlite", "numba"])
def test_only_the_simd_layer_imports_the_compiler(library):
    users = importers(modules(*LAYERS), library)
    assert users
    assert not {path for path in users if not path.startswith("physics/simd/")}


def test_importing_the_package_loads_no_extra_and_no_compiler():
    loaded = loaded_by("import slipangle")
    assert "gymnasium" in loaded
    assert loaded & (EXTRAS | {"numba", "llvmlite"}) == set()


def test_stepping_an_env_loads_no_extra():
    loaded = loaded_by("import env_support, slipangle.agents; env_support.fingerprint(steps=2)")
    assert "numba" in loaded
    assert loaded & (EXTRAS | {"pyproj"}) == set()


def test_pyproject_lists_every_sub_package():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    assert set(listed) == {package_of(path) for path in modules(*LAYERS)}


def declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = (lines for name, lines in project["optional-dependencies"].items() if name != "dev")
    return {
        canonicalize_name(each.name): each for each in map(Requirement, sum(extras, project["dependencies"]))
    }


def test_pyproject_declares_every_library_that_is_imported():
    libraries = {name.split(".")[0] for path in modules(*LAYERS) for name in imports(path)}
    # imageio's own extra brings imageio_ffmpeg.
    libraries -= {*sys.stdlib_module_names, "slipangle", "imageio_ffmpeg"}
    owners, known = importlib.metadata.packages_distributions(), declared().keys()
    assert {name for name in libraries if not known & set(map(canonicalize_name, owners[name]))} == set()


@pytest.mark.parametrize("library", ["llvmlite", "numba"])
def test_no_later_release_of_the_compiler_is_allowed_than_the_one_tested(library):
    tested, allowed = Version(importlib.metadata.version(library)), declared()[library].specifier
    assert tested in allowed
    assert f"{tested.major}.{tested.minor + 1}" not in allowed
