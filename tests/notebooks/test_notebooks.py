import json
import runpy

import matplotlib.pyplot as plt
import pytest
from env_support import ROOT
from tiers import case

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
SMALL = {
    "1-rollouts": "CARS, STEPS, BATCHES = 4, 20, [1, 16]",
    "2-training": "STEPS, CIRCUITS, EPISODES, METRICS = 131_072, 8, 2, ['train/std'] * 3",
    "3-comparing-laps": "TRACK = 'skid-pad'",
    "4-tuning-a-car": "BIASES, PEDALS = 6, 8",
    "5-drift-and-jump": "MOST_STEPS = 300",
    "6-planning": "SAMPLES, HORIZONS, MOST_STEPS = 16, [1], 20",
    "7-a-pass": "RACES, STEPS, OPPONENTS, SKILL = 2, 200, 'scripted', 0.3",
}
IN_JUPYTER = "4-tuning-a-car"
"""The quick suite runs the others in its own process, which has their libraries loaded."""


def pictures(notebook):
    outputs = [output for cell in notebook["cells"] for output in cell.get("outputs", ())]
    return sum("image/png" in output.get("data", ()) for output in outputs)


def test_every_notebook_has_a_small_budget():
    assert [path.stem for path in NOTEBOOKS] == list(SMALL)


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::ResourceWarning")
@pytest.mark.parametrize(
    "path", [case(path, quick=path.stem == IN_JUPYTER, id=path.stem) for path in NOTEBOOKS]
)
def test_a_notebook_runs_and_is_stored_with_its_pictures(path):
    executed = runpy.run_path(ROOT / "notebooks/execute.py")["execute"](path, SMALL[path.stem])
    assert pictures(executed) == pictures(json.loads(path.read_text(encoding="utf-8"))) > 0


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", [name for name in SMALL if name != IN_JUPYTER])
def test_a_notebook_s_code_runs_and_makes_its_pictures(name):
    notebook, names = json.loads((ROOT / f"notebooks/{name}.ipynb").read_text(encoding="utf-8")), {}
    plt.close("all")
    with plt.rc_context():
        for cell in (cell for cell in notebook["cells"] if cell["cell_type"] == "code"):
            overrides = SMALL[name] if "parameters" in cell["metadata"].get("tags", ()) else ""
            exec("".join([*cell["source"], "\n", overrides]), names)
    made = len(plt.get_fignums())
    plt.close("all")
    assert made == pictures(notebook) > 0
