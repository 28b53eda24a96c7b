"""The `export` command. It imports what it needs when it runs, so that `--help` is quick."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from slipangle.cli.options import Json, print_json, within_reach

_POLICY_HELP = "A run folder, a policy file, 'any-car', 'onboard', or 'pretrained' with --task."


def export(
    policy: Annotated[str, Argument(metavar="POLICY", help=_POLICY_HELP, show_default=False)],
    out: Annotated[Path, Option(metavar="FILE", help="The .onnx file to write or replace.")],
    task: Annotated[
        str | None, Option("--task", metavar="TASK", help="For 'pretrained', or MODULE:ID for your own task.")
    ] = None,
    car: Annotated[
        str | None, Option(metavar="NAME|FILE", help="Give the scales for this car.", show_default="its own")
    ] = None,
    trailer: Annotated[
        str | None, Option(metavar="NAME|FILE", help="And for this trailer.", show_default="its own")
    ] = None,
    as_json: Json = False,
) -> None:
    """Write a trained policy as ONNX, with its names, scales and rate, for a robot."""
    from slipangle import agents
    from slipangle.cli import console

    found = agents.export_policy(policy, out, task=task and within_reach(task), car=car, trailer=trailer)
    if as_json:
        print_json({"policy": policy, "out": str(out)} | found)
        return
    image = f"an image of {tuple(found['image']['shape'])} and " if found["image"] else ""
    figures = {
        "inputs": f"{image}{len(found['observation_names']):,}, from {', '.join(found['sensors'])}",
        "outputs": ", ".join(found["action_names"]),
        "rate": f"{found['control_hz']:g} Hz",
        "scales_for": found["car"]["name"],
        "aids_to_apply": ", ".join(found["aids"]) or None,
    }
    console.show_figures(f"Wrote {out}", figures)
