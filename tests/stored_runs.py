"""Runs with any settings and history, made from a stored one with no training."""

import json
import shutil

from env_support import TESTS

from slipangle.physics.common.settings import merge

STORED = TESTS / "data/run-v1"


def stored_run(folder, seed=0, curve=((256, 1), (512, 2)), **changes):
    """`curve` has the steps and return of each validation, at 100 steps a second. The budget is 512 steps."""
    folder.mkdir(parents=True)
    header = json.loads((STORED / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(merge(header, {"config": changes | {"seed": seed}})))
    lines = [f"{steps},{steps / 100:g},{value}\n" for steps, value in curve]
    (folder / "history.csv").write_text("".join(["steps,seconds,validation/return_mean\n", *lines]))
    shutil.copy(STORED / "policy.npz", folder)
    return folder
