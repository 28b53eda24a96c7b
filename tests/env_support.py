"""Envs, tracks and drivers that the env tests share. Child processes import it with the core alone."""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np

from slipangle.envs.core.settings import SENSORS
from slipangle.envs.registry import find_task
from slipangle.physics import make_track

TESTS = Path(__file__).parent
ROOT = TESTS.parent
ENV_IDS = [name for name, spec in gym.registry.items() if spec.namespace == "slipangle"]
RACING, GRAND_PRIX = "slipangle/Racing-v0", "slipangle/GrandPrix-v0"
PIXELS, OFF_ROAD = "slipangle/PixelRacing-v0", "slipangle/OffRoad-v0"
PARKING = "slipangle/Parking-v0"
OPEN_IDS = [each for each in ENV_IDS if not find_task(each).settings.ground.has_route]
"""Those on terrains."""
ROAD_IDS = [each for each in ENV_IDS if each not in OPEN_IDS]
MODES = ["NextStep", "SameStep", "Disabled"]
PERIOD, WHEELBASE, G = 0.05, 2.31, 9.81
SHORT = {"num_tracks": 4, "start": "rolling", "stall_time": 1.0}
"""Under wild actions these episodes end within a few seconds, and at different steps."""
ROW_IDS = [each for each in ENV_IDS if each != PIXELS]
"""Those whose observation is one row of floats."""


def small(env_id):
    """In a race so made, a row's episode ends as that of a car alone does. All take the same actions."""
    own = {
        OFF_ROAD: {"control_hz": 20},
        PARKING: {"control_hz": 20, "actions": ("throttle", "brake", "steer", "jump"), "goals": False},
        GRAND_PRIX: {"grid": 3, "max_wrecks": 1},
        PIXELS: {"actions": ("throttle", "brake", "steer", "jump"), "disabled_ends": (), "off_track": "end"},
    }
    return {"num_tracks": 4} | own.get(env_id, {})


def in_a_row(env_id):
    """For a test that needs each observation to be one row of floats."""
    return (
        {"camera": None, "sensors": ("motion", "position", "road", "drivetrain")} if env_id == PIXELS else {}
    )


def sensors_for(env_id, *names):
    """Those of them that can read the ground of this task."""
    return [name for name in names if find_task(env_id).settings.ground.member in SENSORS[name].grounds]


def single(env_id=RACING, **settings):
    return gym.make(env_id, **small(env_id) | settings)


def vector(num_envs, env_id=RACING, **settings):
    return gym.make_vec(env_id, num_envs, **small(env_id) | settings)


def ring(radius=40.0, turn=1, **options):
    """A flat circle about the origin whose start faces +x. It bends left for a `turn` of 1, right for -1."""
    angle = np.linspace(0, 2 * np.pi, 96, endpoint=False)
    return make_track(radius * np.column_stack([np.sin(angle), -turn * np.cos(angle)]), **options)


def straight(length=1000.0, grade=0.0, **options):
    x = np.linspace(0, length, 5)
    return make_track(np.column_stack([x, 0 * x, grade * x]), closed=False, **options)


def wild_actions(steps, num_envs, seed=0, channels=4):
    """Actions by step and row, each held for half a second, with more throttle than brake."""
    held = np.random.default_rng(seed).uniform(-1, 1, (num_envs, steps // 10 + 1, channels))
    held[..., :2] += 0.5, -0.6
    return held.clip(-1, 1).repeat(10, axis=1)[:, :steps].swapaxes(0, 1).astype(np.float32)


def hold(envs, throttle=0.0, brake=0.0, steer=0.0):
    """Default-channel actions for a vector env, from numbers or from one value per row."""
    return np.column_stack(np.broadcast_arrays(throttle, brake, steer, np.zeros(envs.num_envs)))


def follow(envs, speed, offset=0.0):
    """Actions that keep a modest speed, negative for reverse, along a line beside the reference line."""
    now = envs.unwrapped.telemetry("vx", "offset", "heading_error")
    wanted_heading = np.clip(0.15 * (offset - now["offset"]), -0.4, 0.4)
    steer = 2.0 * (wanted_heading - np.sign(speed) * now["heading_error"])
    push = 0.4 * (np.abs(speed) - np.sign(speed) * now["vx"])
    backwards = now["vx"] * np.sign(speed) < -0.3
    brake = np.where(backwards, 0.6, np.clip(-push, 0, 0.5))
    return hold(envs, np.sign(speed) * np.clip(push, 0, 0.6) * ~backwards, brake, steer)


def corrupt(env, row=0):
    """Make one car's state NaN, as a blow-up would."""
    env.unwrapped.batch.fleet.cars.write("velocity", np.nan, np.array([row]))


def turn_over(env, row=0):
    """Hold one car upside down, clear of the road and facing +x."""
    cars, rows = env.unwrapped.batch.fleet.cars, np.array([row])
    pose = {"turn_w": 0, "turn": (1, 0, 0), "ahead": (1, 0, 0), "left": (0, -1, 0), "up": (0, 0, -1)}
    for path, value in (pose | {"position": cars.read("position")[row] + (0, 0, 0.6)}).items():
        cars.write(path, value, rows)


def read_film(folder):
    """The frames and the frame rate of the one MP4 file in a folder."""
    from moviepy.video.io.VideoFileClip import VideoFileClip

    (path,) = folder.glob("*.mp4")
    with VideoFileClip(str(path), audio=False) as clip:
        pipes = clip.reader.proc.stdout, clip.reader.proc.stderr
        frames = np.array(list(clip.iter_frames()))
    for pipe in pipes:  # some versions of moviepy leave them open
        pipe.close()
    return frames, clip.fps


def arrays_in(value):
    if isinstance(value, np.ndarray):
        yield value
    if isinstance(value, dict | tuple | list) or getattr(value, "dtype", None) == np.dtype(object):
        for item in value.values() if isinstance(value, dict) else value:
            yield from arrays_in(item)


def assert_same(actual, expected, where="result"):
    """Equal in structure, type, dtype and every value."""
    if isinstance(expected, np.ndarray) and isinstance(actual, np.ndarray):
        actual, expected = np.asarray(actual), np.asarray(expected)
    assert type(actual) is type(expected), where
    if isinstance(expected, dict):
        assert actual.keys() == expected.keys(), where
        for key in expected:
            assert_same(actual[key], expected[key], f"{where}[{key!r}]")
    elif isinstance(expected, tuple | list) or getattr(expected, "dtype", None) == np.dtype(object):
        for index, pair in enumerate(zip(actual, expected, strict=True)):
            assert_same(*pair, f"{where}[{index}]")
    elif isinstance(expected, np.ndarray):
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), where
        assert np.array_equal(actual, expected), f"{where}: {actual} != {expected}"
    else:
        assert actual == expected, where


def rough_batch(num_envs, env_id=RACING, **settings):
    """Cars that hit walls, touch the ground and reset, each at its own time."""
    rough = {"start": "rolling", "crash_speed": 12.0, "stall_time": 2.0, "control_hz": 20}
    if env_id in (RACING, GRAND_PRIX, PIXELS):
        rough["off_track"] = "penalty"
    if env_id in (PIXELS, PARKING):
        rough["disabled_ends"] = ("out_of_field" if env_id == PIXELS else "contact",)
    sensors = (*vector(1, env_id, **in_a_row(env_id)).settings.sensors, "wheels")
    return vector(
        num_envs, env_id, **in_a_row(env_id) | rough | {"sensors": tuple(dict.fromkeys(sensors))} | settings
    )


def fingerprint(envs=None, steps=200):
    """A digest of every bit that a seeded run under wild actions returns."""
    envs = rough_batch(64) if envs is None else envs
    digest = hashlib.sha256(envs.reset(seed=5)[0].tobytes())
    for actions in wild_actions(steps, envs.num_envs):
        for values in envs.step(actions)[:4]:
            digest.update(values.tobytes())
    return digest.hexdigest()


def threaded_fingerprint():
    return fingerprint(rough_batch(512, threads=2), steps=20)


def child_environment(*paths, **variables):
    """For a process that can import this module, with `paths` searched first. None unsets a variable."""
    merged = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, [*paths, TESTS]))} | variables
    return {name: str(value) for name, value in merged.items() if value is not None}


PLAIN_CPU = {
    "NPY_DISABLE_CPU_FEATURES": " ".join(np.show_config("dicts")["SIMD Extensions"].get("found", ())),
    "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX2,-FMA,-AVX512F",
    "NUMBA_CPU_NAME": "generic",
}


def run_python(code, *paths, **variables):
    """Run code in a new process, which must succeed."""
    command, environment = [sys.executable, "-P", "-c", code], child_environment(*paths, **variables)
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=900, check=False)
    assert done.returncode == 0, done.stderr
    return done
