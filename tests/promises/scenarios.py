"""The drives whose bits are pinned. They use the public interface alone, so any release can run them."""

import hashlib
from pathlib import Path

import gymnasium as gym
import numpy as np

from slipangle.agents import load_policy
from slipangle.physics import Simulation

DATA = Path(__file__).parents[1] / "data/release-0.1.0"
IDS = {"racing": "slipangle/Racing-v0", "drift": "slipangle/Drift-v0", "stunt": "slipangle/StuntJump-v0"}
SAVED = {
    "racing": ("circuit-0", "figure-of-eight"),
    "drift": ("drift-0", "drift-course"),
    "stunt": ("stunt-0", "stunt-park"),
}
GENERATED = [
    f"{kind}-{split}-{seed}-{index}"
    for kind in ("circuit", "drift", "stunt")
    for split, seed, count in (("train", 0, 12), ("validation", 7, 3), ("test", 0, 6))
    for index in range(count)
]
CARS, STEPS, SIGNAL_STRIDE = 19, 240, 20
"""More cars than a block holds, so that the second block has spare lanes."""

_EVERY_SENSOR = ("wheels", "air", "terrain", "range_finders", "last_action", "drivetrain", "road", "position")
_EVERY_ACTION = ("throttle", "brake", "steer", "jump", "handbrake", "roll", "shift")
SETTINGS = {
    "defaults": {},
    "buggy": {"car": "buggy", "start": "rolling", "sensors": (*_EVERY_SENSOR, "motion")},
    "drifter": {"car": "drifter", "start": "line", "actions": _EVERY_ACTION, "autoreset_mode": "SameStep"},
    "f1tenth": {"car": "f1tenth", "start": "rolling", "control_hz": 40, "actions": ("pedal", "steer")},
    "formula": {"car": "formula", "start": "rolling", "action_delay": 2, "crash_speed": 15.0},
    "hatchback": {"car": "hatchback", "action_delay": (0, 4), "observation_noise": 0.05, "stall_time": 2.0},
    "motorcycle": {"car": "motorcycle", "start": "rolling", "sensors": ("motion", "wheels")},
    "rally": {
        "car": "rally",
        "start": "rolling",
        "randomize": {"chassis.mass": (1100, 1500), "surface.grip": (0.6, 1.1)},
        "num_variants": 16,
        "autoreset_mode": "SameStep",
    },
    "roadster": {
        "car": "roadster",
        "start": "rolling",
        "sensors": ("range_finders", "motion"),
        "range_finders": {"count": 24, "field_of_view": 360, "reach": 60, "target": "wall"},
        "observation_noise": {"range_finders": 0.01},
    },
    "sports": {"car": "sports", "start": "rolling", "physics_hz": 240, "max_episode_steps": 50},
    "truck": {"car": "truck", "start": "rolling", "sensors": ("wheels", "terrain"), "difficulty": 0.5},
    "mixed": {"car": ["roadster", "buggy", "rally"], "start": "rolling", "rewards": {"edge": -3, "wall": -7}},
    "pretrained": {},
}
PRETRAINED_STEPS = 1800
"""Enough for laps, finishes and landed flights."""
SNAPSHOT_SETTINGS = {
    "start": "rolling",
    "action_delay": (0, 2),
    "randomize": {"chassis.mass": (900, 1200)},
    "num_variants": 4,
    "observation_noise": 0.01,
}


class Digests:
    """One running digest per name. Doubles count as floats, since NumPy's last bits vary by CPU."""

    def __init__(self):
        self._running = {}

    def add(self, name, values):
        values = np.asarray(values)
        if values.dtype.kind == "f":
            values = values.astype("<f4")
        data = repr(values.tolist()).encode() if values.dtype == object else values.tobytes()
        self._running.setdefault(name, hashlib.sha256()).update(data)

    def result(self):
        return {name: each.hexdigest()[:12] for name, each in self._running.items()}


def tracks(task):
    return [DATA / f"{name}.npz" for name in SAVED[task]]


def wild(steps, cars, names):
    """Each action is held for ten steps. NumPy promises the stream of a `RandomState`."""
    held = np.random.RandomState(0).uniform(-1, 1, (steps // 10, cars, len(names)))
    held += [{"throttle": 0.6, "pedal": 0.5, "brake": -0.7, "handbrake": -0.8}.get(name, 0) for name in names]
    held[..., names.index("steer")] *= np.linspace(0.05, 1, cars)
    return held.clip(-1, 1).repeat(10, axis=0).astype(np.float32)


def drive(envs, observations, policy, steps, names):
    """`names` are the released keys of `info`, reward terms and signals."""
    digests, actions = Digests(), wild(steps, envs.num_envs, envs.action_names)
    digests.add("observations", observations)
    for step in range(steps):
        observations, rewards, *flags, info = envs.step(policy(observations) if policy else actions[step])
        digests.add("observations", observations)
        digests.add("rewards", [rewards, *(info["reward_terms"][name] for name in names["terms"])])
        digests.add("ends", flags)
        digests.add("ends", info["end_reason"])
        digests.add("info", [info[name] for name in names["info"]])
        for row in np.flatnonzero(info.get("_final_obs", ())):
            digests.add("observations", info["final_obs"][row])
            digests.add("ends", np.array([info["final_info"]["end_reason"][row]], object))
        if step % SIGNAL_STRIDE == 0:
            _add_signals(digests, envs.telemetry(*names["signals"], final=True))
    return digests.result()


def _add_signals(digests, signals):
    for name, values in signals.items():
        digests.add("height" if name == "height" else "telemetry", values)


def run(task, case, names):
    envs = gym.make_vec(IDS[task], CARS, track=tracks(task), **SETTINGS[case]).unwrapped
    policy = load_policy("pretrained", envs) if case == "pretrained" else None
    return drive(envs, envs.reset(seed=1)[0], policy, PRETRAINED_STEPS if policy else STEPS, names)


def simulate(car, signals):
    """Cars that are thrown about the stunt park, and so meet its ramps, gaps and walls with every part."""
    sim, random = Simulation(car, DATA / "stunt-park.npz", CARS), np.random.RandomState(0)
    sim.place(
        distance=np.linspace(0, sim.tracks[0].length, CARS),
        speed=np.linspace(0, 30, CARS),
        height=random.uniform(0, 1, CARS),
        heading=random.uniform(-1, 1, CARS) ** 3,
        roll=random.uniform(-1, 1, CARS) ** 5 * 3,
    )
    digests = Digests()
    for throttle, brake, steer, jump in wild(200, CARS, _EVERY_ACTION[:4])[::10].swapaxes(1, 2):
        sim.step(throttle, brake, steer, jump=jump, steps=10)
        _add_signals(digests, sim.telemetry(*signals))
    return digests.result()


def snapshot_env(task):
    envs = gym.make_vec(IDS[task], 4, track=tracks(task), **SNAPSHOT_SETTINGS).unwrapped
    envs.reset(seed=2)
    return envs


def outline(track):
    """Enough numbers to tell any change of a generator, which last bits are not."""
    fields = ("x", "y", "z", "bank", "width_left", "runoff_right", "kerb_left", "runoff_surface_left")
    patches = [(each.start, each.length, each.end_height, each.depth) for each in track.patches]
    sums = [np.sum(patches), *(np.abs(getattr(track, name)).mean() for name in fields)]
    return [track.length, *np.round(sums, 4).tolist()]
