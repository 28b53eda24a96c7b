"""Races the scripted drivers on unseen circuits: how cleanly among equals, and how well past a slower field.

Exits with an error if a row has too many contacts or wrecks.
"""

import argparse
import itertools
import sys
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from slipangle.agents import load_policy

MOST_MISHAPS = 0.1
"""Of contacts, and of wrecks, per car and race."""
FIELDS = ((8, 1.0), (16, 1.0), (8, 0.5))
"""The cars of a race, and the skill of all but the last."""
RESULTS = ("contacts", "wrecks", "position")


def race(style: str, races: int, **settings: Any) -> dict[str, NDArray[Any]]:
    """Each result, by race and then by car. The first car starts last, at full skill."""
    pool = {"num_tracks": races, "track_split": "test", "start_position": "last", "flag_time": 1000}
    envs: Any = gym.make_vec("slipangle/GrandPrix-v0", races, opponents=style, **pool, **settings)
    driver, going = load_policy(style, envs), np.ones(races, bool)
    observations = envs.reset(seed=0, options={"track": np.arange(races)})[0]
    results = {name: np.zeros((races, settings["grid"])) for name in RESULTS}
    while going.any():
        observations, _, terminated, truncated, _ = envs.step(driver(observations))
        if (ended := going & (terminated | truncated)).any():
            for name, values in envs.telemetry(*RESULTS, all_cars=True).items():
                results[name][ended] = values.reshape(races, -1)[ended]
            going &= ~ended
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cars", nargs="+", default=["roadster"])
    parser.add_argument("--styles", nargs="+", default=["scripted", "expert"])
    parser.add_argument("--races", type=int, default=32, help="each on a circuit of its own")
    parser.add_argument("--generator", help="of the circuits, such as indoor-v1")
    parser.add_argument("--start", default="grid")
    parser.add_argument("--control-hz", type=int, default=10)
    options = parser.parse_args()
    env = {"start": options.start, "control_hz": options.control_hz, "track_generator": options.generator}
    print(
        "| Car | Driver | Cars | Field's skill | Contacts | Wrecks | Place from last | Wins |\n"
        + "|---" * 8
        + "|"
    )
    worst = 0.0
    for car, style, (grid, skill) in itertools.product(options.cars, options.styles, FIELDS):
        results = race(style, options.races, car=car, grid=grid, skill=skill, **env)
        contacts, wrecks, places = (
            results["contacts"].mean(),
            results["wrecks"].mean(),
            results["position"][:, 0],
        )
        cells = f"{contacts:.3f} | {wrecks:.3f} | {places.mean():.1f} | {np.mean(places == 1):.0%}"
        print(f"| `{car}` | `{style}` | {grid} | {skill:g} | {cells} |", flush=True)
        worst = max(worst, contacts, wrecks)
    sys.exit(0 if worst < MOST_MISHAPS else "a row has too many contacts or wrecks")


if __name__ == "__main__":
    main()
