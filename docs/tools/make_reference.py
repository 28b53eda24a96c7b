"""Fills the manual's generated parts from the declarations in the source: python docs/tools/make_reference.py

Such a part lies between `<!-- generated: FUNCTION ARGUMENT... -->` and `<!-- end generated -->`.
"""

import re
from pathlib import Path

import api_text
import command_tables
import env_tables
import settings_tables

DOCS = Path(__file__).resolve().parents[1]
PART = re.compile(r"^(<!-- generated: (.*?) -->\n).*?(<!-- end generated -->)", re.DOTALL | re.MULTILINE)
WRITERS = api_text.WRITERS | command_tables.WRITERS | env_tables.WRITERS | settings_tables.WRITERS


def _filled(part: re.Match[str]) -> str:
    name, *arguments = part[2].split()
    return f"{part[1]}\n{WRITERS[name](*arguments)}\n\n{part[3]}"


def pages() -> dict[Path, str]:
    """Each page as it should be."""
    return {page: PART.sub(_filled, page.read_text(encoding="utf-8")) for page in DOCS.rglob("*.md")}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
