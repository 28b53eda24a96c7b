"""MuJoCo: a sprung, rear-drive car circling on a plane, through `mujoco.rollout`."""

import mujoco
import numpy as np
from mujoco import rollout
from timing import report, steps_per_cpu_second

STEP = 0.01
"""Five times MuJoCo's default, which is near our own step and in its favour."""
CARS, STEPS = 4, 1000
STEER, TORQUE = 0.1, 250.0


def corner(name: str, x: float, y: float) -> str:
    steering = f'<joint name="steer_{name}" axis="0 0 1" damping="200" armature="1"/>' if x > 0 else ""
    return f"""<body pos="{x} {y} -0.2">
        <joint type="slide" axis="0 0 1" stiffness="35000" damping="3500" springref="-0.085"/>
        {steering}
        <joint name="spin_{name}" axis="0 1 0" damping="2"/>
        <geom type="sphere" size="0.33" mass="20" conaffinity="0"/>
    </body>"""


model = mujoco.MjModel.from_xml_string(f"""<mujoco>
    <option timestep="{STEP}" integrator="implicitfast"/>
    <worldbody>
        <geom type="plane" size="0 0 1"/>
        <body pos="0 0 0.53">
            <freejoint/>
            <geom type="box" size="2 0.7 0.2" mass="1200" conaffinity="0"/>
            {corner("fl", 1.3, 0.8)} {corner("fr", 1.3, -0.8)}
            {corner("rl", -1.3, 0.8)} {corner("rr", -1.3, -0.8)}
        </body>
    </worldbody>
    <actuator>
        <position joint="steer_fl" kp="8000"/> <position joint="steer_fr" kp="8000"/>
        <motor joint="spin_rl"/> <motor joint="spin_rr"/>
    </actuator>
</mujoco>""")
data, kind = mujoco.MjData(model), mujoco.mjtState.mjSTATE_FULLPHYSICS
start = np.empty(mujoco.mj_stateSize(model, kind))
mujoco.mj_getState(model, data, start, kind)
controls = np.tile([STEER, STEER, TORQUE, TORQUE], (CARS, STEPS, 1))
states = np.empty((CARS, STEPS, start.size))


def advance() -> int:
    rollout.rollout(model, data, start, controls, state=states)
    return CARS * STEPS


rate = steps_per_cpu_second(advance)
velocity = states[0, -1, 1 + model.nq :][:3]  # after the clock and the positions
report("mujoco", rate, STEP, speed=float(np.linalg.norm(velocity)))
