"""onnxruntime drives as we do, from nothing but the file."""

import json
import sys

import numpy as np
import onnxruntime
import pytest
from env_support import TESTS, run_python, straight, vector
from seeing_support import SIGHTS, drawn_observations, drawn_policy

from slipangle.agents import export_policy, load_policy, train
from slipangle.agents.exporting.graph import onnx_bytes
from slipangle.agents.exporting.metadata import _CHANNELS
from slipangle.agents.policies.loading import stored_policy
from slipangle.envs.core.actions import CHANNELS
from slipangle.envs.policies.sight import split
from slipangle.physics import InputError, load_car
from slipangle.physics.common.errors import MissingExtraError

SHIPPED = [("pretrained", f"{task}-v{n}") for task in ("Racing", "Drift", "StuntJump") for n in (0, 1)]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "robot" / "policy.onnx"


def opened(path):
    """The file's function, and its metadata."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    about = {key: json.loads(text) for key, text in session.get_modelmeta().custom_metadata_map.items()}

    def run(seen):
        image, state = split(seen) if session.get_inputs()[0].name == "image" else (None, np.float32(seen))
        given = {"image": image, "observation": state}
        return session.run(["action"], {each.name: given[each.name] for each in session.get_inputs()})[0]

    return run, about


@pytest.mark.parametrize(("name", "task"), [*SHIPPED, ("any-car", "Racing-v1")])
def test_onnxruntime_agrees_on_what_a_shipped_policy_sees(name, task, path):
    returned, policy = export_policy(name, path, task=task), stored_policy(name, task)
    run, about = opened(path)
    assert about == returned
    envs = vector(16, f"slipangle/{task}", **policy.header.env | {"car": about["car"]["settings"]})
    envs.reset(seed=0)
    seen = np.vstack(envs.rollout(policy, 60, autoreset=True, keep=["observation"]).trajectory["observation"])
    for rows in (seen, seen[-1:]):
        assert run(rows) == pytest.approx(policy(rows), abs=1e-5, rel=0)
    assert about["observation_scales"] == envs.observation_scales
    assert (*about["observation_names"], *about["action_names"]) == envs.observation_names + envs.action_names
    assert about["control_hz"] == envs.settings.control_hz


@pytest.mark.parametrize(("name", "task"), [("pretrained", "PixelRacing-v0"), ("onboard", "Racing-v1")])
def test_onnxruntime_agrees_on_the_pictures_that_a_shipped_policy_sees(name, task, path):
    about, policy = export_policy(name, path, task=task), stored_policy(name, task)
    envs = vector(16, f"slipangle/{task}", **policy.header.env)
    seen = given = envs.reset(seed=0)[0]
    if about["observation_names"]:
        columns = [*map(envs.observation_names.index, about["observation_names"])]
        given = seen | {"state": seen["state"][:, columns]}
    assert opened(path)[0](given) == pytest.approx(load_policy(name, envs)(seen), abs=1e-5, rel=0)


@pytest.mark.parametrize("algo", ["ppo", "sac"])
def test_a_run_is_exported_and_the_graph_tames_its_input(algo, runs, path):
    export_policy(runs[algo], path)
    wild = np.random.default_rng(0).normal(0, 4, (50, 63))
    wild[0, :3] = np.nan, np.inf, -np.inf
    expected = load_policy(runs[algo], vector(1))(np.nan_to_num(wild).clip(-5, 5))
    assert opened(path)[0](wild) == pytest.approx(expected, abs=1e-5, rel=0)


def test_the_file_alone_turns_physical_readings_into_the_envs_observation(tiny, tmp_path, path):
    rays = {"count": 3, "field_of_view": 180, "reach": 8}
    env = {"sensors": ["range_finders", "motion"], "range_finders": rays, "actions": ["pedal", "steer"]}
    conditions = {"observation_delay": [0, 2], "action_delay": 1, "pushes": {"speed": 0.5}}
    config = tiny({"ppo.activation": "tanh", "env": env | conditions | {"pedal_aid": True}, "steps": 128})
    train(config, tmp_path / "run")
    export_policy(tmp_path / "run/policy.npz", path)
    run, about = opened(path)
    assert about["sensors"] == {"range_finders": rays | {"target": "edge"}, "motion": {}}
    assert [about["conditions"][name] for name in ("observation_delay", "action_delay")] == [[0, 2], 1]
    assert about["conditions"]["pushes"]["speed"] == 0.5
    assert about["aids"]["pedal_aid"]["speed"] == pytest.approx(np.sqrt(9.81 * 2.31))

    envs = vector(1, track=straight(width=10), pedal_aid=True, **env)
    seen, _ = envs.reset(seed=0, options={"speed": 12, "offset": 1, "distance": 50})
    known = {
        "range_finders.ray_0": 6,
        "range_finders.ray_1": np.inf,
        "range_finders.ray_2": 4,
        "motion.vx": 12,
    }
    built = [
        (np.clip(known.get(each["name"], 0), each["low"], each["high"]) - each["offset"]) / each["scale"]
        for each in about["observation_scales"]
    ]
    assert built == pytest.approx(seen[0], abs=1e-4)
    assert run([built]) == pytest.approx(load_policy(tmp_path / "run", envs)(seen), abs=1e-4)


def test_a_car_that_is_given_the_files_commands_drives_as_in_the_env(tiny, tmp_path, path):
    env = {"car": "f1tenth", "actions": ["speed", "steer_angle"], "action_ranges": {"speed": [1, 5]}}
    first = {"speed": 0.5, "steer_angle": -0.1}
    train(tiny({"env": env | {"pedal_aid": True}, "initial_actions": first, "steps": 128}), tmp_path / "run")
    export_policy(tmp_path / "run", path)
    run, about = opened(path)
    speed, angle = about["action_scales"]
    assert (speed["unit"], speed["low"], speed["high"], angle["unit"], about["aids"]) == (
        "m/s",
        1,
        5,
        "rad",
        {},
    )
    envs = vector(1, track=straight(width=20), **env)
    action = run(envs.reset(seed=0)[0])
    envs.rollout(np.tile(action, (40, 1, 1)))
    commands = [
        each["offset"] + each["scale"] * value for each, value in zip((speed, angle), action[0], strict=True)
    ]
    assert np.ravel([*envs.telemetry("speed", "steer_angle").values()]) == pytest.approx(commands, rel=0.02)


def test_every_channel_is_described():
    assert _CHANNELS.keys() == {*CHANNELS}


def test_scales_and_aids_follow_the_car(path):
    about = export_policy("any-car", path, car="f1tenth")
    car = load_car("f1tenth")
    assert load_car(about["car"]["settings"]) == car
    assert about["observation_scales"][0]["scale"] == pytest.approx(6 * np.sqrt(9.81 * car.chassis.wheelbase))
    assert [*about["aids"]] == ["pedal_aid"]
    assert [*export_policy("pretrained", path, task="StuntJump-v1")["aids"]] == ["pedal_aid", "jump_aid"]
    assert export_policy("pretrained", path, task="stunt")["aids"] == {}


def test_a_run_of_the_first_release_gives_its_conditions_from_its_config(path):
    run = TESTS / "data/release-0.1.0/run"
    assert export_policy(run, path)["conditions"]["action_delay"] == 0
    assert export_policy(run / "policy.npz", path)["conditions"] is None


def test_it_needs_no_torch(path):
    call = f"export_policy('any-car', {str(path)!r})"
    run_python(f"import sys; sys.modules['torch'] = None; from slipangle.agents import export_policy; {call}")
    assert opened(path)[1]["env_id"] == "slipangle/Racing-v1"


def test_without_the_extra_it_gives_the_install_line(path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(MissingExtraError, match=r"pip install 'slipangle\[export\]'"):
        export_policy("any-car", path)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"policy": "scripted"}, "reads the true state; give a trained policy"),
        ({"policy": "pretrained"}, "needs its task"),
        ({"policy": "nowhere"}, "is not found"),
        ({"policy": print}, "must be .* a path"),
        ({"task": "drift"}, "was trained on .*Racing-v1, not drift"),
        ({"car": "motorcycle"}, "entries, which are not the"),
        ({"out": "policy.npz"}, r"ends in \.onnx"),
    ],
)
def test_a_mistake_is_refused_and_the_old_file_stays(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (old := tmp_path / "old.onnx").write_text("old")
    with pytest.raises(InputError, match=message):
        export_policy(**{"policy": "any-car", "out": old} | arguments)
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(old, "old")]


@pytest.mark.parametrize("entries", [0, 3])
@pytest.mark.parametrize("sight", SIGHTS, ids=str)
def test_onnxruntime_agrees_on_every_kind_of_image(sight, entries):
    policy = drawn_policy(sight, entries)
    seen = drawn_observations(policy, 5)
    run, _ = opened(onnx_bytes(policy, {"usage": ""}))
    assert run(seen) == pytest.approx(policy(seen), abs=1e-5, rel=0)
