"""The renderer, the window and the video writer, on scenes made by hand."""

import gc
import os
import subprocess
import sys
import time
import weakref
from dataclasses import replace

import imageio_ffmpeg
import numpy as np
import pygame
import pytest

from slipangle.envs.render import palette, renderer, skids
from slipangle.envs.render.camera import Camera, aim_at
from slipangle.envs.render.canvas import Canvas, boxes
from slipangle.envs.render.hud import clock
from slipangle.envs.render.renderer import Renderer
from slipangle.envs.render.ribbon import Ribbon
from slipangle.envs.render.scene import CarShape, Scene
from slipangle.envs.render.video import VideoWriter
from slipangle.envs.render.window import Window
from slipangle.physics.errors import InputError
from slipangle.physics.tracks import generate_circuit, make_track, proving_ground
from slipangle.physics.tracks.surfaces import ASPHALT, GRASS, ICE, KERB

SIZE = (600, 400)
STRAIGHT = make_track([(0, 0), (400, 0)], closed=False)
LAPS = {"laps": 2, "lap_clock": 31.4, "lap_time": 72.35, "best_lap_time": 70.08}


def car_shape(wheels=4, scale=1.0):
    hubs = [(x, y, -0.2) for x in np.linspace(1.25, -1.3, wheels // 2) for y in (0.77, -0.77)]
    radii, widths = np.full(wheels, 0.31 * scale), np.full(wheels, 0.22 * scale)
    size = (4.2 * scale, 1.8 * scale, 1.1 * scale)
    return CarShape((0.0, 0.0, 0.2 * scale), size, np.array(hubs) * scale, radii, widths, 7000.0)


def scene_on(track, distance=100.0, offset=0.0, shape=None, **given):
    shape = shape or car_shape()
    x, y, z, yaw = (np.interp(distance, track.distance, v) for v in (*track.points(offset).T, track.heading))
    speed = given.get("speed", 0.0)
    signals = dict.fromkeys(["time", "roll", "pitch", "vy", "vz", "speed", "throttle", "brake", "steer"], 0.0)
    signals |= {"x": x, "y": y, "z": z + 0.5, "yaw": yaw, "vx": speed, "height": 0.5, "gear": 1}
    signals |= {"distance": distance, "offset": offset, "engine_speed": 100.0}
    signals |= {"wheel_steer": 0.0, "wheel_load": 3000.0, "wheel_slip": 0.0, "wheel_surface": ASPHALT} | given
    sizes = {name: len(shape.wheel_radii) if name.startswith("wheel") else () for name in signals}
    return Scene(track, shape, {name: np.full(sizes[name], signals[name], float) for name in signals})


def picture(scene):
    return Renderer(SIZE).frame(scene)


def pixels_of(frame, colour, tolerance=30):
    """The x and y of the pixels near a colour, between the panels on the left and right."""
    y, x = np.nonzero(np.abs(frame[:, 160:440].astype(int) - colour).max(axis=2) <= tolerance)
    return x + 160, y


def colour_at(frame, scene, point):
    x, y = Camera(scene, aim_at(scene), SIZE).project(np.array(point, float)).astype(int)
    return np.median(frame[y - 3 : y + 4, x - 3 : x + 4], axis=(0, 1))


def drive(painter, steps=12, view=0, **signals):
    for step in range(steps):
        scene = scene_on(STRAIGHT, 100 + step / 2, time=step / 20, speed=10.0, **signals)
        frame = painter.frame(scene, view)
    return scene, frame


def test_a_pixel_is_filled_by_the_share_of_it_that_is_covered():
    canvas = Canvas((16, 16))
    canvas.fill(boxes([-1e7, 2.5, 1e7 + 4.25, 3]), palette.WHITE)
    canvas.fill(np.array([[8.3, 8.1], [15.2, 9.7], [10.1, 15.5]]), palette.WHITE)
    covered = canvas.finish()[..., 0] / 255
    assert covered[3, 3:6] == pytest.approx([1, 0.25, 0], abs=0.01)
    assert covered[2, 4] == pytest.approx(0.125, abs=0.01)
    assert covered[8:].sum() == pytest.approx((6.9 * 7.4 - 1.6 * 1.8) / 2, rel=0.01)


def test_shapes_that_are_outside_or_not_finite_draw_nothing():
    canvas = Canvas((16, 16))
    outside = [(-9, 0, 5, 5), (20, 0, 5, 5), (0, -1e30, 5, 1e29), (0, 1e30, 5, 1e30), (np.nan, 0, 5, 5)]
    canvas.fill(boxes(outside), palette.WHITE)
    assert not canvas.finish().any()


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


@pytest.mark.parametrize(("wheels", "scale"), [(2, 1.0), (4, 0.1), (8, 2.5)])
def test_any_car_points_up_the_picture_from_below_its_middle(wheels, scale):
    scene = scene_on(STRAIGHT, shape=car_shape(wheels, scale), yaw=2.0, height=0.5 * scale)
    x, y = pixels_of(picture(scene), palette.BODY)
    assert x.mean() == pytest.approx(300, abs=3)
    assert 210 < y.mean() < 280
    assert 45 < np.ptp(y) < 70
    assert np.ptp(x) < np.ptp(y) / 2


def test_a_drift_turns_the_car_and_not_the_road():
    x, y = pixels_of(picture(scene_on(STRAIGHT, yaw=0.6, speed=20, vx=16.5, vy=-11.3)), palette.BODY)
    assert np.corrcoef(x, y)[0, 1] > 0.4


@pytest.mark.parametrize("turn", [1, -1])
def test_a_bend_appears_on_the_side_that_it_turns_to(turn):
    angles = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    ring = make_track(50 * np.column_stack([np.cos(angles), turn * np.sin(angles)]))
    x, y = pixels_of(picture(scene_on(ring, speed=30)), palette.SURFACE[ASPHALT], 8)
    assert turn * (300 - x[y < 80].mean()) > 50


def test_surfaces_lie_where_the_track_puts_them():
    track = replace(STRAIGHT, kerb_left=np.full_like(STRAIGHT.x, 1.5))
    scene = scene_on(track)
    frame = picture(scene)
    assert colour_at(frame, scene, (105, 4)) == pytest.approx(palette.SURFACE[ASPHALT], abs=3)
    assert colour_at(frame, scene, (105, -6.7)) == pytest.approx(palette.SURFACE[GRASS], abs=3)
    assert colour_at(frame, scene, (105, 15.5)) == pytest.approx(palette.FIELD, abs=3)
    kerb = {tuple(colour_at(frame, scene, (x, 6.7))) for x in np.arange(100, 110, 0.5)}
    assert {palette.PAINT, palette.SURFACE[KERB]} <= kerb


def test_the_cars_own_stretch_is_on_top_at_a_crossing():
    angles = np.linspace(0, 2 * np.pi, 40, endpoint=False)
    eight = make_track(np.column_stack([60 * np.cos(angles), 30 * np.sin(2 * angles)]), runoff=3)
    eight = replace(eight, surface=np.where(eight.distance < eight.length / 2, ASPHALT, ICE).astype(np.uint8))
    for share, surface in ((0.25, ASPHALT), (0.75, ICE)):
        scene = scene_on(eight, share * eight.length - 6)
        assert colour_at(picture(scene), scene, (0, 0)) == pytest.approx(palette.SURFACE[surface], abs=3)


def test_the_road_is_whole_across_the_start_line():
    circuit = generate_circuit(0, 0)
    scene = scene_on(circuit, circuit.length - 1)
    frame = picture(scene)
    for distance in (circuit.length - 7, 8):
        ground = scene_on(circuit, distance).signals
        found = colour_at(frame, scene, (ground["x"], ground["y"]))
        assert found == pytest.approx(palette.SURFACE[ASPHALT], abs=20)


def test_only_the_part_in_view_is_drawn():
    ground = proving_ground()
    scene = scene_on(ground, 15_000, 8000, speed=50)
    (stretch,) = Ribbon(ground).stretches(Camera(scene, aim_at(scene), SIZE), 15_000)
    assert 14_700 < stretch.distance[0] < 14_950 < 15_060 < stretch.distance[-1] < 15_300


def test_motion_shows_in_the_middle_of_the_proving_ground():
    ground = proving_ground()
    before, after = (picture(scene_on(ground, along, 5000))[100:200] for along in (9000, 9000.5))
    assert np.median(before, axis=(0, 1)) == pytest.approx(palette.SURFACE[ASPHALT])
    assert (before != after).any(axis=2).mean() > 0.01


def test_a_slope_that_faces_the_sun_is_lighter():
    towards, away = (picture(scene_on(proving_ground(grade=grade), 10_000)) for grade in (0.15, -0.15))
    assert np.median(towards) > np.median(away) + 10


@pytest.mark.parametrize(
    "change", [{"roll": 0.04}, {"pitch": 0.04}, {"roll": np.pi}, {"wheel_steer": 0.4}, {"height": 2.0}]
)
def test_the_car_shows_its_pose(change):
    level, changed = (picture(scene_on(STRAIGHT, **signals)).astype(int) for signals in ({}, change))
    assert (np.abs(level - changed)[190:290, 260:340].max(axis=2) > 30).sum() > 15


def test_brake_lights_come_on_at_the_tail():
    off, on = (pixels_of(picture(scene_on(STRAIGHT, brake=b)), palette.BRAKE_LIGHT, 45)[1] for b in (0, 1))
    assert not len(off)
    assert on.min() > 255


@pytest.mark.parametrize("change", [{"engine_speed": 600}, {"gear": 3}, {"throttle": 1}, {"steer": 1}, LAPS])
def test_the_hud_shows_each_signal(change):
    assert not np.array_equal(picture(scene_on(STRAIGHT)), picture(scene_on(STRAIGHT, **change)))


def test_the_clock_carries_into_minutes():
    assert [clock(seconds) for seconds in (0, 59.999, 72.35)] == ["0:00.00", "1:00.00", "1:12.35"]


def test_only_a_sliding_tyre_on_the_ground_leaves_a_mark():
    _, clean = drive(Renderer())
    assert np.array_equal(drive(Renderer(), wheel_slip=0.9)[1], clean)
    assert np.array_equal(drive(Renderer(), wheel_slip=3, wheel_load=0)[1], clean)
    y, x = np.nonzero((drive(Renderer(), wheel_slip=[0, 0, 3, 0])[1] < clean).any(axis=2))
    assert len(x) > 50
    assert x.max() < 300
    assert y.min() > pixels_of(clean, palette.BODY)[1].mean()


def test_history_belongs_to_one_view_and_one_episode():
    painter = Renderer()
    scene, marked = drive(painter, wheel_slip=3)
    assert np.array_equal(painter.frame(scene, view=1), picture(scene))
    assert np.array_equal(painter.frame(scene), marked)
    elsewhere = scene_on(replace(STRAIGHT), 106, time=0.6)
    for fresh in (scene_on(STRAIGHT, 104), scene_on(STRAIGHT, 104, time=0.55, yaw=1), elsewhere):
        drive(painter, wheel_slip=3)
        assert np.array_equal(painter.frame(fresh), picture(fresh))


def test_the_camera_eases_out_with_speed():
    painter, lengths = Renderer(), []
    for step in range(40):
        frame = painter.frame(scene_on(STRAIGHT, time=step / 20, speed=50.0 * (step > 0)))
        lengths.append(np.ptp(pixels_of(frame, palette.BODY)[1]))
    assert lengths[-1] < 0.7 * lengths[0]
    assert np.abs(np.diff(lengths)).max() <= 4


def test_old_tracks_and_views_are_let_go(monkeypatch):
    monkeypatch.setattr(renderer, "MAX_TRACKS", 3)
    monkeypatch.setattr(renderer, "MAX_VIEWS", 3)
    painter, tracks = Renderer((64, 64)), weakref.WeakSet()
    for view in range(10):
        tracks.add(track := replace(STRAIGHT))
        painter.frame(scene_on(track), view)
    gc.collect()
    assert len(tracks) == 3


def test_skid_marks_are_bounded():
    marks = skids.SkidMarks()
    for _ in range(skids.MAX_MARKS // 4 + 5):
        marks.extend(scene_on(STRAIGHT), scene_on(STRAIGHT, 100.5, time=0.05, speed=10, wheel_slip=2))
    assert len(marks.corners) == skids.MAX_MARKS


def grey(level=0, size=(64, 48)):
    return np.full((size[1], size[0], 3), level, np.uint8)


def test_a_window_shows_its_frames_at_its_pace():
    window, start = Window((64, 48), fps=50), time.perf_counter()
    for level in range(6):
        window.show(grey(level, (32, 24)))
    assert time.perf_counter() - start >= 5 / 50
    assert window._window.get_surface().get_at((60, 40))[:3] == pytest.approx((5, 5, 5), abs=2)
    window.close()
    window.close()
    assert window.closed


@pytest.mark.parametrize("kind", [pygame.WINDOWCLOSE, pygame.KEYDOWN])
def test_the_user_closes_one_window_and_the_other_goes_on(kind):
    first, second = Window((64, 48), 1000), Window((64, 48), 1000)
    first.show(grey())
    pygame.event.post(pygame.event.Event(kind, window=first._window, key=pygame.K_ESCAPE))
    for window in (second, first, second):
        window.show(grey())
    assert (first.closed, second.closed, first._window) == (True, False, None)
    second.close()


def test_drawing_survives_another_library_quitting_pygame():
    window, painter = Window(SIZE, 1000), Renderer()
    window.show(before := painter.frame(scene_on(STRAIGHT)))
    pygame.quit()
    assert np.array_equal(painter.frame(scene_on(STRAIGHT)), before)
    window.show(painter.frame(scene_on(STRAIGHT, gear=9)))
    assert not window.closed
    window.close()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_a_window_without_a_display_points_to_video():
    hidden = ("SDL_VIDEODRIVER", "DISPLAY", "WAYLAND_DISPLAY", "XDG_RUNTIME_DIR")
    environment = {name: value for name, value in os.environ.items() if name not in hidden}
    code = "import numpy, slipangle.envs.render.window as w\n"
    code += "w.Window((64, 64), 20).show(numpy.zeros((64, 64, 3), 'uint8'))"
    result = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)
    assert "InputError" in result.stderr
    assert "--video" in result.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("name", "size", "stored"),
    [("a.mp4", (64, 48), (64, 48)), ("new/b.MP4", (65, 47), (66, 48)), ("c%d.gif", (65, 47), (65, 47))],
)
def test_a_video_reads_back_frame_for_frame(tmp_path, name, size, stored):
    levels = range(20, 240, 20)
    with VideoWriter(tmp_path / name, fps=20) as video:
        for level in levels:
            video.add(grey(level, size))
        assert not video.path.exists()
    assert list(video.path.parent.iterdir()) == [tmp_path / name]
    command = [imageio_ffmpeg.get_ffmpeg_exe(), "-i", video.path, "-f", "rawvideo", "-pix_fmt", "rgb24", "-"]
    result = subprocess.run(command, capture_output=True, check=True)
    frames = np.frombuffer(result.stdout, np.uint8).reshape(-1, stored[1], stored[0], 3)
    assert frames[:, 20, 20, 0] == pytest.approx(levels, abs=4)
    assert b" 20 fps" in result.stderr
    assert name.endswith("gif") or (b"h264" in result.stderr and b"yuv420p" in result.stderr)


@pytest.mark.parametrize(("name", "cause"), [("a.avi", ".mp4"), ("file/a.mp4", "file"), ("d.gif", "folder")])
def test_a_wrong_video_path_is_refused_at_once(tmp_path, name, cause):
    (tmp_path / "file").touch()
    (tmp_path / "d.gif").mkdir()
    with pytest.raises(InputError, match=cause):
        VideoWriter(tmp_path / name, 20)


@pytest.mark.parametrize("frames", [[], [grey(), grey(size=(32, 32))], [grey(), grey() / 255]])
def test_a_failed_video_leaves_the_old_file_alone(tmp_path, frames):
    path = tmp_path / "lap.mp4"
    path.write_text("old")
    with pytest.raises(InputError, match="frame"), VideoWriter(path, 20) as video:
        list(map(video.add, frames))
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_an_encoder_that_dies_is_reported(tmp_path):
    video = VideoWriter(tmp_path / "lap.mp4", 20)
    video.add(grey())
    video._encoder.kill()
    with pytest.raises(OSError, match="ffmpeg could not write"), video:
        video.add(grey())
    assert not list(tmp_path.iterdir())
