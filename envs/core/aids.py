"""Help with the controls, without which a policy that acts at random would neither move nor jump."""

from slipangle.physics.parts.chassis import pace_of
from slipangle.physics.parts.flight import ROLL_MODE, has_jump
from slipangle.physics.parts.state import CarState
from slipangle.physics.simd import Block, Lanes, Mask, formula, maximum, norm, where

AIDS = ("pedal_aid", "jump_aid")
PULL_AWAY_TIME = 0.45
"""s after the throttle was last pressed."""


class Aided(Block):
    """What the aids remember of an episode."""

    pulling_away: Lanes
    """s for which the brake still stays off."""
    jump_held: Mask


@formula
def aid_pedals(car: CarState, aided: Aided, dt: Lanes) -> None:
    """No reverse, and no brake while a crawling car pulls away: brakes are stronger than engines."""
    controls = car.controls
    aided.pulling_away = where(controls.throttle > 0.0, PULL_AWAY_TIME, maximum(aided.pulling_away - dt, 0.0))
    crawling = (norm(car.velocity) < pace_of(car)) & ~car.airborne
    controls.throttle = maximum(controls.throttle, 0.0)
    controls.brake = where(crawling & (aided.pulling_away > 0.0), 0.0, controls.brake)


@formula
def aid_jump(car: CarState, aided: Aided) -> None:
    """The jump charges by itself, so a tap fires it once it is full. Noise would seldom hold it that long."""
    controls, held = car.controls, car.controls.jump > 0.0
    # Were a part charge to go too, a learner would tap without end to keep the jump empty.
    released = aided.jump_held & ~held & (car.jump_charge >= 1.0) & ~car.airborne
    controls.jump = where(has_jump(car) & ~released, maximum(controls.jump, ROLL_MODE), controls.jump)
    car.jump_spin, aided.jump_held = where(released | held, car.jump_spin, 0.0), held
