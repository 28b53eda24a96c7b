import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slipangle.physics import SURFACE_NAMES, InputError, Patch, load_track
from slipangle.physics.tracks.loading import COURSE_FILES

STRAIGHT, HALF = "straight = 200", "turn_left = 180; radius = 50"


def text(top, *sections):
    return "\n[[section]]\n".join([top, *sections]).replace("; ", "\n") + "\n"


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    folder = tmp_path_factory.mktemp("courses")

    def write_and_load(top, *sections, name="mine.toml", encoding="utf-8", **options):
        (folder / name).write_text(text(top, *sections), encoding=encoding)
        return load_track(folder / name, **options)

    return write_and_load


def at(track, field, distance):
    return np.interp(distance, track.distance, getattr(track, field))


@pytest.mark.parametrize("transition", [0, 10, 30])
@pytest.mark.parametrize(("turn", "side"), [("turn_left", 1), ("turn_right", -1)])
def test_a_bend_keeps_its_angle_and_is_shifted_as_by_a_road_builders_spiral(load, turn, side, transition):
    track = load(f"transition = {transition}", STRAIGHT, f"{turn} = 90; radius = 40", "straight = 100")
    shift = transition**2 / (24 * 40) - transition**3 / (240 * 40**2)
    assert (track.name, track.closed, track.length) == ("mine", False, pytest.approx(300 + 20 * np.pi))
    assert track.heading[-1] == pytest.approx(side * np.pi / 2)
    assert at(track, "curvature", 200 + 10 * np.pi) == pytest.approx(side / 40)
    assert (track.x[-1], side * track.y[-1]) == pytest.approx((240 + shift, 140 + shift), abs=0.07)


def test_slopes_meet_in_parabolas_and_reach_their_height(load):
    track = load("blend = 40", STRAIGHT, STRAIGHT + "; rise = 20", STRAIGHT)
    # A vertical curve lies an eighth of its length times the change of grade from the corner.
    assert at(track, "z", [100, 200, 300, 400, 600]) == pytest.approx([0, 0.5, 10, 19.5, 20], abs=0.01)


def test_bank_lifts_the_outside_of_either_bend(load):
    bends = (f"turn_{side} = 180; radius = 50; bank = 10" for side in ("left", "right"))
    track = load("", *bends, STRAIGHT + "; bank = 3")
    assert np.degrees(at(track, "bank", [78, 235, 420])) == pytest.approx([-10, 10, 3])


def test_a_section_changes_the_road_for_its_own_length_alone(load):
    own = '; width = 6; runoff = 1; runoff_right = 0; surface = "ice"; runoff_surface = "gravel"'
    track = load("width = 10; runoff_left = 4", STRAIGHT, STRAIGHT + own, STRAIGHT)
    expected = {"width_left": [5, 3, 5], "runoff_left": [4, 1, 4], "runoff_right": [8, 0, 8]}
    for field, values in expected.items():
        assert at(track, field, [100, 201, 500]) == pytest.approx(values)
    layers = track.surface, track.runoff_surface_right
    surfaces = [[SURFACE_NAMES[layer[sample]] for layer in layers] for sample in (99, 100, 200)]
    assert surfaces == [["asphalt", "grass"], ["ice", "gravel"], ["asphalt", "grass"]]


def test_patches_count_from_their_section_and_follow_each_other(load):
    patches = (
        '[{start = 20, length = 8, end_height = 2}, {length = 12, depth = 3}, {surface = "ice", left = 0}]'
    )
    assert load("", STRAIGHT, f"straight = 100; patches = {patches}").patches == (
        Patch(start=220, length=8, end_height=2),
        Patch(start=228, length=12, depth=3),
        Patch(start=240, length=60, surface="ice", left=0),
    )


def test_a_narrow_course_is_a_model(load):
    track = load("width = 0.8; closed = true", *["straight = 4", "turn_left = 180; radius = 1.5"] * 2)
    assert (track.runoff_right.max(), track.kerb_right.max()) == pytest.approx((0.8, 0.12))
    assert track.spacing <= 0.2


def test_a_loop_that_closes_is_laid_as_written(load):
    track = load("closed = true", STRAIGHT, HALF, STRAIGHT, HALF)
    assert (track.closed, track.notes) == (True, ())
    assert at(track, "heading", [100, 457]) == pytest.approx([0, np.pi], abs=1e-3)
    assert np.ptp(track.y) == pytest.approx(100 + 10**2 / (12 * 50), abs=0.05)


def test_a_small_miss_is_closed_with_a_note(load):
    track = load("closed = true", "straight = 205; rise = 0.5", HALF, STRAIGHT, HALF.replace("180", "180.3"))
    assert track.closed
    assert re.fullmatch(r"Altered the bends to close a miss of 5\.\d m", *track.notes)
    assert track.curvature.max() == pytest.approx(1 / 50, rel=0.1)


def test_the_lengths_that_a_message_offers_close_the_loop(load):
    sections = [line for turn in (70, 130, 160) for line in (STRAIGHT, f"turn_right = {turn}; radius = 30")]
    with pytest.raises(InputError, match="does not close: it ends") as error:
        load("closed = true", *sections)
    for length, number in re.findall(r"(straight = [\d.]+) in section (\d)", str(error.value)):
        sections[int(number) - 1] = length
    assert load("closed = true", *sections).notes == ()


WRONG = [
    (("closed = true", STRAIGHT, HALF), "add up to 180 degrees to the left.*turn 180 more"),
    (("closed = true", "turn_right = 350; radius = 50"), "turn 10 more to the right"),
    (("closed = true", "straight = 230", HALF, STRAIGHT, HALF), r"ends 30\.0 m past the start"),
    (("closed = true", HALF, HALF.replace("50", "70")), "change a bend or add a straight"),
    (("closed = true", STRAIGHT), "change a bend"),
    (("closed = true", HALF, HALF + "; rise = 3"), "rises add up to 3 m"),
    (("",), "section is missing"),
    (("section = []",), "has 0 sections"),
    (("section = [1]",), "section 1: 1 must be a table"),
    (("[section]; straight = 5",), r"must be a list.*\[\[section\]\]"),
    (("", *["straight = 1"] * 2001), "needs from 1 to 2,000"),
    (("widht = 3", STRAIGHT), "widht is not a setting; did you mean 'width'"),
    (("", STRAIGHT, 'name = "esses"; radus = 3'), r"section 2 \('esses'\): radus .* did you mean 'radius'"),
    (("", "turn_left = 90"), "section 1: a bend needs a radius"),
    (("", STRAIGHT + "; radius = 9"), "section 1: a straight has no radius"),
    (("", STRAIGHT + "; " + HALF), "section 1: needs exactly one of"),
    (("", "straight = -5"), "section 1: straight = -5 must be at least"),
    (("", "straight = nan"), "section 1: straight = nan must be"),
    (("", "turn_left = 90; radius = 5"), "section 1: radius = 5 is too tight .* at least 7.8"),
    (("", "straight = 5; rise = 9"), "section 1: rise = 9 is steeper"),
    (("", STRAIGHT + '; surface = "ise"'), "section 1: surface = 'ise' is unknown; did you mean 'ice'"),
    (("", STRAIGHT + "; patches = [{}, {dept = 1}]"), "section 1: patch 2: dept .* did you mean 'depth'"),
    (("", STRAIGHT + "; patches = [{start = 200}]"), "section 1: patch 1: starts at 200 m, in a section of"),
    (("", STRAIGHT, STRAIGHT + "; patches = [{length = 201}]"), "section 2: patch 1: .* past the end"),
    (("", STRAIGHT + "; patches = [{length = 9, depth = 1}, {depth = 2}]"), "0 m and 9 m touch"),
    (("", "straight = 1e5", STRAIGHT), "must be from 2 to 100,000 m"),
    (("width = 0.1", "straight = 1e5"), "at most 500,000"),
    (("", "straight = 1,5"), r"not valid TOML.*line 3"),
    (("a = " + "[" * 5000,), "not valid TOML"),
]


@pytest.mark.parametrize(("parts", "message"), WRONG, ids=[message for _, message in WRONG])
def test_a_mistake_is_named_with_its_file_and_section(load, parts, message):
    with pytest.raises(InputError, match=rf"mine\.toml: .*{message}"):
        load(*parts)


def test_a_course_saved_by_notepad_loads_and_takes_no_options(load):
    assert load("", STRAIGHT, name="mine.toml.txt", encoding="utf-16").length == pytest.approx(200)
    with pytest.raises(InputError, match="a course file takes no width"):
        load("", STRAIGHT, scale=2)


def test_the_manuals_example_is_a_loop_with_a_ramp_and_a_gap(load):
    page = (Path(__file__).parents[4] / "docs/guides/courses.md").read_text(encoding="utf-8")
    track = load(re.search("```toml\n(.*?)```", page, re.DOTALL)[1])
    assert (track.closed, track.notes) == (True, ())
    assert track.ground_height([54, 62]) == pytest.approx([0.75, -2], abs=1e-3)


def sizes(low, high):
    return st.floats(np.log(low), np.log(high)).map(np.exp)


SHAPES = st.one_of(
    st.builds("straight = {}".format, sizes(0.01, 500)),
    st.builds(
        "turn_{} = {}; radius = {}".format,
        st.sampled_from(["left", "right"]),
        sizes(0.01, 400),
        sizes(8, 200),
    ),
)
ROADS = st.builds(
    "; width = {}; runoff = {}; bank = {}".format, sizes(0.5, 12), st.floats(0, 50), st.floats(-45, 45)
)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(SHAPES, ROADS), max_size=4), st.floats(0, 1000), st.floats(0, 1000))
def test_any_sections_make_a_track_and_twice_round_a_half_turn_makes_a_loop(load, drawn, transition, blend):
    sections, top = ["straight = 3", *map("".join, drawn)], f"transition = {transition}; blend = {blend}"
    load(top, *sections)
    turn = sum(
        float(size) * (1 if side == "left" else -1)
        for side, size in re.findall(r"turn_(\w+) = (.*?);", "".join(sections))
    )
    sections.append(f"turn_left = {(179 - turn) % 360 + 1}; radius = 20")
    track = load(top + "; closed = true", *sections * 2)
    assert (track.closed, track.notes) == (True, ())


@pytest.mark.parametrize("name", [path.stem for path in COURSE_FILES])
def test_a_built_in_course_needs_no_repair_and_its_legs_keep_apart(name):
    track = load_track(name)
    assert (track.name, track.notes, track.file) == (name, (), None)
    plan, apart = track.x + 1j * track.y, np.abs(track.distance[:, None] - track.distance)
    reach = np.maximum(track.width_left + track.runoff_left, track.width_right + track.runoff_right)
    overlap = np.abs(plan[:, None] - plan) < reach[:, None] + reach
    other_leg = np.minimum(apart, track.length - apart) > 130
    assert not (overlap & other_leg & (np.abs(track.z[:, None] - track.z) < 5)).any()
