"""A short recording, for the tests of its content and of its file."""

from env_support import (
    vector,
    wild_actions,
)

from slipangle.envs import Recorder, load_recording

ROWS = 3


def drive(envs, steps=10, seed=0):
    envs.reset(seed=seed)
    for actions in wild_actions(steps, envs.num_envs):
        envs.step(actions)


def record(path, envs=None, steps=10, **options):
    envs = envs or vector(ROWS)
    with Recorder(envs, path, **options):
        drive(envs, steps)
    return load_recording(path)
