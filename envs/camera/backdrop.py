"""What lies behind all faces, and the dashboard that lies in front of them."""

from typing import Any

from slipangle.envs.camera.filling import Palette, Sheet, strip_at
from slipangle.envs.camera.projecting import Lens, greater, lesser
from slipangle.envs.camera.shots import Dials
from slipangle.envs.camera.words import Colour, six_bits
from slipangle.envs.render.raster import palette as colours
from slipangle.envs.render.world.stage import ELEVATIONS
from slipangle.physics.simd import (
    WIDTH,
    Ints,
    Lanes,
    Vec3,
    any_car,
    cross,
    dot,
    formula,
    inlined,
    lanes,
    pick,
    routine,
    spread,
)
from slipangle.physics.simd.addresses import truncated

SHADES_PER_RISE = (WIDTH - 2) / ELEVATIONS[-1]
BARS = (colours.WHITE, colours.THROTTLE, colours.BRAKE)
"""The colours of the three `Dials`."""


@formula
def _slopes(lens: Lens) -> Vec3:
    """Of the sky's shade over the picture: by x, by y, and its value at the first pixel."""
    _, x, y, z = lens.view
    rises: Vec3 = Vec3(cross(y, z).z, cross(z, x).z, cross(x, y).z) * (SHADES_PER_RISE / dot(cross(x, y), z))
    return rises + Vec3(0.0, 0.0, 1.0)


@formula
def _shade(sky: Ints, shade: Lanes) -> Ints:
    return pick(sky, truncated(lesser(greater(shade, lanes(0.0)), lanes(WIDTH - 1.0))))


@formula
def _highest(slopes: Vec3, lens: Lens) -> Lanes:
    """In the first row."""
    return slopes.z + greater(slopes.x * lens.last_x, lanes(0.0))


@routine
def paint_backdrop(sheet: Sheet, palette: Palette, lens: Lens, sky: Ints, rows: int) -> None:
    """`sky` holds what shows below the horizon, and then the shades above it."""
    slopes, below = _slopes(lens), spread(sky, 0)
    highest, along = _highest(slopes, lens), slopes.x * palette.columns + slopes.z
    for row in range(rows):
        address, rise = sheet.address + row * sheet.pitch, slopes.y * lanes(row)
        if any_car(highest + rise >= 1.0):
            for column in range(0, sheet.pitch // 4, WIDTH):
                strip_at(address + 4 * column).words = _shade(sky, along + rise + slopes.x * lanes(column))
        else:
            for offset in range(0, sheet.pitch, 4 * WIDTH):
                strip_at(address + offset).words = below


@formula
def _bars(dials: Dials, x: Lanes, width: int) -> tuple[Ints, ...]:
    """A bar's last pixel is as bright as it is full, so that small changes show."""
    full = lanes(width)
    ends = [
        (lanes(0.0), dials.speed * full),
        *((0.5 * full, (0.5 + 0.5 * each) * full) for each in dials[1:]),
    ]
    shares = (lesser(greater(*each), x + 1.0) - greater(lesser(*each), x) for each in ends)
    return tuple(
        six_bits(Colour(*(greater(share, lanes(0.0)) * channel for channel in colour)))
        for share, colour in zip(shares, BARS, strict=True)
    )


@inlined
def paint_dashboard(sheet: Sheet, palette: Palette, film: Any, dials: Dials) -> None:
    thickness = (film.height - film.rows) // len(BARS)
    for column in range(0, film.width, WIDTH):
        address = sheet.address + film.rows * sheet.pitch + 4 * column
        for bar in _bars(dials, palette.columns + lanes(column), film.width):
            for _ in range(thickness):
                strip_at(address).words, address = bar, address + sheet.pitch
