"""The renderer, on scenes made by hand."""

import gc
import math
import weakref
from dataclasses import replace

import numpy as np
import pytest
from scenes import (
    HEIGHT,
    SIZE,
    STRAIGHT,
    car_shape,
    changed,
    colour_at,
    paintwork,
    picture,
    pixel_at,
    pixels_of,
    renderer,
    scene_on,
)

from slipangle.envs.render import renderer as rendering
from slipangle.envs.render.hud.instruments import clock, stunt_name
from slipangle.envs.render.raster import palette
from slipangle.envs.render.renderer import Renderer
from slipangle.envs.render.scene import Ghost
from slipangle.envs.render.world import skids
from slipangle.envs.render.world.pose import attitude, between, rotation
from slipangle.envs.render.world.sections import DrawnTrack
from slipangle.physics.common.errors import InputError
from slipangle.physics.tracks import generate_circuit, make_track, proving_ground
from slipangle.physics.tracks.patches import Patch
from slipangle.physics.tracks.surfaces import ASPHALT, GRASS, ICE, KERB

LAPS = {"laps": 2, "lap_clock": 31.4, "lap_time": 72.35, "best_lap_time": 70.08}
DRIFT = {"score": 10, "chain": 0, "drifting": 0, "speed": 10}
STUNT = {
    "score": 0,
    "stunts": 0,
    "landed_points": 9,
    "landed_time": 1,
    "landed_distance": 20,
    "landed_turned": 0,
}


def looks_like(colour):
    """Stripes and height shade the ground a little."""
    return pytest.approx(colour, rel=0.08)


def drive(painter, steps=12, view=0, **signals):
    for step in range(steps):
        scene = scene_on(STRAIGHT, 100 + step / 2, time=step / 20, speed=10.0, **signals)
        frame = painter.frame(scene, view)
    return scene, frame


@pytest.mark.parametrize("size", [(64, 64), (333, 501), (1920, 1080)])
def test_frames_are_fresh_arrays_of_the_size_asked_for(size):
    painter, scene = Renderer(size), scene_on(STRAIGHT, **LAPS)
    first, second = painter.frame(scene), painter.frame(scene)
    assert (first.shape, first.dtype) == ((size[1], size[0], 3), np.uint8)
    assert first.flags.c_contiguous
    assert not np.shares_memory(first, second)
    assert np.array_equal(first, second)


@pytest.mark.parametrize("size", [600, (600,), (0, 400), (600.5, 400)])
def test_a_wrong_size_is_refused(size):
    with pytest.raises(InputError, match=r"size|width"):
        Renderer(size)


@pytest.mark.parametrize("camera", ["follow", "overhead"])
@pytest.mark.parametrize(("wheels", "scale"), [(2, 1.0), (4, 0.1), (4, 1.0), (8, 2.5)])
def test_a_car_of_any_size_fills_the_same_place_below_the_middle(camera, wheels, scale):
    scene = scene_on(STRAIGHT, shape=car_shape(wheels, scale), yaw=2.0, height=HEIGHT * scale)
    x, y = paintwork(picture(scene, camera=camera))
    assert x.mean() == pytest.approx(300, abs=5)
    assert 210 < y.mean() < 300
    assert 40 < np.ptp(y) < 120


def test_a_drift_turns_the_car_and_not_the_road():
    x, y = paintwork(picture(scene_on(STRAIGHT, yaw=0.6, speed=20, vx=16.5, vy=-11.3), camera="overhead"))
    assert np.corrcoef(x, y)[0, 1] > 0.4


def test_the_camera_keeps_its_heading_through_a_flip():
    upside_down = scene_on(STRAIGHT, roll=np.pi, yaw=np.pi, speed=20, vx=-20, airborne=1, height=3)
    assert pixel_at(upside_down, (150, 0, 0))[0] == pytest.approx(300)


@pytest.mark.parametrize("turn", [1, -1])
def test_a_bend_appears_on_the_side_that_it_turns_to(turn):
    angles = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    ring = make_track(50 * np.column_stack([np.cos(angles), turn * np.sin(angles)]))
    x, y = pixels_of(picture(scene_on(ring, speed=30)), palette.SURFACE[ASPHALT], 8)
    assert turn * (300 - x[y < 160].mean()) > 50


def test_the_track_camera_shows_all_of_a_circuit_north_up():
    circuit = generate_circuit(0, 0)
    scene = scene_on(circuit)
    places = np.array([pixel_at(scene, point, "track") for point in circuit.points()[::200]])
    assert ((places > 0) & (places < SIZE)).all()
    assert np.corrcoef(places[:, 1], circuit.y[::200])[0, 1] < -0.99
    marker = np.mean(pixels_of(picture(scene, camera="track"), palette.BODY, 5), axis=1)
    assert marker == pytest.approx(pixel_at(scene, [scene.signals[axis] for axis in "xyz"], "track"), abs=3)


@pytest.mark.parametrize("camera", ["follow", "overhead"])
def test_surfaces_lie_where_the_track_puts_them(camera):
    track = replace(STRAIGHT, kerb_left=np.full_like(STRAIGHT.x, 1.5))
    scene = scene_on(track.with_patches(Patch(start=108, length=3, right=1, left=3, surface="ice")))
    for point, surface in {(105, 4): ASPHALT, (105, -7): GRASS, (109, 2): ICE, (109, 4): ASPHALT}.items():
        assert colour_at(scene, (*point, 0), camera) == looks_like(palette.SURFACE[surface])
    kerb = sorted(colour_at(scene, (x, 6.7, 0), camera).tolist() for x in (105, 107))
    assert kerb == [looks_like(palette.SURFACE[KERB]), looks_like(palette.PAINT)]


def test_a_step_hides_the_road_behind_it_and_a_gap_shows_its_floor():
    step = Patch(start=110, length=6, right=1, left=5, start_height=1.5, end_height=1.5)
    scene = scene_on(STRAIGHT.with_patches(step, Patch(start=106, length=16, right=-5, left=-1, depth=1)))
    for point, colour in {(110, 3, 0.7): palette.RAMP_SIDE, (122, -3, -0.5): palette.EARTH}.items():
        seen = colour_at(scene, point)
        assert seen / seen[0] == pytest.approx(np.divide(colour, colour[0]), abs=0.03)
    assert colour_at(scene, (113, 3, 1.5)) == pytest.approx(palette.RAMP, rel=0.2)
    assert colour_at(scene, (117, -3, -1)) == pytest.approx(palette.PIT, rel=0.15)
    assert colour_at(scene, (113, 0, 0)) == looks_like(palette.SURFACE[ASPHALT])


def test_a_staircase_of_many_patches_is_drawn_at_each_ones_height():
    stairs = [
        Patch(start=50 + step, length=1, start_height=step / 10, end_height=step / 10) for step in range(300)
    ]
    distances = np.arange(0.25, 400, 0.5)
    track = STRAIGHT.with_patches(*stairs)
    assert DrawnTrack(track).relief(distances, 0 * distances) == pytest.approx(track.ground_height(distances))
    assert np.ptp(pixels_of(picture(scene_on(track, 49)), palette.RAMP, 45)[1]) > 100


def test_the_cars_own_stretch_is_on_top_at_a_crossing():
    angles = np.linspace(0, 2 * np.pi, 40, endpoint=False)
    eight = make_track(np.column_stack([60 * np.cos(angles), 30 * np.sin(2 * angles)]), runoff=3)
    eight = replace(eight, surface=np.where(eight.distance < eight.length / 2, ASPHALT, ICE).astype(np.uint8))
    for share, surface in ((0.25, ASPHALT), (0.75, ICE)):
        scene = scene_on(eight, share * eight.length - 9)
        assert colour_at(scene, (0, 0, 0)) == looks_like(palette.SURFACE[surface])


def test_the_road_is_whole_across_the_start_line():
    circuit = generate_circuit(0, 0)
    scene = scene_on(circuit, circuit.length - 12)
    for distance in (circuit.length - 3, 4):
        ground = scene_on(circuit, distance, 3, height=0).signals
        found = colour_at(scene, [ground[axis] for axis in "xyz"])
        assert found == looks_like(palette.SURFACE[ASPHALT])


def test_motion_shows_in_the_middle_of_the_proving_ground():
    ground = proving_ground()
    before, after = (picture(scene_on(ground, 9000, beside))[120:220] for beside in (5000, 5000.5))
    assert np.median(before, axis=(0, 1)) == looks_like(palette.SURFACE[ASPHALT])
    assert len(changed(before, after)[0]) > 200


def test_a_slope_that_faces_the_sun_is_lighter():
    slopes = (make_track([(0, 0, 0), (200, 0, rise)], closed=False) for rise in (30, -30))
    towards, away = (colour_at(scene_on(slope), slope.points(4.0)[52]) for slope in slopes)
    assert (towards > away + 2).all()


@pytest.mark.parametrize("camera", ["follow", "overhead"])
@pytest.mark.parametrize("change", [{"roll": 0.04}, {"pitch": 0.04}, {"roll": np.pi}, {"wheel_steer": 0.4}])
def test_the_car_shows_its_pose(camera, change):
    level, posed = (picture(scene_on(STRAIGHT, **signals), camera=camera) for signals in ({}, change))
    assert len(changed(level, posed, 25)[0]) > 15


@pytest.mark.parametrize("depth", [0.0, 1.5])
def test_the_shadow_of_a_flying_car_falls_along_the_sunlight_on_whatever_is_below(depth):
    track = STRAIGHT.with_patches(Patch(start=80, length=40, depth=depth))
    scene = scene_on(track, height=4.0)
    x, y = palette.SHADOW_PER_HEIGHT * (4.2 + depth)
    shaded, sunlit = (colour_at(scene, (100 + x, side * y, -depth), "overhead") for side in (1, -1.5))
    assert shaded[0] < 0.7 * sunlit[0]


def test_brake_lights_come_on_at_the_tail():
    off, on = (pixels_of(picture(scene_on(STRAIGHT, brake=b)), palette.BRAKE_LIGHT, 30)[1] for b in (0, 1))
    assert not len(off)
    assert on.mean() == pytest.approx(pixel_at(scene_on(STRAIGHT), (97.9, 0, 0.65))[1], abs=4)


def test_a_ghost_is_translucent_and_never_hides_the_car():
    scene = scene_on(STRAIGHT)
    alone = picture(scene)
    ahead, on_top = (
        picture(replace(scene, ghosts=(Ghost(scene.shape, other.signals),)))
        for other in (scene_on(STRAIGHT, 110, 3), scene)
    )
    assert np.mean(changed(alone, ahead), axis=1) == pytest.approx(pixel_at(scene, (110, 3, 0.6)), abs=5)
    assert not len(pixels_of(ahead[150:], palette.GHOST)[0])
    assert len(paintwork(on_top)[0]) == pytest.approx(len(paintwork(alone)[0]), rel=0.03)


@pytest.mark.parametrize(
    ("task", "change"),
    [(LAPS, {name: 0.7}) for name in ("speed", "throttle", "brake", "steer", *LAPS)]
    + [(LAPS, {"engine_speed": 600}), (LAPS, {"gear": 3})]
    + [(DRIFT, {name: 0.7}) for name in ("score", "chain", "drifting", "slip_angle")]
    + [(STUNT, {"jump_charge": 0.7})]
    + [(STUNT, {"air_turned": axis}) for axis in np.eye(3)],
)
def test_the_hud_shows_each_signal(task, change):
    # Seen from far above, the world itself shows none of these.
    before, after = (
        picture(scene_on(STRAIGHT, **task | each), hud=True, camera="track") for each in ({}, change)
    )
    assert len(changed(before, after)[0]) > 10


def test_a_landed_stunt_is_called_out_for_a_while():
    painter, darkness = renderer(hud=True), []
    for time, stunts in ((0, 0), (0.1, 1), (1, 1), (4, 1)):
        frame = painter.frame(scene_on(STRAIGHT, time=time, **STUNT | {"stunts": stunts}))
        darkness.append(bool(np.median(frame[50:88, 270:330]) < 90))
    assert darkness == [False, True, True, False]


@pytest.mark.parametrize(
    ("degrees", "name"),
    [
        ((20, -40, 300), "Jump"),
        ((0, -335, 0), "Backflip"),
        ((0, 700, 0), "Double front flip"),
        ((-360, 0, 720), "Barrel roll + 720 spin"),
    ],
)
def test_stunts_are_named_by_their_whole_turns(degrees, name):
    assert stunt_name(tuple(np.radians(degrees))) == name


def test_the_side_view_shows_the_cars_height():
    track = STRAIGHT.with_patches(Patch(start=110, length=8, end_height=2))
    low, high = (paintwork(picture(scene_on(track, height=up), hud=True)[40:140, 420:])[1] for up in (1, 5))
    assert low.mean() - high.mean() == pytest.approx(4 * 19 / 4.2, abs=1.5)


def test_the_debug_overlay_draws_forces_and_sensors_where_they_are():
    scene = scene_on(STRAIGHT, wheel_force_y=[0, 0, 4000, 0])
    scene = replace(scene, sensors={"road_points": np.array([[120.0, -2, 0], [0, 0, 0]])})
    frame = picture(scene, debug=True)[:, 160:]
    x, _ = pixels_of(frame, palette.FORCE, 5)
    assert x.max() + 160 == pytest.approx(pixel_at(scene, (98.7, 0.77, 0))[0], abs=5)
    assert np.ptp(x) > 50
    dot = np.mean(pixels_of(frame, palette.SENSOR, 5), axis=1) + np.array([160, 0])
    assert dot == pytest.approx(pixel_at(scene, (120, -2, 0)), abs=1)


def test_the_clock_carries_into_minutes():
    assert [clock(seconds) for seconds in (0, 59.999, 72.35)] == ["0:00.00", "1:00.00", "1:12.35"]


def test_a_pose_between_steps_turns_the_short_way_through_the_vertical():
    before = scene_on(STRAIGHT, pitch=1.4).signals
    after = scene_on(STRAIGHT, 102, time=0.05, roll=math.pi, pitch=math.pi - 1.8, yaw=math.pi).signals
    middle = between(before, after, 0.75)
    assert rotation(*attitude(middle)) == pytest.approx(rotation(0.0, 1.7, 0.0), abs=0.01)
    assert middle["x"] == pytest.approx(101.5)


def test_only_a_sliding_tyre_on_the_ground_leaves_a_mark_and_smoke():
    def frame(**signals):
        return drive(renderer(), **signals)[1]

    clean = frame()
    assert np.array_equal(frame(wheel_slip=0.9), clean)
    assert np.array_equal(frame(wheel_slip=3, wheel_load=0), clean)
    marked = frame(wheel_slip=[0, 0, 2.5, 0])
    x, y = changed(marked, clean)
    assert len(x) > 50
    assert x.max() < 300
    assert y.min() > paintwork(clean)[1].mean()
    assert (marked <= clean).all()
    assert (frame(wheel_slip=10).astype(int) > clean + 60.0).all(axis=2).sum() > 500


def test_history_belongs_to_one_view_and_one_episode():
    painter = renderer()
    scene, marked = drive(painter, wheel_slip=3)
    assert np.array_equal(painter.frame(scene, view=1), picture(scene))
    assert np.array_equal(painter.frame(scene), marked)
    elsewhere = scene_on(replace(STRAIGHT), 106, time=0.6)
    for fresh in (scene_on(STRAIGHT, 104), scene_on(STRAIGHT, 104, time=0.55, yaw=1), elsewhere):
        drive(painter, wheel_slip=3)
        assert np.array_equal(painter.frame(fresh), picture(fresh))


def test_the_camera_eases_out_with_speed():
    painter, widths = renderer(), []
    for step in range(30):
        widths.append(
            np.ptp(paintwork(painter.frame(scene_on(STRAIGHT, time=step / 20, speed=50.0 * (step > 0))))[0])
        )
    assert widths[-1] < 0.9 * widths[0]
    assert np.abs(np.diff(widths)).max() <= 3


def test_old_tracks_and_views_are_let_go(monkeypatch):
    monkeypatch.setattr(rendering, "SPARE_TRACKS", 2)
    monkeypatch.setattr(rendering, "MAX_VIEWS", 3)
    painter, tracks = Renderer((64, 64)), weakref.WeakSet()
    for view in range(6):
        tracks.add(track := replace(STRAIGHT))
        painter.frame(scene_on(track), view)
    gc.collect()
    assert len(tracks) == 3


@pytest.mark.parametrize(("room", "kept"), [(0.5, 1), (2.5, 2), (9.0, rendering.SPARE_TRACKS)])
def test_fewer_long_tracks_are_kept_ready(monkeypatch, room, kept):
    monkeypatch.setattr(rendering, "SPARE_STEPS", room * len(DrawnTrack(STRAIGHT).distances))
    painter, tracks = Renderer((64, 64)), weakref.WeakSet()
    for _ in range(6):
        tracks.add(track := replace(STRAIGHT))
        painter.frame(scene_on(track))
    gc.collect()
    assert len(tracks) == kept


def test_skid_marks_and_smoke_are_bounded():
    left, before, after = (
        skids.Skids(),
        scene_on(STRAIGHT),
        scene_on(STRAIGHT, 101, time=0.05, speed=20, wheel_slip=9),
    )
    for _ in range(skids.MAX_MARKS // 4 + 5):
        left.extend(before, after)
    assert (len(left.marks.corners), len(left.puffs)) == (skids.MAX_MARKS, skids.MAX_PUFFS)
