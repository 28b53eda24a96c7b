"""One picture for each row of shots. The lanes hold faces or pixels here, so rows cannot touch each other."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from slipangle.envs.camera.atlas import Meshes
from slipangle.envs.camera.backdrop import paint_backdrop, paint_dashboard
from slipangle.envs.camera.developing import add_sample, develop
from slipangle.envs.camera.filling import Palette, Sheet, paint_mesh, strip_at
from slipangle.envs.camera.looks import Haze, draw_look, varied
from slipangle.envs.camera.projecting import Lens, aim, aim_within, into
from slipangle.envs.camera.props import PropMeshes, are_in_view, figures_of, poses_at, radii_at
from slipangle.envs.camera.shots import FIGURE_WIDTH, HIDDEN, POSE_WIDTH, SHOT_WIDTH, Figure, Shot
from slipangle.envs.camera.words import COLOUR_BITS, DEPTH, DEPTH_BITS, LABELS, colour_in, six_bits
from slipangle.envs.render.raster.painting import SAMPLE_X, SAMPLE_Y
from slipangle.physics.simd import (
    SLOT_BYTES,
    WIDTH,
    Ints,
    Lanes,
    Mask,
    Matrix,
    Vec3,
    any_car,
    formula,
    inlined,
    ints,
    kernel,
    lane_bits,
    lanes,
    routine,
    scratch,
    spread,
    trailing_zeros,
)
from slipangle.physics.simd.addresses import shared_at

FILM = np.dtype(
    [(name, np.int64) for name in ("width", "height", "pitch", "rows", "mode", "first_figure", "variants")]
    + [(name, np.float32) for name in ("colours", "light", "clear")]
    + [("numbers", np.int32, WIDTH), ("has_planes", np.bool_), ("is_smooth", np.bool_)],
    align=True,
)
"""A camera's settings. `rows` are those above the dashboard, and `clear` is the share of the reach at which
haze begins. `numbers` counts the lanes."""
FINE_FROM = 14.0
"""Pixels of a car's length, from which it is drawn in full."""
HAZE_SHADE = 1


class Subject(NamedTuple):
    """Of one picture."""

    readings: Matrix
    place: Any
    cars: NDArray[Any]
    props: PropMeshes


_new_palette, _new_lens = scratch(Palette), scratch(Lens)


@formula
def _shot_at(address: int) -> Shot:
    return shared_at(address, Shot)


@formula
def _figure_at(address: int) -> Figure:
    return shared_at(address, Figure)


@formula
def _is_large(figure: Figure, shot: Shot, width: int) -> Mask:
    depth = into(shot.camera, figure.body.origin - shot.camera.origin).z
    return figure.length * shot.focal * lanes(width) > FINE_FROM * depth


@formula
def _set_air(palette: Palette, shot: Shot, clear: Lanes) -> None:
    palette.haze = Haze(clear * shot.reach, 1.0 / ((1.0 - clear) * shot.reach))
    palette.distance, palette.lap = shot.distance, shot.lap


@formula
def _keep_air(palette: Palette, sky: Any, lane: int) -> None:
    palette.air = spread(sky, lane)


@formula
def _sky_colours(paints: Ints, palette: Palette) -> Any:
    return varied(paints, palette.look, Vec3(0.0, 0.0, 1.0))


@inlined
def _mix_paints(sheet: Sheet, palette: Palette, film: Any, shot: Shot, paints: Ints) -> Ints:
    """Returns the words of the backdrop's `paints`."""
    _set_air(palette, shot, lanes(film.clear))
    if sheet.mode == DEPTH:
        return ints(0)
    if sheet.mode == LABELS:
        return paints >> 24
    if sheet.is_varied:
        draw_look(palette.look, shot.luck, ints(palette.columns), film.colours, film.light)
        sky = _sky_colours(paints, palette)
    else:
        sky = colour_in(paints)
    _keep_air(palette, sky, HAZE_SHADE)
    return six_bits(sky)


@routine
def _paint_cars(
    sheet: Sheet, palette: Palette, lens: Lens, film: Any, row: Matrix, cars: NDArray[Any]
) -> None:
    shot, inner = _shot_at(row.ctypes.data), _new_lens()
    for number in range(film.first_figure, cars.shape[1]):
        first = SHOT_WIDTH + number * FIGURE_WIDTH
        if row[first] != HIDDEN:
            figure = _figure_at(row.ctypes.data + 4 * first)
            aim_within(inner, lens, figure.body)
            level = int(any_car(_is_large(figure, shot, film.width))) * (1 + int(row[first + 1]))
            model = int(row[first]) // film.variants % len(cars)
            paint_mesh(sheet, palette, inner, cars[model, number, level])


@routine
def _paint_props(sheet: Sheet, palette: Palette, lens: Lens, film: Any, subject: Subject) -> None:
    (row, place, cars, props), inner = subject, _new_lens()
    shot, start = _shot_at(row.ctypes.data), row.ctypes.data + 4 * (SHOT_WIDTH + FIGURE_WIDTH * cars.shape[1])
    for first in range(place.first_prop, place.first_prop + place.props, WIDTH):
        poses = poses_at(start + 4 * POSE_WIDTH * (first - place.first_prop))
        radii = radii_at(props.radii.ctypes.data + 4 * first)
        waiting, figures = lane_bits(are_in_view(poses, radii, lens)), figures_of(poses, radii)
        large = lane_bits(_is_large(figures, shot, film.width))
        while waiting:
            lane, waiting = trailing_zeros(waiting), waiting & (waiting - 1)
            aim_within(inner, lens, spread(figures.body, lane))
            paint_mesh(sheet, palette, inner, props.entries[first + lane, (large >> lane) & 1])


@routine
def _paint(sheet: Sheet, palette: Palette, film: Any, subject: Subject, sample: tuple[float, float]) -> None:
    (row, place, cars, _), lens = subject, _new_lens()
    shot = _shot_at(row.ctypes.data)
    aim(lens, shot, (film.width, film.height), film.rows, sample)
    sky = _mix_paints(sheet, palette, film, shot, strip_at(place.sky.ctypes.data).words)
    paint_backdrop(sheet, palette, lens, sky, film.rows)
    paint_mesh(sheet, palette, lens, place.mesh)
    _paint_cars(sheet, palette, lens, film, row, cars)
    if place.props:
        _paint_props(sheet, palette, lens, film, subject)
    if film.rows < film.height:
        paint_dashboard(sheet, palette, film, shot.dials)


@kernel
def take_pictures(
    films: NDArray[Any],
    room: NDArray[np.uint8],
    meshes: Meshes,
    shots: Matrix,
    rows: NDArray[np.intp],
    places: NDArray[np.intp],
    pictures: NDArray[np.uint8],
    start: int,
    stop: int,
) -> None:
    """Of `rows[start:stop]`. `pictures` holds the bytes of each, and `room` two sheets and a spare slot."""
    film, palette = films[0], _new_palette()
    address = int(np.int64(room.ctypes.data + SLOT_BYTES - 1)) & -SLOT_BYTES
    sheet = Sheet(address, film.pitch, film.mode, film.colours + film.light > 0.0)
    sums = Sheet(address + film.pitch * film.height, film.pitch, film.mode, False)
    palette.columns = lanes(strip_at(film.numbers.ctypes.data).words)
    palette.high_bits = ints(-1 << (DEPTH_BITS if film.mode == DEPTH else COLOUR_BITS))
    for index in range(start, stop):
        row = shots[rows[index]]
        subject = Subject(row, meshes.places[places[index]], meshes.cars, meshes.props)
        if film.is_smooth:
            for sample in range(len(SAMPLE_X)):
                _paint(sheet, palette, film, subject, (SAMPLE_X[sample], SAMPLE_Y[sample]))
                add_sample(sheet, sums.address, film.height, sample == 0)
        else:
            _paint(sheet, palette, film, subject, (0.5, 0.5))
        picture, reach = pictures[rows[index]].ctypes.data, _shot_at(row.ctypes.data).reach
        develop(sums if film.is_smooth else sheet, film, picture, reach)
