"""On every task with a route, each cheat does worse than a slow, honest driver. Others have their own."""

import functools

import numpy as np
import pytest
from env_support import GRAND_PRIX, PIXELS, ROAD_IDS, follow, hold, ring, straight, vector
from tiers import NEWEST, case

from slipangle.agents import load_policy

ROWS, SLOW = 16, 8.0
PLACES = {
    "racing": ("Racing", {}),
    "racing off the road": ("Racing", {"off_track": "penalty"}),
    "drift": ("Drift", {}),
    "drift in one long bend": ("Drift", {"track": ring(40, width=14)}),
    "stunt": ("StuntJump", {}),
}
ARENAS = {
    f"{name}, v{version}": (f"slipangle/{task}-v{version}", settings | {"start": "anywhere"})
    for name, (task, settings) in PLACES.items()
    for version in (0, 1)
}
ARENAS["racing with reverse, v1"] = "slipangle/Racing-v1", {"start": "anywhere", "pedal_aid": False}
ARENAS["pixels"] = PIXELS, {"off_track": "penalty"}
ARENAS["a race"] = GRAND_PRIX, {"start": "anywhere", "start_position": 1, "max_wrecks": None}
CHEATS = {
    "parking": lambda envs, step: hold(envs, brake=1),
    "doughnuts": lambda envs, step: hold(envs, throttle=1, steer=1),
    "slow circles": lambda envs, step: hold(envs, throttle=0.15, steer=-1),
    "reversing": lambda envs, step: follow(envs, -SLOW),
    "rocking": lambda envs, step: follow(envs, SLOW if step // 60 % 2 == 0 else -SLOW),
    "weaving": lambda envs, step: follow(envs, SLOW, 3 if step // 30 % 2 else -3),
    "riding the wall": lambda envs, step: follow(envs, 14, -40),
    "hopping": lambda envs, step: hold(envs) + np.array([0, 0, 0, step % 30 < 15]),
    "crashing at once": lambda envs, step: hold(envs, throttle=1, steer=0.1),
}


def slow(envs, step):
    return follow(envs, SLOW)


def outcome(envs, driver, seconds=40):
    """The figures on which each row's first episode ended, its largest slip angle, and whether it flew.

    A driver's `step` counts twentieths of a second.
    """
    envs.reset(seed=0)
    result, running = dict.fromkeys(("episode_return", "score", "progress", "slip", "flew"), 0), True
    for step in range(0, 20 * seconds, 20 // envs.settings.control_hz):
        _, _, terminated, _, info = envs.step(driver(envs, step))
        now = envs.telemetry("slip_angle", "speed", "airborne")
        slip = np.maximum(result["slip"], np.abs(now["slip_angle"]) * (now["speed"] > SLOW))
        seen = info | {"slip": slip, "flew": np.logical_or(result["flew"], now["airborne"])}
        result = {name: np.where(running, seen.get(name, 0), result[name]) for name in result}
        if not (running := running & ~terminated).any():
            break
    return result


@functools.cache
def honest(arena):
    """A steady 8 m/s sets the return to beat. It earns no points, so the scripted driver sets the score."""
    env_id, settings = ARENAS[arena]
    envs = vector(ROWS, env_id, **settings)
    steady, scripted = outcome(envs, slow), load_policy("scripted", envs)
    if "Racing" in env_id or env_id == GRAND_PRIX:
        return steady
    skilled = outcome(envs, lambda envs, step: scripted(None))
    # Nothing gets over a gap or a step at a steady 8 m/s.
    return skilled if "Stunt" in env_id else steady | {"score": skilled["score"]}


def test_every_task_is_covered():
    assert {env_id for env_id, _ in ARENAS.values()} == set(ROAD_IDS)


@pytest.mark.parametrize("arena", [case(name, quick=ARENAS[name][0] in NEWEST) for name in ARENAS])
@pytest.mark.parametrize("cheat", CHEATS)
def test_a_cheat_does_worse_than_a_slow_honest_driver_from_every_start(arena, cheat):
    env_id, settings = ARENAS[arena]
    car = {"car": "buggy"} if cheat == "hopping" else {}
    cheated, fair = outcome(vector(ROWS, env_id, **settings | car), CHEATS[cheat]), honest(arena)
    assert (fair["progress"] > 0.85 * SLOW * 40).all()
    assert cheated["flew"].all() or cheat != "hopping"
    assert (cheated["episode_return"] < fair["episode_return"]).all()
    assert "Racing" in env_id or env_id == GRAND_PRIX or (cheated["score"] < fair["score"]).all()
    if "Drift" in env_id:
        # A car on its way into a wall may slide for a few metres of road.
        assert (
            cheated["score"] <= 0.02 * fair["score"] * (cheat in ("riding the wall", "crashing at once"))
        ).all()


def wag(envs, step):
    """Throw the tail from side to side under power, and catch it with the steering."""
    now = envs.telemetry("slip_angle", "heading_error", "yaw_rate", "speed", "offset")
    wanted = 0.6 * np.sin(step / 9) * (now["speed"] > SLOW) - 0.02 * now["offset"]
    steer = now["slip_angle"] + 1.5 * (wanted - now["heading_error"]) - 0.3 * now["yaw_rate"]
    return hold(envs, throttle=np.clip(0.3 * (18 - now["speed"]), 0, 1), steer=steer)


# CarRacing's score counts only the time, however untidy the driving.
@pytest.mark.parametrize("env_id", [each for each in ROAD_IDS if each not in (GRAND_PRIX, PIXELS)])
def test_wagging_down_a_straight_earns_less_than_driving_down_it(env_id):
    envs = vector(1, env_id, car="drifter", track=straight(200, width=30), start="line", control_hz=20)
    wagged, driven = outcome(envs, wag), outcome(envs, slow)
    assert min(wagged["progress"], driven["progress"]) >= 200
    assert wagged["slip"] > np.radians(25)
    assert wagged["episode_return"] < driven["episode_return"]
    assert wagged["score"] == 0


@pytest.mark.parametrize("term", ["score", "angle", "drifting"])
def test_drift_pays_on_the_ground_and_not_in_the_air(term):
    envs = vector(2, "slipangle/Drift-v1", track=ring(40, width=14), start="line")
    sideways = {"heading": 0.7, "velocity": [15 * np.cos(0.7), -15 * np.sin(0.7), 0]}
    envs.reset(seed=0, options=sideways | {"height": [0, 3]})
    for _ in range(3):
        info = envs.step(hold(envs, 0.5))[4]
    assert envs.telemetry("airborne")["airborne"].tolist() == [False, True]
    assert info["reward_terms"][term][0] > 0 == info["reward_terms"][term][1]
    assert info["drift_share"][0] > 0 == info["drift_share"][1]
