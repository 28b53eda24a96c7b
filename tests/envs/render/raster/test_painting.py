"""Flat shapes and faces in depth, against geometry."""

import math

import numpy as np
import pytest

from slipangle.envs.render.raster import palette
from slipangle.envs.render.raster.canvas import Canvas, make_sheet
from slipangle.envs.render.raster.faces import quilt, tinted
from slipangle.envs.render.world import stage
from slipangle.envs.render.world.camera import Camera, View
from slipangle.envs.render.world.scenery import Scenery

RED, GREEN, BLUE = (255, 0, 0), (0, 255, 0), (0, 0, 255)


def boxes(rectangles):
    table = np.array(rectangles, float)[..., None, :]
    return table[..., :2] + np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * table[..., 2:]


@pytest.mark.parametrize("place", [(3, 2), (-4, -5), (12, 11), (40, 0), (0, -40)])
def test_a_kept_drawing_looks_as_if_drawn_in_place(place):
    def draw(canvas, at=(0, 0)):
        canvas.fill(boxes([0.5, 1, 7, 6]) + at, palette.PANEL, 0.7)
        canvas.fill(boxes([2, 2.3, 3, 3]) + at, palette.WHITE)

    direct, kept = Canvas((16, 16)), Canvas((16, 16))
    direct.pixels[:] = kept.pixels[:] = 0xFF80FF
    draw(direct, place)
    kept.lay(make_sheet((9, 9), draw), *place)
    assert np.abs(direct.finish().astype(int) - kept.finish()).max() <= 3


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


def level(half, z=0.0, slope=0.0):
    return np.array(
        [[(x, y, z + slope * x) for x, y in half * np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])]]
    )


def painted(*faces, pitch=math.pi / 2):
    """Seen from 10 m, at 10 pixels to the metre there, over blue ground."""
    canvas = Canvas((101, 99))
    scene = stage.Stage(canvas.pixels)
    scene.begin(Camera(canvas.size, View(np.zeros(3), 10.0, math.pi / 2, pitch), 100.0))
    for each in (tinted(level(1e4, -1.0), BLUE), *faces):
        scene.add(each)
    scene.paint(Scenery.backdrop)
    return canvas.finish() / 255


@pytest.mark.parametrize("height", [0.0, 5.0])
def test_a_face_covers_the_area_that_perspective_gives_it_with_smooth_edges(height):
    red = painted(tinted(level(1.23, height), RED), pitch=math.pi / 2 - 1e-3)[..., 0]
    assert red.sum() == pytest.approx((2.46 * 100 / (10 - height)) ** 2, rel=0.02)
    assert ((red > 0.1) & (red < 0.9)).sum() > 40


def test_faces_that_cross_hide_each_other_in_either_order():
    rising, falling = tinted(level(2, slope=0.3), RED), tinted(level(2, slope=-0.3), GREEN)
    for frame in (painted(rising, falling), painted(falling, rising)):
        assert (frame[49, 40].tolist(), frame[49, 60].tolist()) == ([0, 1, 0], [1, 0, 0])


def test_a_translucent_face_tints_only_what_is_behind_it():
    frame = painted(tinted(level(1, 1.0), GREEN), tinted(level(3), RED, 0.5))
    assert frame[49, 50] == pytest.approx([0, 1, 0])
    assert frame[49, 70] == pytest.approx([0.5, 0, 0.5], abs=0.01)


def test_many_small_faces_meet_without_seams_even_behind_the_camera(monkeypatch):
    monkeypatch.setattr(stage, "FIRST_ROOM", 16)
    places = np.mgrid[-30:31, -30:31].transpose(1, 2, 0) + np.random.default_rng(0).uniform(
        -0.2, 0.2, (61, 61, 2)
    )
    frame = painted(tinted(quilt(np.pad(places, [(0, 0), (0, 0), (0, 1)])), RED), pitch=0.15)
    assert (frame[50:] == (1, 0, 0)).all()


def test_faces_that_look_away_or_are_not_finite_draw_nothing():
    wrong = [level(2)[:, ::-1], level(2, np.nan), level(2, 1e300), level(2, 11.0), level(0)]
    assert not painted(*(tinted(corners, RED) for corners in wrong))[..., 0].any()
