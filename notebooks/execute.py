"""Runs notebooks and stores their outputs: python notebooks/execute.py [NOTEBOOK ...]"""

import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient

FOLDER = Path(__file__).parent


def execute(path: Path, overrides: str = "") -> nbformat.NotebookNode:
    """`overrides` is code that runs after the cell tagged "parameters"."""
    notebook = nbformat.read(path, as_version=4)
    for cell in notebook.cells:
        if overrides and "parameters" in cell.metadata.get("tags", ()):
            cell.source += f"\n{overrides}"
    NotebookClient(notebook, record_timing=False).execute()
    for cell in notebook.cells:
        if cell.cell_type == "code":  # standard error has only the notes of a first compile
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
    return notebook


if __name__ == "__main__":
    for path in map(Path, sys.argv[1:] or sorted(FOLDER.glob("*.ipynb"))):
        nbformat.write(execute(path), path)
