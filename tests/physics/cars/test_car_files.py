import pytest

from slipangle.physics import Car, InputError, Simulation, load_car
from support import ROADSTER, G, run

SHEET = """\
# Coupé, from the brochure
[chassis]
mass = 1200
wheelbase = 2.5
front_weight = 0.52
com_height = 0.48
drag_area = 0.6

[engine]
torque_curve = [[1000, 150], [4500, 220], [7000, 180]]
max_rpm = 7000

[gearbox]
ratios = [3.6, 2.2, 1.5, 1.2, 1.0]
final_drive = 3.9

[tyres]
radius = 0.31
"""


@pytest.fixture
def save(tmp_path):
    def write(text, name="coupe.toml", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write


def test_a_spec_sheet_gives_a_sound_rear_drive_car(save):
    sim = Simulation(save(SHEET))
    assert sim.cars[0].name == "coupe"
    assert run(sim, 1)["wheel_load"][:2].sum() == pytest.approx(0.52 * 1200 * G, rel=1e-4)
    state = run(sim, 9, throttle=1)
    assert state["speed"] > 100 / 3.6
    assert state["wheel_force_x"][0] < 0 < state["wheel_force_x"][2]
    assert run(sim, 5, brake=1)["speed"] < 0.01


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_files_load_as_editors_save_them(save, encoding, line_end):
    clean = load_car(save(SHEET))
    assert load_car(str(save(SHEET.replace("\n", line_end), encoding=encoding))) == clean


def test_a_base_passes_on_stated_values_and_the_rest_is_derived_afresh(save):
    save('base = "roadster"\n[chassis]\nmass = 2000\n', "heavy.toml")
    heavy = load_car(save('base = "heavy.toml"\n[tyres]\nradius = 0.33\n'))
    assert (heavy.chassis.mass, heavy.chassis.wheelbase, heavy.tyres.radius) == (2000, 2.31, 0.33)
    sags = [run(Simulation(each), 1)["wheel_compression"] for each in (heavy, ROADSTER)]
    assert sags[0] == pytest.approx(sags[1], rel=1e-3)


def test_stating_one_alternative_drops_the_inherited_other():
    geared = load_car({"base": "rally", "gearbox": {"ratios": [3, 2, 1]}})
    assert (geared.gearbox.ratios, geared.gearbox.spacing, geared.gearbox.shift_time) == (
        (3, 2, 1),
        None,
        0.08,
    )
    electric = ROADSTER.replace({"direct_drive.torque_curve": [[30, 900]]})
    assert (electric.engine, electric.gearbox) == (None, None)
    assert (
        ROADSTER.replace({"suspension.spring": 3e4}).replace({"suspension.sag": 0.4}).suspension.spring
        is None
    )
    with pytest.raises(InputError, match="give one or the other"):
        load_car(ROADSTER.stated() | {"direct_drive": {"torque_curve": [[30, 900]]}})


def test_settings_survive_a_round_trip_and_cannot_be_changed_in_place():
    assert load_car(ROADSTER.stated()) == Car(**ROADSTER.model_dump()) == ROADSTER
    with pytest.raises(ValueError, match="frozen"):
        ROADSTER.chassis.mass = 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[chassis]\nmas = 5", "chassis.mas is not a setting; did you mean 'mass'"),
        ("[tires]\nradius = 0.3", "tires is not a setting; did you mean 'tyres'"),
        ("[chassis]\nmass = -5", r"chassis.mass = -5 must be at least 0.5 and at most 100,000 \(kg"),
        ("[chassis]\nmass = nan", "chassis.mass = nan must be a finite number"),
        ("[chassis]\nmass = true", "chassis.mass = True must not be true or false"),
        ('[chassis]\nmass = "1200 kg"', "chassis.mass = '1200 kg' must be a valid number"),
        ("[chassis]\nfront_weight = 52", "chassis.front_weight = 52 must be at least 0.1 and at most 0.9"),
        ("[chassis]\ninertia = [1, 2]", r"chassis.inertia\[2\] is missing"),
        ("[chassis]\ncom_left = 1.0", "chassis.com_left = 1 put the centre of mass .* between the wheels"),
        ("[chassis]\ninertia = [500, 2000, 0.01]", "chassis.inertia = .* fits no rigid body"),
        ("[chassis]\ninertia = [2000, 2000, 0.01]", "chassis.inertia = .* at least 5.08"),
        ("[chassis]\nmass = 20\ndownforce_area = -2", "downforce_area = 2 must be below .* 1"),
        ("[air_control]\npitch = 1e7", "air_control.pitch = 1e.07 must be below"),
        (
            "[direct_drive]\ntorque_curve = [[9, 9]]\n[engine]\nmax_rpm = 5000",
            "engine.torque_curve is missing",
        ),
        ("[[wheels]]\nx = 1\ny = 0\n[[wheels]]\nx = -1\ny = 0\nbrake = 0", "every stated brake is 0"),
        ("chassis = 3", "chassis = 3 must be a table"),
        ('[differential]\ndrive = "4wd"', "differential.drive = '4wd' must be 'front', 'rear' or 'all'"),
        ("[gearbox]\nratios = [1, 2]", r"gearbox.ratios = \[1, 2\] must fall"),
        ("[gearbox]\nshift_up_rpm = 8000", "shift_up_rpm = 8000 must be below engine.max_rpm, which is 6900"),
        (
            "[engine]\ntorque_curve = [[3000, 1], [2000, 1]]",
            "engine.torque_curve = .* rises from point to point",
        ),
        ("[tyres.sideways]\npeak_slip = 40", "tyres.sideways: sliding_slip = 40 must be above peak_slip"),
        ("[suspension]\nspring = 1000\ntravel = 0.1", "spring = 1000, so it rests on its hard stop"),
        ("[[wheels]]\nx = 1\ny = 0", "wheels = .* at least 2"),
        (
            "[[wheels]]\nx = 1\ny = 0\n[[wheels]]\nx = -1\ny = 0\nradus = 1",
            r"wheels\[1\].radus is not a setting",
        ),
        ("[chassis\nmass = 5", "is not valid TOML: .*line 2"),
    ],
)
def test_a_wrong_file_names_the_file_the_field_the_value_and_what_is_allowed(save, text, message):
    with pytest.raises(InputError, match=f"coupe.toml: .*{message}") as error:
        load_car(save(f'base = "roadster"\n{text}'))
    assert "\n" not in str(error.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SHEET.replace("mass = 1200", ""), r"chassis.mass is missing \(kg"),
        ("", "chassis is missing"),
        ('base = "coupe.toml"', "goes round in a circle"),
        ('base = "rodster"', "base = 'rodster' is neither a file nor a preset; did you mean 'roadster'"),
        ("#" * 1_000_001, "larger than the limit"),
    ],
    ids=range(5),
)
def test_an_incomplete_file_says_what_is_wrong(save, text, message):
    with pytest.raises(InputError, match=message):
        load_car(save(text))


@pytest.mark.parametrize(
    ("source", "message"), [("no.toml", "neither a file nor a preset"), (3, "car = 3 must be")]
)
def test_a_wrong_source_is_refused(source, message):
    with pytest.raises(InputError, match=message):
        load_car(source)
