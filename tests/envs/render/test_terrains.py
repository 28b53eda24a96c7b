"""Terrains in the renderer and the camera, held to the ground of the physics."""

import tracemalloc

import numpy as np
import pytest
from env_support import OFF_ROAD, assert_same, single, wild_actions
from pictures import survey
from scenes import CAR, HEIGHT, SIZE, STRAIGHT, changed, picture, pixels_of, scene_on

from slipangle.envs import Label, Recorder, load_recording
from slipangle.envs.render.raster import palette
from slipangle.envs.render.renderer import Renderer
from slipangle.envs.render.scene import Scene
from slipangle.envs.render.world.camera import CAMERAS, aim_at
from slipangle.envs.render.world.relief import DrawnTerrain
from slipangle.envs.render.world.triangles import errors_of, triangles
from slipangle.physics import SURFACE_NAMES, Terrain, flat_terrain, generate_terrain
from support import shaped

_HILLS = generate_terrain(difficulty=1, size=60)
_HEIGHTS = _HILLS.heights[:101] + 700
_HEIGHTS[44:57, 54:67] = _HEIGHTS[50, 60]  # The top view has the heading of a car that stands level.
HILLS = Terrain(_HEIGHTS, 0.5, _HILLS.surface[:101], origin=(500_000, 4_000_000))
FLAT = flat_terrain()
LABELS = np.array([Label.ROAD if name == "asphalt" else Label[name.upper()] for name in SURFACE_NAMES])
LENS = {"size": (96, 128), "field_of_view": 80}
VIEWS = {
    "onboard": LENS | {"view": "onboard", "position": (0.5, 0.1, 2.6), "pitch": 20, "roll": -8},
    "top": LENS | {"view": "top", "size": 256, "position": (0, 0, 40), "pitch": 90},
}


def scene_at(terrain, x=0.0, y=0.0, yaw=0.0, **goal):
    signals = scene_on(STRAIGHT, x=x, y=y, yaw=yaw, z=terrain.ground_height(x, y) + HEIGHT).signals
    kept = {name: each for name, each in signals.items() if name not in ("distance", "offset")}
    return Scene(terrain, CAR, kept | {name: np.array(each, float) for name, each in goal.items()})


def pixels_at(scene, points, camera):
    drawn = DrawnTerrain(scene.track, 1.0)
    return CAMERAS[camera](scene, aim_at(scene, drawn), drawn, SIZE).project(np.array(points, float))[0]


def test_triangles_cover_the_grid_without_cracks_and_keep_to_the_tolerance():
    heights, tolerance = _HILLS.heights[:65, :65], 0.1
    found = triangles(errors_of(heights, np.zeros(heights.shape, np.float32), 64), tolerance)
    assert len(found) < 64 * 64
    edges = {(*each[k], *each[(k + 1) % 3]) for each in found.tolist() for k in range(3)}
    open_edges = [(a, b, c, d) for a, b, c, d in edges if (c, d, a, b) not in edges]
    assert all((a == c and a in (0, 64)) or (b == d and b in (0, 64)) for a, b, c, d in open_edges)
    points, covered = np.vstack([np.indices(heights.shape).reshape(2, -1), np.ones(heights.size)]), False
    for corners in found:
        shares = np.linalg.solve(np.vstack([corners.T, np.ones(3)]), points)
        covered |= (inside := (shares > -1e-9).all(axis=0))
        assert np.abs(heights[*corners.T] @ shares[:, inside] - heights.ravel()[inside]).max() <= tolerance
    assert covered.all()


@pytest.mark.parametrize("view", VIEWS)
def test_each_pixel_of_the_camera_lies_on_the_terrain_and_has_its_surface(view):
    labels, _, points = survey(HILLS, VIEWS[view], {"heading": 0.7}, env_id=OFF_ROAD)
    x, y, z = points[ground := np.isin(labels, LABELS)].T
    error = np.abs(HILLS.ground_height(x, y) - z)
    assert ground.mean() > 0.4
    assert np.median(error) < 0.03
    assert error.max() < 0.2
    local = points[..., :2] - HILLS.origin
    columns, rows = (local[ground] / HILLS.spacing).astype(int).T
    assert (LABELS[HILLS.surface[rows, columns]] == labels[ground]).mean() > 0.995
    assert {*labels[ground]} >= {Label.GRASS, Label.ROAD}
    to_edge = np.minimum(local, HILLS.size - local).min(axis=-1)
    assert np.abs(to_edge[labels == Label.WALL]).max() < 0.5
    assert (np.isin(labels, [*LABELS, Label.OWN_CAR]) | (to_edge < 0.05)).all()


@pytest.mark.parametrize("camera", CAMERAS)
def test_each_camera_shows_a_surface_where_the_terrain_has_it(camera):
    plain = shaped(lambda x, y: 0.1 * x + np.sin(y / 5), size=60, spacing=1, surface="grass")
    surface = plain.surface.copy()
    surface[32:36, 38:42] = SURFACE_NAMES.index("ice")
    scene = scene_at(terrain := Terrain(plain.heights, 1, surface, plain.origin))
    points = [(x, y, terrain.ground_height(x, y)) for x, y in [(10, 4), (10, -4)]]
    x, y = pixels_at(scene, points, camera).astype(int).T
    ice, grass = picture(scene, camera=camera)[y, x].astype(float)
    for seen, name in (ice, "ice"), (grass, "grass"):
        paint = np.array(palette.SURFACE[SURFACE_NAMES.index(name)])
        assert seen / seen.sum() == pytest.approx(paint / paint.sum(), abs=0.02)


def test_motion_shows_on_level_ground_far_from_any_edge():
    ground = (picture(scene_at(flat_terrain(2000), x), camera="overhead") for x in (0, 1))
    assert len(changed(*ground, least=2)[0]) > 0.1 * np.prod(SIZE)


def test_the_camera_stays_above_a_hill_behind_the_car():
    scene = scene_at(terrain := shaped(lambda x, y: np.maximum(-x - 2, 0), size=60, spacing=1))
    drawn = DrawnTerrain(terrain, 1.0)
    x, y, z = CAMERAS["follow"](scene, aim_at(scene, drawn), drawn, SIZE).eye
    assert z > terrain.ground_height(x, y) + 1


@pytest.mark.parametrize(
    ("goal", "reach"),
    [
        ({"goal_radius": 3}, (3, 3)),
        ({"goal_heading": np.pi / 2, "goal_length": 6, "goal_width": 2.5}, (1.25, 3)),
    ],
)
def test_a_goal_is_outlined_at_its_place_and_size(goal, reach):
    scene = scene_at(FLAT, yaw=np.pi / 2, goal=(6, 5), **goal)
    x, y = pixels_of(picture(scene, camera="overhead"), palette.GOAL, 50)
    corners = pixels_at(
        scene, [(6 + side * reach[0], 5 - side * reach[1], 0) for side in (-1, 1)], "overhead"
    )
    assert np.array([(x.min(), y.min()), (x.max(), y.max())]) == pytest.approx(corners, abs=4)


@pytest.mark.release
def test_the_largest_terrain_is_drawn_in_little_memory():
    axis = np.arange(4097) * 0.5
    terrain = Terrain(np.add.outer(np.sin(axis / 7), 3 * np.sin(axis / 11)), 0.5)
    picture(scene_at(FLAT))
    tracemalloc.start()
    try:
        for camera in CAMERAS:
            assert picture(scene_at(terrain, 1000, 900), camera=camera, hud=True).std() > 10
        assert tracemalloc.get_traced_memory()[1] < 100e6
    finally:
        tracemalloc.stop()


def test_a_recording_holds_its_terrain_and_goal_and_replays_as_it_was_seen(tmp_path):
    env, frames = single(OFF_ROAD, track=HILLS, render_mode="rgb_array"), []
    with Recorder(env, tmp_path / "drive.parquet"):
        env.reset(seed=0)
        for action in wild_actions(5, 1)[:, 0]:
            frames.append(env.render())
            env.step(action)
    episode, renderer = load_recording(tmp_path / "drive.parquet").episode(), Renderer()
    assert_same(episode.track.heights, HILLS.heights)
    assert_same(episode.signals["goal"][-1], env.unwrapped.telemetry()["goal"][0])
    for index, frame in enumerate(frames):
        assert len(changed(renderer.frame(episode.scene(index)), frame)[0]) < 100
