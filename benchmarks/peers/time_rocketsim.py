"""RocketSim: one car circling on the arena's floor, with its state read every eight ticks."""

import math
import struct
import tempfile
from pathlib import Path

import RocketSim
from timing import report, steps_per_cpu_second

TICKS, STEPS = 8, 100
UNITS_PER_METRE = 100
# The arena's meshes belong to the game. The floor is built in, so one small triangle stands in for them.
TRIANGLE = struct.pack("<5i9f", 1, 3, 0, 1, 2, 70, 90, 30, 71, 90, 30, 70, 91, 30)

with tempfile.TemporaryDirectory() as folder:
    Path(folder, "soccar").mkdir()
    Path(folder, "soccar", "triangle.cmf").write_bytes(TRIANGLE)
    RocketSim.init(folder)
arena = RocketSim.Arena(RocketSim.GameMode.SOCCAR)
car = arena.add_car(RocketSim.Team.BLUE)
car.set_state(RocketSim.CarState(pos=RocketSim.Vec(1500, -2500, 17)))
controls = RocketSim.CarControls(throttle=1.0, steer=0.5)


def advance() -> int:
    for _ in range(STEPS):
        car.set_controls(controls)
        arena.step(TICKS)
        car.get_state()
    return STEPS


rate, velocity = steps_per_cpu_second(advance), car.get_state().vel
report("rocketsim", rate, arena.tick_time, TICKS, math.hypot(velocity.x, velocity.y) / UNITS_PER_METRE)
