"""EnvPool's C++ port of CarRacing-v3, with its 96 by 96 picture: 16 envs on one worker thread."""

import envpool
import numpy as np
from timing import report, steps_per_cpu_second

ENVS = 16
STEP = 1 / 50

envs = envpool.make_gymnasium("CarRacing-v3", num_envs=ENVS, num_threads=1, seed=0)
envs.reset()
actions = np.tile(np.array([0.1, 0.05, 0.0], np.float32), (ENVS, 1))


def advance() -> int:
    envs.step(actions)
    return ENVS


report("envpool", steps_per_cpu_second(advance), STEP)
envs.close()
