"""What the air does to the chassis, and the test for a car that has blown up."""

from slipangle.physics.parts.state import CarState, Work, World
from slipangle.physics.simd import (
    NEGLIGIBLE,
    Mask,
    dot,
    formula,
    is_finite,
    maximum,
    minimum,
    norm,
)

DIVERGED_SPEED = 1000.0
"""m/s and rad/s. No sound simulation gets here."""


def has_diverged(car: CarState) -> Mask:
    fastest = maximum(norm(car.velocity), norm(car.omega))
    return ~((fastest < DIVERGED_SPEED) & is_finite(car.ground.height + car.engine_speed + car.drive_force))


@formula
def meet_air(car: CarState, world: World, work: Work) -> None:
    """Start the step's sums with drag, downforce and damping."""
    spec, forward = car.spec, dot(car.velocity, car.ahead)
    # Resistance may stop the car within a step, but never turn it back.
    resistance = minimum(
        spec.drag * norm(car.velocity) + spec.linear_damping * spec.mass, spec.mass / world.dt
    )
    downforce = spec.downforce * forward * forward
    # Like any lift it acts across the flow, and so cannot speed the car up.
    along_flow = dot(car.up, car.velocity) / (dot(car.velocity, car.velocity) + NEGLIGIBLE)
    work.force = -car.velocity * resistance - (car.up - car.velocity * along_flow) * downforce
    work.torque = car.left * (downforce * spec.downforce_arm) - car.momentum * spec.angular_damping
