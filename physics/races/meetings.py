"""Resolves the contacts among the bodies of a race, together with each one's own on the ground and the walls.

In a `Meeting`, each body has one partner at most. Both of their lanes work out the same impulses from the
same copies of the two, and each keeps its own share. So momentum is kept, and no lane writes to another.
"""

from typing import Annotated

from slipangle.physics.dynamics.body import Body
from slipangle.physics.dynamics.boxes import POINTS, meet_boxes
from slipangle.physics.dynamics.contact import (
    Contact,
    aim_to_rebound,
    aim_to_touch,
    may_touch,
    skin,
    sweep,
    weigh,
)
from slipangle.physics.races.grid import Gridded, Race, seat_bit
from slipangle.physics.races.lookout import outline_of, way_between
from slipangle.physics.simd import (
    Block,
    Ints,
    Lanes,
    Mask,
    Row,
    Vec3,
    any_car,
    everyone,
    formula,
    ints,
    lanes,
    maximum,
    pick,
    routine,
    scratch,
    where,
)

ROUNDS, SEARCHES = 4, 3
"""Meetings that one search adds, and searches in a step. A later one follows up the impulses."""
SWEEPS = 12
MOST_OVERLAP = 0.005
"""Share of a body's scale. A deeper overlap is undone no faster."""


class Meeting(Block):
    paired: Mask
    is_first: Mask
    seat: Ints
    """The partner's."""
    first_lanes: Ints
    second_lanes: Ints
    first: Body
    second: Body
    contacts: Annotated[Row[Contact], POINTS]


class Meetings(Block):
    listed: Ints
    """A bit for the seat of each partner so far."""
    rounds: Annotated[Row[Meeting], ROUNDS * SEARCHES]


new_meetings = scratch(Meetings)


@formula
def _opposite(world: Gridded, total: int) -> Ints:
    """The seat that adds up to `total` with each, round the grid. Any two seats have just one such total."""
    seat = ints(total) - world.grid.seat
    return where(seat < 0, seat + world.grid.size, seat)


@formula
def _has(bits: Ints, seat: Ints) -> Mask:
    return (bits & seat_bit(seat)) != 0


@formula
def _seat_pair(world: Gridded, meeting: Meeting, wanted: Ints, seat: Ints) -> None:
    free = ~meeting.paired & ~pick(meeting.paired, world.grid.first + seat)
    taken = free & _has(wanted, seat)
    meeting.paired, meeting.seat = meeting.paired | taken, where(taken, seat, meeting.seat)


@routine
def _pair_up(world: Gridded, meeting: Meeting, wanted: Ints) -> Ints:
    """Returns the partners that must wait for another meeting."""
    meeting.paired, meeting.seat = ~everyone(), world.grid.seat
    for total in range(world.grid.size):
        _seat_pair(world, meeting, wanted, _opposite(world, total))
    return wanted & -(seat_bit(meeting.seat) + 1)


def _copy_fields(target: Block, source: Block, others: Ints, *names: str) -> None:
    for name in names:
        setattr(target, name, pick(getattr(source, name), others))


def _both(meeting: Meeting) -> tuple[tuple[Body, Ints], ...]:
    return (meeting.first, meeting.first_lanes), (meeting.second, meeting.second_lanes)


@formula
def _copy_motion(body: Body, meeting: Meeting) -> None:
    for copied, others in _both(meeting):
        _copy_fields(copied, body, others, "velocity", "omega")
        copied.momentum = body.momentum


@formula
def _copy_pose(body: Body, meeting: Meeting) -> None:
    for copied, others in _both(meeting):
        _copy_fields(copied, body, others, "ahead", "left", "up")


@formula
def _introduce(body: Body, world: Gridded, meeting: Meeting) -> None:
    own, other = world.grid.first + world.grid.seat, world.grid.first + meeting.seat
    meeting.is_first = is_first = own < other
    meeting.first_lanes, meeting.second_lanes = where(is_first, own, other), where(is_first, other, own)
    for copied, others in _both(meeting):
        _copy_fields(copied.spec, body.spec, others, "mass", "inertia", "scale", "friction", "restitution")
        _copy_fields(copied.spec.outline, body.spec.outline, others, "centre", "half")
    _copy_pose(body, meeting)
    _copy_motion(body, meeting)


@formula
def _find_contacts(body: Body, meeting: Meeting, bounce: Lanes, dt: Lanes) -> None:
    """Both bodies feel an impulse at one point in space, which keeps their angular momentum."""
    bodies = first, second = meeting.first, meeting.second
    apart, closes = way_between(body, meeting.first_lanes, meeting.second_lanes), Mask.of(False)
    boxes = outline_of(first, Vec3(0.0, 0.0, 0.0)), outline_of(second, apart)
    normal, points, gaps, found = meet_boxes(*boxes, second.velocity - first.velocity, dt, skin(bodies))
    for index in range(POINTS):
        contact = meeting.contacts[index]
        contact.levers[0].arm, contact.levers[1].arm = points[index], points[index] - apart
        contact.normal, contact.gap = normal, maximum(gaps[index], -MOST_OVERLAP * first.spec.scale)
        contact.friction = 0.5 * (first.spec.friction + second.spec.friction)
        contact.restitution = 0.5 * (first.spec.restitution + second.spec.restitution) * bounce
        may_touch(bodies, contact, found[index], dt)
        aim_to_touch(contact, dt)
        closes |= contact.active
    meeting.paired &= closes
    # An impulse at one point turns the bodies, and so may close the others.
    for index in range(POINTS):
        meeting.contacts[index].active = meeting.paired & found[index]


@routine
def _weigh(meeting: Meeting) -> None:
    weigh((meeting.first, meeting.second), meeting.contacts, POINTS)


@routine
def add_meetings(
    body: Body, world: Gridded, near: Ints, meetings: Meetings, count: int, how: tuple[Lanes, Lanes]
) -> int:
    """List the `near` rivals that do touch, and return the count. `how` is a share of restitution, and dt."""
    wanted = near & -(meetings.listed + 1)
    for _ in range(ROUNDS):
        if not any_car(wanted != 0):
            break
        meeting = meetings.rounds[count]
        wanted = _pair_up(world, meeting, wanted)
        _introduce(body, world, meeting)
        _find_contacts(body, meeting, *how)
        if any_car(meeting.paired):
            meetings.listed |= ints(meeting.paired) << meeting.seat
            _weigh(meeting)
            count += 1
    return count


@formula
def _keep_share(body: Body, meeting: Meeting, chosen: Mask) -> None:
    for name in ("velocity", "omega", "momentum"):
        own = where(meeting.is_first, getattr(meeting.first, name), getattr(meeting.second, name))
        setattr(body, name, where(chosen, own, getattr(body, name)))


@formula
def _in_play(meeting: Meeting, unsettled: Mask) -> Mask:
    return meeting.paired & (pick(unsettled, meeting.first_lanes) | pick(unsettled, meeting.second_lanes))


@routine
def solve_together(
    body: Body, meetings: Meetings, count: int, own: tuple[Row[Contact], int], unsettled: Mask
) -> None:
    """From the `unsettled` bodies, a change spreads to all that touch them."""
    for _ in range(SWEEPS):
        moved = ~everyone()
        for number in range(count):
            meeting = meetings.rounds[number]
            chosen = _in_play(meeting, unsettled | moved)
            if any_car(chosen):
                _copy_motion(body, meeting)
                moved |= sweep((meeting.first, meeting.second), meeting.contacts, POINTS, chosen)
                _keep_share(body, meeting, chosen)
        unsettled = moved | sweep((body,), own[0], own[1], unsettled | moved)
        if not any_car(unsettled):
            break


@formula
def _follow_bodies(body: Body, meeting: Meeting, dt: Lanes) -> None:
    apart = way_between(body, meeting.first_lanes, meeting.second_lanes)
    for index in range(POINTS):
        contact = meeting.contacts[index]
        aim_to_rebound((meeting.first, meeting.second), contact, dt)
        point = (contact.levers[0].arm + contact.levers[1].arm + apart) * 0.5
        contact.levers[0].arm, contact.levers[1].arm = point, point - apart
    _copy_pose(body, meeting)


@routine
def note_motion(body: Body, meetings: Meetings, count: int) -> None:
    """Just before the bodies move."""
    for number in range(count):
        _copy_motion(body, meetings.rounds[number])


@routine
def aim_at_rebounds(body: Body, meetings: Meetings, count: int, dt: Lanes) -> None:
    """Once they have moved."""
    for number in range(count):
        _follow_bodies(body, meetings.rounds[number], dt)
        _weigh(meetings.rounds[number])


@formula
def report(race: Race, meeting: Meeting) -> Mask:
    """Returns the bodies that touched."""
    touched = Mask.of(False)
    for index in range(POINTS):
        contact = meeting.contacts[index]
        struck = contact.active & ((contact.impulse > 0.0) | (contact.gap < 0.0))
        race.impact_speed = maximum(race.impact_speed, where(struck, contact.approach, lanes(0.0)))
        touched |= struck
    race.touched |= ints(touched) << meeting.seat
    return touched
