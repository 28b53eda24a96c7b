"""The pages of the manual, and the examples on them."""

import re
import shlex
import subprocess

from env_support import ROOT

DOCS = ROOT / "docs"
PAGES = {
    page.relative_to(ROOT).as_posix(): page.read_text(encoding="utf-8")
    for page in [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]
}
PROGRAMS = "slipangle", "make", "pip", "python", "python3", "ray", ".venv-ray/bin/pip", ".venv-ray/bin/python"


def examples(page):
    """The language and the text of each block."""
    return re.findall(r"^```(\w+)\n(.*?)^```", PAGES[page], re.DOTALL | re.MULTILINE)


def pages_with(language):
    return [page for page in PAGES if any(kind == language for kind, _ in examples(page))]


def commands(script, folder):
    """The arguments of each program that a shell would start. None is started."""
    noting = "".join(f'{name}() {{ printf "%q " {name} "$@" >&3; echo >&3; }}\n' for name in PROGRAMS)
    shell = ["bash", "-euc", f"exec 3>&1\nPATH=\n{noting}{script}"]
    lines = subprocess.run(shell, cwd=folder, capture_output=True, text=True, check=True).stdout
    return [*map(shlex.split, lines.splitlines())]
