import re
import runpy
from pathlib import Path

import pytest
from env_support import run_python
from tiers import case

from slipangle.physics import load_car

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
WITH_EXAMPLES = (
    "simulation",
    "camera",
    "cars",
    "terrain",
    "off-road",
    "trailers",
    "props",
    "obstacles",
    "recordings",
    "plots",
    "experiments",
    "racing-line",
    "export",
    "datasets",
    "seeing",
    "network",
)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


def test_the_reference_pages_match_the_declarations():
    for name, text in runpy.run_path(ROOT / "docs/make_reference.py")["pages"]().items():
        assert (ROOT / "docs" / name).read_text(encoding="utf-8") == text, "run docs/make_reference.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists(), target


@pytest.mark.parametrize(
    "page",
    ["README.md", *(f"docs/{name}.md" for name in WITH_EXAMPLES), case("docs/parking.md", quick=False)],
)
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    examples, names = blocks(page, "python"), {}
    assert examples
    for example in examples:
        exec(example, names)


def test_the_example_of_extending_runs():
    (example,) = blocks("docs/extending.md", "python")
    assert run_python(f"{example}print(envs.reset()[0].shape)").stdout.strip() == "(1024, 57)"


def test_example_car_files_load(tmp_path):
    for example in blocks("docs/cars.md", "toml"):
        (tmp_path / "example.toml").write_text(example, encoding="utf-8")
        assert load_car(tmp_path / "example.toml").name
