"""What would end a lone car's episode only wrecks a car in a race. It is held, and then put back."""

from collections.abc import Mapping

from slipangle.envs.core.now import Now
from slipangle.envs.core.route import RouteEpisode
from slipangle.envs.core.starts import meets_obstacle, new_placement, rest_mid_road
from slipangle.envs.races.contacts import road_speed
from slipangle.physics.ground.patches import PATCH_REACH
from slipangle.physics.parts.state import CarState, World
from slipangle.physics.placing import Placement
from slipangle.physics.races.grid import gap_along, goes_first, race_of
from slipangle.physics.simd import (
    Ints,
    Lanes,
    Mask,
    any_car,
    call,
    formula,
    ints,
    lanes,
    maximum,
    pick,
    routine,
    where,
    with_sign,
)

LEAST_GHOST_TIME = 2.0
"""s for which a car that has returned passes through others, however clear it is."""
CLEAR_SIZES, CLEAR_TIME = 1.3, 2.0
"""It is clear of a car that is so many of their lengths or widths away, and will be for so many s."""
CLEAR_POINTS, MOST_SKIPS = 4, 256


class Wrecks(RouteEpisode):
    wrecks: Ints
    is_wrecked: Mask
    is_due: Mask
    """It returns before the next step."""
    is_out: Mask
    just_wrecked: Mask
    wreck_reason: Ints
    """The position of the last among those that `note_wrecks` is given."""
    since: Lanes
    """s since it was wrecked, or since it returned."""
    safe_progress: Lanes
    """Where it was last on the road."""

    def note_wrecks(self, now: Now, reasons: Mapping[str, Mask], races: Mask) -> None:
        car, wrecked, may_wreck = now.car, Mask.of(False), races & ~self.is_wrecked
        for number, name in reversed([*enumerate(reasons)]):
            if name not in now.settings.disabled_ends:
                self.wreck_reason = where(may_wreck & reasons[name], number, self.wreck_reason)
                wrecked |= may_wreck & reasons[name]
        self.just_wrecked, self.is_wrecked = wrecked, self.is_wrecked | wrecked
        self.wrecks, self.since = self.wrecks + ints(wrecked), where(wrecked, 0.0, self.since + now.dt)
        if now.settings.max_wrecks:
            self.is_out = self.wrecks >= now.settings.max_wrecks
        self.is_due = self.is_wrecked & ~self.is_out & (self.since + 0.5 * now.dt > now.settings.wreck_time)
        is_safe = ~self.is_wrecked & car.on_wheels & ~car.left_road & ~car.ground.at_obstacle
        self.safe_progress = where(is_safe, self.progress, self.safe_progress)

    def stays_a_ghost(self, now: Now, is_done: Mask) -> Mask:
        """Of two that have returned to one place, only the one behind waits, or else both might for ever."""
        is_ghost = race_of(now.car, now.world).passes_through
        is_near = self.since < LEAST_GHOST_TIME
        for others in now.rivals:
            is_ahead = goes_first(now.world, others, gap_along(now.car, others), lanes(0.0))
            counts = ~pick(is_done, others) & (is_ahead | ~pick(is_ghost, others))
            is_near |= counts & _is_in_the_way(now.car, others)
        return is_done | (is_ghost & is_near)


def _is_in_the_way(car: CarState, others: Ints) -> Mask:
    gap, half, speed = gap_along(car, others), car.spec.outline.half, road_speed(car).along
    closing = maximum(with_sign(speed - pick(speed, others), gap), 0.0)
    is_close = abs(gap) < CLEAR_SIZES * (half.x + pick(half.x, others)) + CLEAR_TIME * closing
    aside = abs(pick(car.ground.offset, others) - car.ground.offset)
    return is_close & (aside < CLEAR_SIZES * (half.y + pick(half.y, others)))


@formula
def _aim_at_road(car: CarState, world: World, episode: Wrecks, start: Placement) -> None:
    here, course = car.ground, car.ground.course
    distance = lanes(here.sample - course.first) * course.spacing + here.along
    start.chosen, start.track = episode.is_due, course.index
    start.distance = distance + (episode.safe_progress - episode.progress)
    rest_mid_road(world, course, start)


@formula
def _carry_on(car: CarState, world: World, episode: Wrecks, steps: Ints) -> None:
    """Placing a car starts its clock and its distance afresh."""
    here, chosen = car.ground, episode.is_due
    passed = ints((episode.safe_progress + episode.start_along - here.along) / here.course.spacing + 0.5)
    car.steps, here.passed = steps, where(chosen, passed, here.passed)
    race_of(car, world).passes_through |= chosen
    episode.milestone = where(chosen, episode.safe_progress, episode.milestone)
    episode.milestone_step = where(chosen, steps, episode.milestone_step)
    episode.since = where(chosen, 0.0, episode.since)
    episode.is_wrecked, episode.is_due = episode.is_wrecked & ~chosen, Mask.of(False)


@routine
def return_to_road(car: CarState, world: World, episode: Wrecks) -> None:
    """The cars that are due, at rest in the middle of the road. With no run-up, they go past an obstacle."""
    start, steps = new_placement(), car.steps
    _aim_at_road(car, world, episode, start)
    for _ in range(MOST_SKIPS if world.land.has_obstacles else 0):
        blocked = episode.is_due & meets_obstacle(world, car.ground.course, start, CLEAR_POINTS)
        if not any_car(blocked):
            break
        episode.safe_progress += lanes(blocked) * PATCH_REACH
        _aim_at_road(car, world, episode, start)
    call(world.place, car, world, start)
    _carry_on(car, world, episode, steps)
