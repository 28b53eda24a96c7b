"""Pictures of several cars, from scenes that are made by hand."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from env_support import assert_same, run_python
from scenes import (
    CAR,
    HEIGHT,
    STRAIGHT,
    car_shape,
    changed,
    paintwork,
    picture,
    pixel_at,
    pixels_of,
    renderer,
    scene_on,
)

from slipangle.envs.render.hud.standings import gap_of, news_of, short_name
from slipangle.envs.render.raster import palette
from slipangle.envs.render.scene import STANDING_SIGNALS, Entrant, Race
from slipangle.envs.render.world.pose import scene_between
from slipangle.physics.common.errors import InputError
from slipangle.physics.tracks import make_track

ANGLES = np.linspace(0, 2 * np.pi, 40, endpoint=False)
EIGHT = make_track(np.column_stack([60 * np.cos(ANGLES), 30 * np.sin(2 * ANGLES)]), runoff=3)
PAINTS = [paint for paint, _ in palette.LIVERIES]


def race_of(*cars, track=STRAIGHT, **shared):
    """Each car is the arguments of `scene_on`. They rank in their order."""
    zeros, entrants = dict.fromkeys((*STANDING_SIGNALS, "progress"), 0.0), []
    for seat, given in enumerate(cars):
        scene = scene_on(track, **zeros | {"position": seat + 1} | shared | given)
        entrants.append(Entrant(scene.shape, scene.signals, seat, "scripted"))
    first = entrants[0]
    return replace(scene, shape=first.shape, signals=first.signals, race=Race(tuple(entrants), 3, 2))


def paint_of(frame, seat):
    return pixels_of(frame, PAINTS[seat], 16)


def test_sixteen_cars_each_show_their_own_colour_where_they_are():
    assert min(np.abs(np.subtract(*pair)).max() for pair in itertools.combinations(PAINTS, 2)) > 60
    places = [(100.0 + 4.6 * row, side) for row in (0, 1, 2, -1) for side in (1.2, -1.2, 3.6, -3.6)]
    scene = race_of(*({"distance": x, "offset": y} for x, y in places))
    frame = picture(scene, camera="overhead")
    for seat, (x, y) in enumerate(places):
        column, row = pixel_at(scene, (x - 0.3, y + 0.4, 1.25), "overhead").astype(int)
        assert np.linalg.norm(np.subtract(PAINTS, frame[row, column]), axis=1).argmin() == seat


@pytest.mark.parametrize("camera", ["follow", "overhead"])
@pytest.mark.parametrize("top", [0, 1])
def test_a_car_on_top_of_another_hides_it(camera, top):
    scene = race_of(*({"height": HEIGHT + 1.2 * (seat == top)} for seat in (0, 1)))
    column, row = pixel_at(scene, (99.7, 0.4, 1.25), camera).astype(int)
    on_the_lower_roof = picture(scene, camera=camera)[row - 3 : row + 4, column - 3 : column + 4]
    assert not len(paint_of(on_the_lower_roof, 1 - top)[0])
    assert len(paint_of(picture(scene, camera=camera), top)[0]) > 200


def test_a_car_on_the_other_level_of_a_crossing_goes_under_the_road_and_comes_out_again():
    def seen(beyond):
        own = {"distance": 0.25 * EIGHT.length - 5}
        scene = race_of(own, {"distance": 0.75 * EIGHT.length + beyond}, track=EIGHT)
        return picture(scene, camera="overhead")

    assert_same(seen(0), seen(80))
    assert min(len(paint_of(seen(beyond), 1)[0]) for beyond in (-16, 16)) > 200


def test_a_rival_has_a_shadow_unless_it_is_a_ghost_which_the_road_shows_through():
    empty, solid, ghost = (
        picture(race_of({}, {"offset": 3.0} | given), camera="overhead")
        for given in ({"distance": 300}, {}, {"passes_through": 1})
    )
    shade = np.multiply(palette.SURFACE[0], 0.6) + np.multiply(palette.SHADOW, 0.4)
    shaded = [len(pixels_of(frame, shade, 4)[0]) for frame in (empty, solid, ghost)]
    assert shaded[1] > shaded[0] + 100 > shaded[2]
    assert len(paint_of(solid, 1)[0]) > 200 > 0 == len(paint_of(ghost, 1)[0])
    assert len(changed(empty, ghost)[0]) > 1000


def test_a_tall_car_close_behind_does_not_hide_the_one_that_is_looked_at():
    tall = replace(CAR, body_size=(4.2, 2.4, 3.6), body_centre=(0.0, 0.0, 1.5))
    frames = [picture(race_of({"roll": roll}, {"distance": 95.5, "shape": tall})) for roll in (0, 0.2)]
    x, _ = changed(*(frame[230:290, 270:330] for frame in frames), least=3)
    assert len(x) > 100


def test_a_rival_leaves_skid_marks():
    def last_frame(slip):
        drawing = renderer(camera="overhead")
        for step in range(8):
            rival = {"distance": 98.0 + step, "offset": 3.0, "speed": 10.0, "wheel_slip": slip}
            frame = drawing.frame(race_of({}, rival, time=0.1 * step))
        return frame

    x, _ = changed(last_frame(0.5), last_frame(3.0))
    assert len(x) > 200
    assert np.median(x) < 270


@pytest.mark.parametrize("options", [{"camera": "track"}, {"hud": True}])
def test_the_maps_show_every_car(options):
    scene = race_of(*({"distance": 20.0 + 60 * seat} for seat in range(5)))
    frame = picture(scene, **options)
    columns = [paint_of(frame[:60, 450:] if "hud" in options else frame, seat)[0] for seat in range(5)]
    assert min(map(len, columns)) > 8
    assert (np.diff([np.median(each) for each in columns]) > 0).all()


def test_the_line_is_where_the_race_has_it():
    def chequers(start_to_line):
        scene = race_of({"distance": 30}, {"distance": 200}, track=EIGHT, start_to_line=start_to_line)
        return pixels_of(picture(scene, camera="overhead"), palette.RUBBER, 6)[1]

    assert len(chequers(100.0)) < 10
    own = race_of({"distance": 30}, track=EIGHT)
    ahead = [float(scene_on(EIGHT, 36).signals[axis]) for axis in "xy"]
    assert chequers(6.0).mean() == pytest.approx(pixel_at(own, (*ahead, 0), "overhead")[1], abs=8)


def test_the_camera_changes_car_at_once_and_comes_back():
    scene = race_of({}, {"distance": 250, "yaw": 1.0, "shape": car_shape(scale=0.5)})
    drawing = renderer()
    first = drawing.frame(scene)
    drawing.options = drawing.options.replace({"seat": 1})
    assert_same(second := drawing.frame(scene), picture(scene, seat=1))
    assert np.mean(paint_of(second[200:], 1)[0]) == pytest.approx(300, abs=10)
    assert not len(paintwork(second[200:])[0])
    drawing.options = drawing.options.replace({"seat": None})
    assert_same(drawing.frame(scene), first)
    with pytest.raises(InputError, match="seat = 2 is no car: the race has cars 0 to 1"):
        picture(scene, seat=2)


def test_the_standings_list_the_cars_by_position():
    scene = race_of(*({"distance": 300.0 - 40 * seat, "position": (3, 1, 2)[seat]} for seat in range(3)))
    panel = picture(scene, hud=True)[44:110, 30:50]
    assert np.argsort([paint_of(panel, seat)[1].mean() for seat in range(3)]).tolist() == [1, 2, 0]


def test_gaps_are_in_metres_and_then_in_seconds():
    race = race_of(
        {"has_finished": 1, "finish_time": 61.5},
        {"has_finished": 1, "finish_time": 62.75},
        {"gap_to_leader": 4.26},
        {"gap_to_leader": 120.4},
        {"is_wrecked": 1, "wrecks": 1},
        {"passes_through": 1, "wrecks": 1},
        {"is_wrecked": 1, "wrecks": 2},
    ).race
    gaps = [gap_of(race, car, race.cars[0])[0] for car in race.cars]
    assert gaps == ["1:01.50", "+1.25 s", "+4.3 m", "+120 m", "Wreck", "Rejoins", "Out"]
    news = [(news_of(race, car) or [""])[0] for car in race.cars]
    assert news == ["Winner", "Finished 2nd of 7", "", "", "Wrecked", "", "Out of the race"]


def test_any_name_of_a_driver_can_be_written():
    assert short_name("runs/first/") == "first"
    assert short_name("a\0b\udce9") == "a?b?"
    assert 4 < len(short_name("n" * 10_000)) < 20


def test_between_steps_every_car_moves_but_one_that_returns_is_already_there():
    before = race_of({}, {"distance": 120}, {"distance": 140, "is_wrecked": 1})
    after = race_of({"distance": 102}, {"distance": 124}, {"distance": 130}, time=0.1)
    assert [car.signals["x"] for car in scene_between(before, after, 0.5).race.cars] == pytest.approx(
        [101, 122, 130]
    )


def test_the_world_is_described_without_pygame():
    names = "car, history, hall, track_mesh, scenery, cones"
    code = f"import sys; from slipangle.envs.render.world import {names}; print('pygame' in sys.modules)"
    assert run_python(code).stdout.strip() == "False"
