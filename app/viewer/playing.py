"""A person at the wheel, in a race or against the ghost of a driver."""

import dataclasses
import math
from collections.abc import Iterator
from contextlib import ExitStack, closing
from typing import Any

import numpy as np
import pygame

from slipangle.agents.evaluation.scoring import ending, episode_arguments, start_seed
from slipangle.agents.policies.loading import trained_settings
from slipangle.agents.recipes.base import Info
from slipangle.envs.interfaces.single import DrivingEnv
from slipangle.envs.policies.finding import PRETRAINED, SCRIPTED
from slipangle.envs.races.settings import RaceSettings
from slipangle.envs.registry import find_task
from slipangle.envs.render.scene import Ghost, RenderOptions, Scene
from slipangle.physics.common.errors import InputError, shown
from slipangle.viewer.controls import Controls, CreepControls, Gamepad, wishes
from slipangle.viewer.screen import FPS, Screen
from slipangle.viewer.sound import EngineSound
from slipangle.viewer.viewing import (
    Feed,
    Viewing,
    aftermath,
    is_race,
    make_env,
    scene_at,
    scene_of,
    start_recording,
    written,
)
from slipangle.viewer.watching import Drive, report_on

NO_GHOST = "none"
TRACKS = 16
"""Generated, for the key that goes on to the next."""
PATIENT = {"pedal_aid": False, "jump_aid": False, "stall_time": 1e9, "off_track": "penalty"}
"""A person may stop, and may run wide."""
FRIENDLY_RACE = {"grid": 6, "laps": 1, "start_position": "last"}
FRIENDLY_RACE |= {"flag_time": 1e6, "stall_time": 8.0, "crash_speed": 12.0, "wreck_time": 2.0}
"""The race waits for the person, puts a car that is stuck back on the road, and forgives a bump."""
SKILLS = 0.8, 0.3
"""Of the opponents, from pole to the back, so that some are easy to pass and some are not."""
COUNTDOWN, GO_SECONDS = 3.0, 0.8
HELP = {
    "Up, W": "Throttle; in the air, nose up",
    "Down, S": "Brake, then reverse; nose down",
    "Left, Right, A, D": "Steer; spin",
    "Space": "Hold to charge a jump, then let go",
    "B": "Handbrake",
    "Q, E": "Roll in the air",
    "X, Z": "Shift a manual gearbox",
    "R, N": "Restart, next track",
    "G, M": "Ghost, sound",
    "Gamepad": "Triggers and left stick; A jumps",
}
CREEP_HELP = {
    "Up, W": "Forward; let go to stop",
    "Down, S": "Reverse",
    "Left, Right, A, D": "Turn the wheel, which then stays",
    "Space": "Straighten the wheel",
    "Gamepad": "Triggers and left stick",
} | {keys: HELP[keys] for keys in ("R, N", "G, M")}
NEEDS_DISPLAY = "play needs one, but `slipangle watch --video FILE` does not"


class Session:
    """The episodes that a person drives. Each waits for the first touch of a control."""

    def __init__(self, task: str, env: DrivingEnv, screen: Screen, rival: Drive | None, seed: int) -> None:
        self._task, self._env, self._screen, self._rival, self._seed = task, env, screen, rival, seed
        self._track, self._ghost_shown, self._info = 0, True, Info()
        self.episodes: list[Info] = []
        screen.commands |= {
            pygame.K_r: self.restart,
            pygame.K_n: self._next_track,
            pygame.K_g: self._toggle_ghost,
        }
        self.restart()

    @property
    def running(self) -> bool:
        return self._started and not self._info["end_reason"]

    def restart(self) -> None:
        self.note_episode()
        _, self._info = self._env.reset(seed=start_seed(self._seed), options={"track": self._track})
        self._controls = _controls_for(self._task)()
        self._time, self._started, self._screen.paused = 0.0, False, False
        self._wait = COUNTDOWN * is_race(self._task)
        self._aftermath: Feed | None = None
        self._before = self._after = scene_of(self._env, self._screen.renderer.options)
        self._ghost = self._rival and Feed(self._rival.scenes(self._seed, RenderOptions, self._track))
        if self._ghost:
            self._ghost.at(1 / FPS)  # A driver's first step plans its way, which would stall the start.

    def note_episode(self) -> None:
        if self._info.get("episode_steps"):
            reason = self._info["end_reason"] or "stopped"
            self.episodes.append(report_on(self._task, self._env, self._info) | {"end_reason": reason})

    def advance(self, seconds: float, keys: set[int], axes: dict[str, float]) -> None:
        if not self._started and any((*wishes(keys).values(), *axes.values())):
            self._started, self._screen.helping = True, False
            if self._wait:
                self._step(set(), {})  # In which the opponents plan their ways, which would stall the start.
        waited = min(seconds * self.running, self._wait)
        self._wait, self._time = self._wait - waited, self._time + seconds * self.running - waited
        while self.running and self._after.signals["time"] < self._time:
            self._step(keys, axes)
        if self._started and not self.running:
            self._aftermath = self._aftermath or Feed(self._ending())
            self._time = self._time + seconds * (not self._aftermath.ended)

    def count(self) -> str:
        """Down to the start of a race."""
        if not (self._started and self._after.race) or self._time > GO_SECONDS:
            return ""
        return str(math.ceil(self._wait) or "Go")

    def scene(self) -> Scene:
        scene = (
            self._aftermath.at(self._time)
            if self._aftermath
            else scene_at(self._before, self._after, self._time)
        )
        if self._ghost and self._ghost_shown:
            rival = self._ghost.at(self._time)
            if not self._ghost.ended:
                return dataclasses.replace(scene, ghosts=(Ghost(rival.shape, rival.signals),))
        return scene

    def banner(self) -> str:
        if reason := self._info["end_reason"]:
            return f"{ending(reason)}. R restarts"
        return "" if self._started else "Drive to start" + " the countdown" * bool(self._wait)

    def _step(self, keys: set[int], axes: dict[str, float]) -> None:
        self._info = self._env.step(self._controls.action(keys, axes, self._after.signals, 1 / FPS))[-1]
        self._before, self._after = self._after, scene_of(self._env, self._screen.renderer.options)

    def _ending(self) -> Iterator[Scene]:
        yield self._after
        yield from aftermath(self._env, lambda: self._screen.renderer.options)

    def _next_track(self) -> None:
        self._track = (self._track + 1) % len(self._env.tracks)
        self.restart()

    def _toggle_ghost(self) -> None:
        self._ghost_shown = not self._ghost_shown


def play(task: str, ghost: str | None, viewing: Viewing, **env_kwargs: Any) -> Info:
    """Drive until the window is closed. Returns a report on each episode."""
    if is_race(task):
        if ghost not in (None, NO_GHOST):
            raise InputError(f"ghost = {shown(ghost)} is for a car alone; in a race, give --opponents")
        ghost, env_kwargs = NO_GHOST, _race_for_a_person(env_kwargs)
    fields = find_task(task).settings.model_fields
    patient = {name: value for name, value in PATIENT.items() if name in fields}
    arguments = episode_arguments(task, TRACKS, viewing.seed, env_kwargs) | patient | {"start": "line"}
    controls = _controls_for(task)
    keys = CREEP_HELP if controls is CreepControls else HELP
    with ExitStack() as stack:
        screen = stack.enter_context(Screen(viewing.frame_size, viewing.options, keys, NEEDS_DISPLAY))
        env = stack.enter_context(
            make_env(task, arguments | {"actions": controls.channels, "discrete": False, "control_hz": FPS})
        )
        rival, env.display.own_name = _rival(task, ghost, env), "You"
        start_recording(stack, env, viewing)
        session = Session(task, env, screen, rival, viewing.seed)
        _run(session, screen, stack.enter_context(closing(EngineSound())))
        session.note_episode()
    return {"episodes": session.episodes, "record": written(viewing, bool(session.episodes))["record"]}


def _controls_for(task: str) -> type[Controls]:
    """A task whose own speed may be commanded backward is one of manoeuvres."""
    slowest = (find_task(task).settings().action_ranges or {}).get("speed", (0.0,))[0]
    return CreepControls if slowest < 0 else Controls


def _race_for_a_person(given: dict[str, Any]) -> dict[str, Any]:
    race = FRIENDLY_RACE | given
    grid = RaceSettings(grid=race["grid"]).grid
    return {"skill": np.linspace(*SKILLS, grid - 1).tolist()} | race


def _run(session: Session, screen: Screen, sound: EngineSound) -> None:
    pad, screen.helping, screen.commands[pygame.K_m] = Gamepad(), True, sound.toggle
    for seconds in screen.frames():
        screen.window.presses.extend(pad.poll())
        session.advance(seconds, screen.window.held | pad.held, pad.axes)
        scene = session.scene()
        revs, throttle = float(scene.signals["engine_speed"]), float(scene.signals["throttle"])
        sound.play(revs, throttle, seconds > 0 and session.running)
        screen.show(scene, session.banner(), count=session.count())


def _rival(task: str, source: str | None, env: DrivingEnv) -> Drive | None:
    """By default the shipped policy, or the scripted driver where that does not fit the car."""
    if source is None:
        try:
            return _rival(task, PRETRAINED, env)
        except InputError:
            return _rival(task, SCRIPTED, env)
    if source == NO_GHOST:
        return None
    same = {
        "car": env.settings.car,
        "trailer": env.settings.trailer,
        "track": list(env.tracks),
        "start": "line",
    }
    return Drive(task, source, make_env(task, trained_settings(source, task, same)))
