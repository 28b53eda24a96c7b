import json
import tomllib

import pytest
from drive_logs import bicycle_log, noisy, write_csv

from slipangle.physics import load_car

LOG, SHEET = "[red]$x^$'.csv", 'name = "[b]$my^ \\"car\\"\\n$"\nbase = "roadster"\n'


@pytest.fixture(autouse=True)
def files(tmp_path):
    write_csv(tmp_path / LOG, noisy(bicycle_log(seconds=9), yaw_rate=0.002, vy=0.004))
    (tmp_path / "sheet.toml").write_text(SHEET)


@pytest.mark.release
def test_the_command_writes_scores_and_draws_the_car(cli, tmp_path):
    code, out, _ = cli(f"fit {LOG} --car sheet.toml --out cars/fitted.toml --plot fit.svg --json")
    figures, car = json.loads(out), load_car(tmp_path / "cars/fitted.toml")
    assert (code, car.name) == (0, '[b]$my^ "car"\n$ fitted')
    for name in "yaw_rate_rmse", "slip_angle_rmse":
        assert figures[name] < 0.7 * figures["sheet_scores"][name]
    assert figures["settings"]["tyres.sideways.stiffness"]["fitted"] == car.tyres.sideways.stiffness
    assert "Slip angle" in (tmp_path / "fit.svg").read_text()


@pytest.mark.release
def test_the_report_ends_with_ranges_that_are_toml(cli):
    code, out, _ = cli(f"fit {LOG} --car roadster --out fitted.toml")
    ranges = tomllib.loads(out.split("[env.randomize]")[1].removesuffix("Wrote fitted.toml\n"))
    low, high = ranges["tyres.sideways.stiffness"]
    assert code == 0
    assert low < load_car("fitted.toml").tyres.sideways.stiffness < high
    assert "The log could not determine" in out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (f"--out {LOG}", "is one of the logs"),
        ("--out sheet.toml", "also the spec sheet"),
        ("--out sheet.toml/car.toml", "cannot be written"),
        ("--out car.toml --plot fit.gif", "must end in"),
        ("--out car.toml missing.csv", "'missing.csv' is not a file"),
        ("--out car.toml --columns speed=pace", "'pace' is no column"),
    ],
)
def test_a_mistake_stops_it_before_anything_is_written(cli, tmp_path, options, message):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    code, _, error = cli(f"fit {LOG} --car sheet.toml {options}")
    assert (code, error.count("\n")) == (1, 1)
    assert message in error
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
