"""What the sensors show of other cars, against plane geometry."""

import numpy as np
import pytest
from env_support import WHEELBASE, G, vector
from race_support import LENGTH, WIDTH, coast, put, race, run

from slipangle.physics import load_track


def named(envs, observations):
    return dict(zip(envs.observation_names, observations.T, strict=True))


def test_rivals_are_listed_nearest_first_ahead_and_behind():
    envs = race(5, sensors="rivals", rivals={"ahead": 2, "behind": 2})
    seen = named(
        envs,
        put(envs, distance=[200, 230, 210, 190, 600], offset=[0, 1, -2, 3, 0], speed=[20, 25, 18, 30, 0])[0],
    )
    own = {name.removeprefix("rivals."): values[0] for name, values in seen.items()}
    for place, gap, aside, speed in ("ahead_0", 10, -2, -2), ("ahead_1", 30, 1, 5), ("behind_0", -10, 3, 10):
        wanted = 1 - abs(gap) / (40 * WHEELBASE), 2 * gap / (4 * WHEELBASE + abs(gap)), aside / WHEELBASE
        assert [own[f"{name}_{place}"] for name in ("near", "gap", "aside")] == pytest.approx(
            wanted, abs=1e-3
        )
        assert own[f"speed_{place}"] == pytest.approx(speed / np.sqrt(G * WHEELBASE), abs=1e-3)
    assert not any(value for name, value in own.items() if name.endswith("behind_1"))
    assert not any(values[4] for values in seen.values())


def test_contact_and_slipstream_are_felt():
    envs = race(sensors=("contact", "slipstream"))
    seen = named(envs, put(envs, distance=[100, 104.1], speed=[23, 20])[0])
    assert seen["slipstream.strength"] == pytest.approx([20 / 23, 0], abs=0.02)
    seen = named(envs, envs.step(coast(envs))[0])
    assert seen["contact.touching"].all()
    assert seen["contact.impact"] == pytest.approx(3 / np.sqrt(G * WHEELBASE), rel=0.03)


def test_a_car_alone_reads_zeros():
    assert not vector(2, sensors=("rivals", "contact", "slipstream")).reset()[0].any()


FANS = {
    "lidar": {"count": 720, "field_of_view": 360, "reach": 30},
    "range_finders": {"count": 720, "field_of_view": 360, "reach": 30, "target": "wall"},
}


def scans(sensor, grid=3, track=None, **places):
    envs = race(grid, sensors=sensor, **{sensor: FANS[sensor]}, **({"track": track} if track else {}))
    return envs, 30 * put(envs, **places)[0]


def to_boxes(envs, car):
    """The range along each ray to the nearest side of another car."""
    now, middle = envs.telemetry("x", "y", "yaw"), envs.batch.fleet.cars.read("spec.outline.centre")[0, 0]
    places, turns = now["x"] + 1j * now["y"], np.exp(1j * now["yaw"])
    corners = (
        middle + np.array([1, 1, -1, -1]) * LENGTH / 2 + np.array([1j, -1j, -1j, 1j]) * WIDTH / 2
    ) * turns[:, None]
    starts = np.delete(corners + (places - places[car])[:, None], car, axis=0)
    sides, starts = (np.roll(starts, 1, axis=1) - starts).ravel(), starts.ravel()
    rays = turns[car] * np.exp(2j * np.pi * (np.arange(720)[:, None] - 360) / 720 + 1e-9j)
    ranges, shares = ((starts.conj() * each).imag / (rays.conj() * sides).imag for each in (sides, rays))
    return np.where((ranges > 0) & (shares >= 0) & (shares <= 1), ranges, np.inf).min(axis=1)


@pytest.mark.parametrize("sensor", FANS)
def test_rays_end_on_the_other_cars(sensor):
    places = {"distance": np.array([100, 108, 96]), "offset": [0, 1.5, -3], "heading": [0.2, 1.0, -0.1]}
    envs, ranges = scans(sensor, **places)
    walls = scans(sensor, **places | {"distance": [100, 300, 500]})[1]
    for car in range(3):
        wanted = np.minimum(walls[car], to_boxes(envs, car))
        assert (wanted < walls[car]).sum() > 50
        assert (abs(ranges[car] - wanted) < 0.03).mean() > 0.99


@pytest.mark.parametrize("sensor", FANS)
def test_rays_miss_a_car_in_the_air_on_another_level_or_passing_through(sensor):
    clear = scans(sensor, 2, distance=[100, 500])[1][0]
    assert (scans(sensor, 2, distance=[100, 108], height=[0, 2])[1][0] == clear).all()

    angle = np.linspace(0, 2 * np.pi, 200, endpoint=False)
    eight = load_track(np.column_stack([200 * np.cos(angle), 80 * np.sin(2 * angle)]), closed=True)
    near, far = (eight.length * np.array([0.25, share]) - [8, 0] for share in (0.75, 0.5))
    assert (scans(sensor, 2, eight, distance=near)[1][0] == scans(sensor, 2, eight, distance=far)[1][0]).all()

    envs, _ = scans(sensor, 2, distance=[100, 108], offset=[0, 11])
    run(envs, 33, coast(envs))
    assert envs.telemetry()["passes_through"][1]
    assert 30 * envs.step(coast(envs))[0][0] == pytest.approx(clear, abs=0.05)
