"""EnvPool's C++ port of highway-env's racetrack: 16 envs on one worker thread."""

import envpool
import numpy as np
from timing import report, steps_per_cpu_second

ENVS = 16
STEP, SUBSTEPS = 1 / 15, 3

envs = envpool.make_gymnasium("racetrack-v0", num_envs=ENVS, num_threads=1, seed=0)
envs.reset()
actions = np.zeros((ENVS, 1), np.float32)


def advance() -> int:
    envs.step(actions)
    return ENVS


report("envpool", steps_per_cpu_second(advance), STEP, SUBSTEPS)
envs.close()
