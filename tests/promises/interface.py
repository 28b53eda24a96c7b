"""Lists the public interface of the installed release: names, arguments, flags and JSON keys."""

import contextlib
import dataclasses
import importlib
import inspect
import io
import json

import gymnasium as gym
import typer
from promises.scenarios import IDS
from pydantic import BaseModel

from slipangle import agents, cli, envs, physics

MODULES = ("", ".physics", ".physics.tracks", ".envs", ".agents", ".plots", ".extend")
UNLISTED = {"slipangle.cli": "main", "slipangle.road_tests": "road_test"}
"""Released, though in no `__all__`."""
TINY = "validation_episodes = 2\n[env]\nnum_tracks = 2\n[ppo]\nnum_envs = 8\nn_steps = 16\nbatch_size = 64"
COMMANDS = [
    "train racing --out run --config tiny.toml --steps 128",
    *(f"eval {task} --policy pretrained --episodes 2" for task in IDS),
    *(f"watch {task} --seconds 0.1 --size 64x64 --video a.mp4 --record {task}.parquet" for task in IDS),
    "replay racing.parquet --size 64x64 --video b.mp4",
    "lab f1tenth",
    "track oval",
    "bench --num-envs 16 --seconds 0 --track oval",
]
_FREE_KEYS = ("end_reasons", "notes")
"""Their own keys depend on what happened."""


def python_names():
    exported = {f"slipangle{each}": importlib.import_module(f"slipangle{each}").__all__ for each in MODULES}
    for module, names in (exported | {module: [name] for module, name in UNLISTED.items()}).items():
        for name in names:
            yield from _described(f"{module}.{name}", getattr(importlib.import_module(module), name))
    yield from _described("DrivingVecEnv", type(agents.make_sb3_env(IDS["racing"], 1, num_tracks=1)))
    yield from (f"TASKS[{word}].env_id = {task.env_id}" for word, task in envs.TASKS.items())
    yield from (f"SURFACE_NAMES[{code}] = {name}" for code, name in enumerate(physics.SURFACE_NAMES))


def _described(path, value):
    yield path
    if inspect.isclass(value) and issubclass(value, BaseModel):
        yield from _settings(path, value)
    elif inspect.isfunction(value) or (inspect.isclass(value) and not issubclass(value, BaseException)):
        yield from _arguments(path, value)
    if inspect.isclass(value):
        ours = [kind for kind in value.__mro__ if kind.__module__.startswith("slipangle")]
        for name in sorted({name for kind in ours for name in vars(kind) if not name.startswith("_")}):
            yield from _described(f"{path}.{name}", inspect.getattr_static(value, name, None))
        if dataclasses.is_dataclass(value):
            yield from (f"{path}.{field.name}" for field in dataclasses.fields(value))


def _arguments(path, function):
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            yield f"{path}({each.kind.description})"
            continue
        yield f"{path}({each.name})"
        if each.kind is not each.KEYWORD_ONLY:
            yield f"{path}({each.name} at {place})"
        if each.default is not each.empty:
            yield f"{path}({each.name} is optional)"


def _settings(path, model):
    for name, field in model.model_fields.items():
        yield f"{path}.{name}"
        for kind in _mentioned(field.annotation):
            if inspect.isclass(kind) and issubclass(kind, BaseModel):
                yield from _settings(f"{path}.{name}", kind)


def _mentioned(annotation):
    return [annotation, *(kind for part in getattr(annotation, "__args__", ()) for kind in _mentioned(part))]


def env_names():
    for env_id in IDS.values():
        env = gym.make(env_id, num_tracks=1, sensors=("range_finders",), range_finders={}).unwrapped
        yield from _keys(f"{env_id} argument", env.settings.model_dump())
        yield from names_of_env(env_id)


def names_of_env(env_id):
    env = gym.make(env_id, num_tracks=1).unwrapped
    yield from _keys(f"{env_id} info", env.reset(seed=0)[1])
    yield from (f"{env_id} default {name} = {value}" for name, value in _flat(env.settings.model_dump()))
    yield from (f"{env_id} signal {name}" for name in env.telemetry())
    yield from (f"{env_id} snapshot field {name}" for name in env.get_state().fields)
    yield f"{env_id} observes {' '.join(env.observation_names)}"
    yield f"{env_id} has a limit of {gym.spec(env_id).max_episode_steps}"


def flags():
    for name, command in typer.main.get_command(cli.app).commands.items():
        for parameter in command.params:
            for flag in (*parameter.opts, *parameter.secondary_opts):
                yield f"slipangle {name} {flag}"
                if not parameter.required:
                    yield f"slipangle {name} {flag} is optional"


def json_keys(folder):
    (folder / "tiny.toml").write_text(TINY)
    for command in COMMANDS:
        out = io.StringIO()
        with contextlib.chdir(folder), contextlib.redirect_stdout(out), contextlib.suppress(SystemExit):
            cli.main([*command.split(), "--json"])
        yield from _keys(" ".join(command.split()[:2]), json.loads(out.getvalue()))
    yield from _keys("config.json", json.loads((folder / "run/config.json").read_text()))
    for task in IDS:
        columns = envs.load_recording(folder / f"{task}.parquet").table.columns
        yield from (f"{task} recording {name}" for name in columns)


def _flat(values, prefix=""):
    for name, value in values.items():
        if isinstance(value, list) and value and isinstance(value[0], dict):
            value = value[0]
        if isinstance(value, dict) and value and name not in _FREE_KEYS:
            yield from _flat(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def _keys(subject, values):
    return (f"{subject} {name}" for name, _ in _flat(values))
