import re

import gymnasium as gym
import make_reference
import pytest
from env_support import ENV_IDS, ROOT
from manual import DOCS, PAGES
from mkdocs.commands.build import build
from mkdocs.config import load_config

HEADINGS = [
    "Description",
    "Action Space",
    "Observation Space",
    "Rewards",
    "Starting State",
    "Episode End",
    "Arguments",
]


def test_the_generated_parts_match_the_source():
    for page, text in make_reference.pages().items():
        assert page.read_text(encoding="utf-8") == text, "run `make docs`"


def test_the_site_builds_with_every_page_and_every_link_whole(tmp_path):
    build(load_config(str(ROOT / "mkdocs.yml"), site_dir=str(tmp_path)))
    assert len([*tmp_path.glob("*/*.html")]) == len([*DOCS.glob("*/*.md")])


def test_the_readmes_links_and_the_paths_that_pages_name_lead_somewhere():
    paths = re.findall(r"\]\((?!http)([^)#]+)", PAGES["README.md"])
    for text in PAGES.values():
        paths += re.findall(r"[` ]((?:benchmarks|examples|docs|tests)/[\w./-]*\w)", text)
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_the_first_page_leads_to_every_other():
    linked = {DOCS / target for target in re.findall(r"\]\(([^)#]+\.md)", PAGES["docs/index.md"])}
    assert linked | {DOCS / "index.md"} == {*DOCS.rglob("*.md")}


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_each_env_has_a_page_under_gymnasiums_headings(env_id):
    (page,) = (text for text in PAGES.values() if text.startswith(f"# {gym.spec(env_id).name}\n"))
    assert f'gym.make("{env_id}")' in page
    assert re.findall(r"^## (.*)", page, re.MULTILINE)[: len(HEADINGS)] == HEADINGS
    assert f"\n- v{gym.spec(env_id).version}: " in page.partition("## Version History")[2]
