import numpy as np
import pytest
import yaml
from PIL import Image
from track_files import PUBLIC, distance_from, needs_public_tracks

from slipangle.physics import InputError, load_track

CELL, WALL, UNKNOWN, FREE = 0.05, 0, 205, 254
X, Y = np.meshgrid(*[(np.arange(480) + 0.5) * CELL - 12] * 2)
RADIUS = np.hypot(X, Y)
DRAWN = np.where(abs(abs(RADIUS - 8) - 1) < CELL, WALL, FREE)


def from_slam():
    """The same ring, with a room, a dead end to each side, a crack across the island, and specks."""
    free = (
        (abs(RADIUS - 8) < 1)
        | ((X > 9.4) & (X < 11.5) & (abs(Y) < 2))
        | ((X > 8) & (X < 10) & (abs(Y) < 0.4))
    )
    free |= (abs(X) < 0.5) & (Y > 3) & (Y < 11.5) | (abs(Y - 1) < CELL) & (RADIUS < 8)
    return np.where(free & (np.random.default_rng(0).random(X.shape) > 0.002), FREE, UNKNOWN)


@pytest.fixture
def load_map(tmp_path):
    def save_and_load(cells, name="map.png", options=(), **stated):
        Image.fromarray(cells[::-1].astype(np.uint8)).save(tmp_path / name)
        stated = {"image": name, "resolution": CELL, "origin": [-12, -4, 0], "occupied_thresh": 0.65} | stated
        (tmp_path / "map.yaml").write_text(yaml.dump(stated))
        return load_track(tmp_path / "map.yaml", **dict(options))

    return save_and_load


@pytest.mark.parametrize(
    ("cells", "stated"),
    [
        (DRAWN, {}),
        (255 - DRAWN, {"negate": 1}),
        (DRAWN, {"image": "/home/robot/maps/map.png"}),
        (from_slam(), {"name": "map.pgm", "free_thresh": 0.25, "mode": "trinary"}),
    ],
    ids=["drawn", "negated", "moved", "slam"],
)
def test_the_loop_of_a_map_is_its_road(load_map, cells, stated):
    track = load_map(cells, **stated)
    assert track.closed
    assert np.hypot(track.x, track.y - 8) == pytest.approx(8, abs=0.1)
    assert track.width_left + track.width_right == pytest.approx(1.9, abs=0.15)
    assert (track.x[0], track.y[0], track.heading[0]) == pytest.approx((0, 0, 0), abs=0.15)
    assert track.runoff_left.max() == track.runoff_right.max() == 0


def test_the_origin_turns_the_map_and_the_first_row_is_its_top(load_map):
    track = load_map(np.vstack([DRAWN, np.full((100, 480), FREE)]), origin=[0, 0, np.pi / 2])
    assert np.hypot(track.x + 12, track.y - 12) == pytest.approx(8, abs=0.05)


def test_the_road_passes_a_block_on_its_wider_side(load_map):
    track = load_map(np.where(np.hypot(X - 7.6, Y) < 0.2, WALL, DRAWN))
    assert track.x.max() > 8.15


@pytest.mark.parametrize(
    ("cells", "stated", "message"),
    [
        (np.where(abs(RADIUS - 9) < CELL, WALL, FREE), {}, "no loop"),
        (np.where((RADIUS < 9) & (RADIUS > 0.5), FREE, WALL), {}, "no loop"),
        (np.where((abs(Y) < 0.1) & (X > 0), WALL, DRAWN), {}, "no loop"),
        (0 * DRAWN, {}, "no loop"),
        (DRAWN, {"image": "absent.pgm"}, "'absent.pgm' is not a file"),
        (DRAWN, {"image": "map.yaml"}, "map.yaml is not a whole PNG"),
        (DRAWN, {"resolution": 0}, "resolution = 0 must be"),
    ],
    ids=["room", "pillar", "blocked", "black", "no image", "not an image", "resolution"],
)
def test_a_map_with_no_track_says_why(load_map, cells, stated, message):
    with pytest.raises(InputError, match=message):
        load_map(cells, **stated)


def test_the_image_alone_asks_for_its_yaml(load_map, tmp_path):
    load_map(DRAWN)
    with pytest.raises(InputError, match="give the YAML file"):
        load_track(tmp_path / "map.png")


@needs_public_tracks
@pytest.mark.parametrize("name", ["Montreal", "Spielberg", "YasMarina"])
def test_a_public_map_gives_its_published_centre_line(name):
    track = load_track(PUBLIC / "f1tenth" / f"{name}_map.yaml")
    centre = np.loadtxt(PUBLIC / "f1tenth" / f"{name}_centerline.csv", delimiter=",")
    assert np.percentile(distance_from(track, centre), 95) < 0.15
