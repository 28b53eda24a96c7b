"""What any kind of ground answers. The car's step knows no more of the ground than this."""

from typing import Any, NamedTuple

from slipangle.physics.dynamics.body import Body, BodySpec
from slipangle.physics.simd import (
    Block,
    Ints,
    Lanes,
    Mask,
    Row,
    Table,
    Vec3,
    dot,
    formula,
    inlined,
    lanes,
    maximum,
    shortcut,
    where,
)
from slipangle.physics.tracks.surfaces import SURFACES

MIN_UPRIGHT = 0.5
"""A ray that grazes the ground would multiply forces without limit, so past 60 degrees it stops doing so."""
FORESEEN = 3
TILTED = 0.8
"""With its up axis further than this cosine from the ground's, a car may rest on the sides of its wheels."""


class Spot(NamedTuple):
    """The ground under a point."""

    gap: Lanes
    """m from the ground up to the point, along the normal."""
    normal: Vec3
    on_road: Mask
    surface: Ints


class Probe(NamedTuple):
    """A point, or a wheel as a ball that is flattened along its axle."""

    radius: Lanes
    reach: Lanes
    """m from its centre beyond which it cannot touch an upright face in this step."""
    axle: Vec3
    flatness: Lanes
    """Radius over half the width, less one."""
    is_ray: Mask
    """A ray sees only the tops that it is over, up to `radius` above its lower end."""


class Met(Block):
    spot: Spot


class Disc(Met):
    radius: Lanes
    flatness: Lanes


class Cast(Disc):
    """A wheel that can slide up its body's z axis from `bottom`, and the `spot` that it meets."""

    bottom: Vec3


class Strut(NamedTuple):
    """What the casts of a body share."""

    travel: Lanes
    is_ray: Mask
    dt: Lanes


class Upright(Block):
    up: Vec3


class Place(Block):
    """Where to put a body. Each kind of ground reads its own coordinates."""

    track: Ints
    distance: Lanes
    offset: Lanes
    """These two are along a route."""
    x: Lanes
    y: Lanes
    """These two are on open ground, from its `Origin`."""


class Footing(NamedTuple):
    """The plane on which a body is put."""

    point: Vec3
    gap: Lanes
    """m by which that lies above the plane."""
    normal: Vec3
    yaw: Lanes
    """rad of the nose from the x axis, before the body is tilted onto the plane."""
    rise: Vec3
    """How the body moves, to get one m further from the plane."""


class Origin(NamedTuple):
    """The point of a track's own coordinates from which the kernel measures."""

    x: Lanes
    y: Lanes
    z: Lanes


class Land(Block):
    """The tables of a kind of ground, which all bodies of a batch share."""

    has_obstacles: int
    """Whether there is anything but smooth ground and walls."""
    has_corners: int
    """Whether a wall may have a corner or an end, which could poke in between the points of a body."""
    origins: Table[Origin]


class Ground(Block):
    """The ground near one body, which keeps it in its field `ground`.

    A kind of ground subclasses this and `Land`. Its methods are static formulas or routines, in which points
    are measured from the body's anchor, and `memo` holds what one call leaves for the next.
    """

    height: Lanes
    """m from the smooth ground up to the centre of mass."""
    rise: Lanes
    """m by which an obstacle raises the ground there; negative in a gap."""
    at_obstacle: Mask
    """The body is within its own scale of an obstacle, in plan."""

    @staticmethod
    def new_memo() -> Any:
        """Working memory, for one control step."""
        raise NotImplementedError

    @staticmethod
    def follow(body: Any, land: Any, shift: Vec3) -> None:
        """Keep up with a body that has moved, and whose anchor has moved by `shift`. Sets `height`."""
        raise NotImplementedError

    @staticmethod
    @formula
    def keep_up(body: Any, land: Any, memo: Any, shift: Vec3) -> None:
        """`follow`, which may be quicker for a body that has one `memo` through many steps."""
        body.ground.follow(body, land, shift)

    @staticmethod
    @formula
    def foresee(body: Any, land: Any, part: int) -> None:
        """Ask the cache for one of `FORESEEN` parts of what the body's next step will read."""

    @staticmethod
    def under(body: Any, land: Any, point: Vec3) -> Spot:
        """The smooth ground under a point near the body."""
        raise NotImplementedError

    @staticmethod
    def near(body: Any, land: Any, memo: Any, dt: Lanes) -> tuple[Mask, Mask]:
        """Whether the body's outline may touch the ground in this step, and whether it may touch a wall."""
        raise NotImplementedError

    @staticmethod
    @inlined
    def few_bodies() -> int:
        """With no more than so many `near`, their points are tried body by body, with a new memo."""
        return 0

    @staticmethod
    def look_at(body: Any, land: Any, memo: Any, point: Vec3, near: Mask) -> None:
        """Make ready for `solid` and `wall` at a point of the bodies that are `near` either."""
        raise NotImplementedError

    @staticmethod
    def solid(body: Any, land: Any, memo: Any, point: Vec3, near: Mask, dt: Lanes) -> Spot:
        """The nearest face of the ground, obstacles included, for the bodies that are `near` it."""
        raise NotImplementedError

    @staticmethod
    def wall(body: Any, land: Any, memo: Any, point: Vec3) -> tuple[Lanes, Vec3]:
        """The gap to the nearest wall, and its normal."""
        raise NotImplementedError

    @staticmethod
    def among_corners(body: Any, land: Any) -> Mask:
        """Whether the body's walls are those of `has_corners`. For them, `wall` needs no `look_at`."""
        raise NotImplementedError

    @staticmethod
    def beside_road(body: Any, land: Any) -> Mask:
        """Whether it is among such walls, on floor so near the road that it counts as road."""
        raise NotImplementedError

    @staticmethod
    def cast(body: Any, land: Any, memo: Any, casts: Row[Cast], count: int, strut: Strut) -> None:
        """`under`, among obstacles, for up to `MAX_WHEELS` wheels."""
        raise NotImplementedError

    @staticmethod
    def notice(body: Any, land: Any) -> None:
        """Set `rise` and `at_obstacle`."""
        raise NotImplementedError

    @staticmethod
    def locate(body: Any, land: Any, spec: BodySpec, place: Place, heading: Lanes) -> Footing:
        """Set the anchor and the ground of a blank body, which is to have this `spec`."""
        raise NotImplementedError

    @staticmethod
    def enter(body: Any, land: Any) -> None:
        """`follow`, for a body that has just been put on its `Footing`."""
        raise NotImplementedError

    @staticmethod
    def is_uneven(body: Any) -> Mask:
        """Whether obstacles may stand above that footing."""
        raise NotImplementedError

    @staticmethod
    def overlap(body: Any, land: Any, memo: Any) -> Lanes:
        """m by which the body must rise for its box to clear them."""
        raise NotImplementedError


@formula
def either(chosen: Mask, one: Spot, other: Spot) -> Spot:
    """`where`, for spots."""
    pairs: Any = zip(one, other, strict=True)
    return Spot(*(where(chosen, *pair) for pair in pairs))


def upright(body: Body | Upright, spot: Spot) -> Lanes:
    """The cosine of the angle between the body's z axis and the normal, kept from getting small."""
    return maximum(dot(spot.normal, body.up), MIN_UPRIGHT)


def surface_properties(surface: Ints) -> tuple[Lanes, Lanes]:
    """A surface's grip and rolling resistance."""
    usual = lanes(SURFACES[0].grip), lanes(SURFACES[0].rolling_resistance)
    return shortcut(surface == 0, lambda: usual, lambda: _by_surface(surface, *usual))


def _by_surface(surface: Ints, grip: Lanes, drag: Lanes) -> tuple[Lanes, Lanes]:
    for code, kind in enumerate(SURFACES[1:], start=1):
        grip, drag = (
            where(surface == code, kind.grip, grip),
            where(surface == code, kind.rolling_resistance, drag),
        )
    return grip, drag
