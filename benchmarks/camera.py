"""Times whole env steps with a 96 by 96 RGB picture, in turns with EnvPool's CarRacing on the same core.

docs/envs/camera.md describes the figures.
"""

import itertools
import json
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
from installing import HERE, PeerError, peer_python, run
from speed_parts import one_core

from slipangle.agents import load_policy

ENVS, FRAMES, TURNS, PEER_SECONDS = 256, 20_000, 3, 2.0
WARM_STEPS, LEAST_STEPS, MOST_STEPS = 30, 10, 2000
PIXELS, RACING = "slipangle/PixelRacing-v0", "slipangle/Racing-v1"
LEAST_RATIOS, LEAST_THREAD_GAIN = {"top": 15, "onboard": 6}, 1.6


def driving(env_id: str, count: int = ENVS, **settings: Any) -> Callable[[], float]:
    """A timing of steps that the scripted driver took, by the clock and with their resets."""
    envs: Any = gym.make_vec(env_id, count, sensors=(), **settings).unwrapped
    driver, seen, actions = load_policy("scripted", envs), envs.reset(seed=0)[0], []
    for step in range(WARM_STEPS + min(max(FRAMES // count, LEAST_STEPS), MOST_STEPS)):
        if step == WARM_STEPS:
            start = envs.get_state()
        actions.append(driver(seen))
        seen = envs.step(actions[-1])[0]

    def rate() -> float:
        envs.set_state(start)
        began = time.perf_counter()
        for each in actions[WARM_STEPS:]:
            _kept = envs.step(each)
        return count * len(actions[WARM_STEPS:]) / (time.perf_counter() - began)

    return rate


def peer_rate() -> float:
    output = run(peer_python("envpool"), HERE / "peers" / "time_envpool_pixels.py", str(PEER_SECONDS))
    return float(json.loads(output.splitlines()[-1])["rate"])


def against_envpool(timings: dict[str, Callable[[], float]]) -> dict[str, float]:
    """Prints the table, and returns each ratio."""
    with one_core():
        rates = np.array([[peer_rate(), *(rate() for rate in timings.values())] for _ in range(TURNS)])
    ratios = np.median(rates / rates[:, :1], axis=0)
    print("| | Env steps/s | Over EnvPool's |", "|---|---|---|", sep="\n")
    for name, rate, ratio in zip(["EnvPool", *timings], np.median(rates, axis=0), ratios, strict=True):
        print(f"| {name} | {rate:,.0f} | {ratio:.1f} |")
    return dict(zip(timings, ratios[1:], strict=True))


def main() -> None:
    timings = {view: driving(RACING, camera={"view": view}) for view in ("top", "onboard", "chase")}
    others = {
        "PixelRacing-v0": driving(PIXELS),
        "PixelRacing-v0, 16 envs": driving(PIXELS, 16),
        "PixelRacing-v0, 1 env": driving(PIXELS, 1),
        "PixelRacing-v0, 4,096 envs": driving(PIXELS, 4096),
        "onboard, in a race of 8": driving("slipangle/GrandPrix-v0", camera={"view": "onboard"}, grid=8),
    }
    ratios = against_envpool(timings | others)
    missed = [view for view, least in LEAST_RATIOS.items() if ratios[view] < least]
    for view, count in itertools.product(LEAST_RATIOS, (ENVS, 4 * ENVS)):
        one, two = (driving(RACING, count, camera={"view": view}, threads=threads) for threads in (1, 2))
        gain = statistics.median(two() / one() for _ in range(3 * TURNS))
        print(f"Two threads, {view}, {count:,} envs: {gain:.2f} times one")
        missed += [f"two threads, {view}, {count:,} envs"] * (gain < LEAST_THREAD_GAIN)
    sys.exit(f"Too slow: {'; '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    try:
        main()
    except PeerError as error:
        sys.exit(f"EnvPool could not be timed: {error}")
