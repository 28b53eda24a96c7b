"""Records what the tests of this folder hold still, from whichever release is imported.

    PYTHONPATH=tests python -m promises.record

The stored files are from 0.1.0. Record again only to correct a wrong result, and keep just the lines of
digests.json that the correction changes.
"""

import json
import tempfile
from pathlib import Path

import gymnasium as gym
from promises import interface, scenarios
from promises.scenarios import DATA, IDS

from slipangle.agents import load_policy
from slipangle.physics import Simulation, Snapshot, load_track

PRESETS = sorted({case["car"] for case in scenarios.SETTINGS.values() if isinstance(case.get("car"), str)})


def save(name, values):
    lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in values.items())
    (DATA / name).write_text("{\n" + ",\n".join(lines) + "\n}\n")


def names_of(task):
    env = gym.make(IDS[task], num_tracks=1).unwrapped
    info = env.reset()[1]
    numbers = [name for name, value in info.items() if not isinstance(value, str | dict)]
    return {"info": numbers, "terms": list(info["reward_terms"]), "signals": list(env.telemetry())}


def record_inputs():
    for name in sum(scenarios.SAVED.values(), ()):
        load_track(name).save(DATA / f"{name}.npz")
    for task in IDS:
        envs = scenarios.snapshot_env(task)
        envs.rollout(load_policy("pretrained", envs), [40, 150, 220, 300], autoreset=True)
        envs.get_state().save(DATA / f"snapshot-{task}.npz")
    generated = gym.make_vec(IDS["racing"], 1, num_tracks=2).unwrapped
    generated.reset(seed=0)
    generated.get_state().save(DATA / "snapshot-generated.npz")
    save("names.json", {task: names_of(task) for task in IDS} | {"car": list(Simulation().telemetry())})
    save("generated.json", {name: scenarios.outline(load_track(name)) for name in scenarios.GENERATED})
    with tempfile.TemporaryDirectory() as folder:
        parts = interface.python_names(), interface.env_names(), interface.flags()
        for name, lines in zip(("python", "envs", "flags"), parts, strict=True):
            (DATA / f"{name}.txt").write_text("\n".join(sorted({*lines})) + "\n")
        (DATA / "json.txt").write_text("\n".join(sorted({*interface.json_keys(Path(folder))})) + "\n")


def record_digests():
    names = json.loads((DATA / "names.json").read_text())
    digests = {f"simulation {car}": scenarios.simulate(car, names["car"]) for car in PRESETS}
    for task in IDS:
        digests |= {f"{task} {case}": scenarios.run(task, case, names[task]) for case in scenarios.SETTINGS}
        envs = scenarios.snapshot_env(task)
        observations = envs.set_state(Snapshot.load(DATA / f"snapshot-{task}.npz"))
        digests[f"{task} snapshot"] = scenarios.drive(envs, observations, None, 100, names[task])
    save("digests.json", digests)


if __name__ == "__main__":
    if not (DATA / "names.json").exists():
        record_inputs()
    record_digests()
