"""A recording, shown in a window that pauses, steps and seeks, or written to a video."""

import functools
import math
from contextlib import ExitStack
from pathlib import Path

import pygame

from slipangle.agents.recipes.base import Info
from slipangle.envs import load_recording
from slipangle.envs.recording.reading import RecordedEpisode
from slipangle.envs.render.renderer import Renderer
from slipangle.envs.render.scene import Scene, check_seat
from slipangle.physics.common.errors import check_numbers
from slipangle.viewer.screen import Screen
from slipangle.viewer.viewing import USE_VIDEO, Film, Viewing, scene_at, written
from slipangle.viewer.watching import OnProgress

SEEK_SECONDS, SPEED_RANGE = 2.0, (0.125, 4.0)
RUN_UP_SECONDS = 2.5
"""Played unseen before the moment sought, to lay its skid marks and settle the camera."""
HELP = {
    "Space": "Pause",
    "Comma, Full stop": "One step back, forward",
    "Left, Right": "2 seconds back, forward",
    "0 to 9": "Go to that tenth of the episode",
    "Up, Down": "Faster, slower",
    "N, B": "Next episode, the one before",
}


class Player:
    """A place in an episode, in steps from its first state, which may lie between two."""

    def __init__(self, episode: RecordedEpisode, renderer: Renderer) -> None:
        self._renderer, self.rate, self.speed = renderer, episode.recording.control_hz, 1.0
        self.place = 0.0
        self._load(episode)

    @property
    def last(self) -> int:
        return len(self.episode) - 1

    def scene(self) -> Scene:
        before, after = self._state(math.floor(self.place)), self._state(math.ceil(self.place))
        return scene_at(before, after, float(before.signals["time"]) + self.place % 1 / self.rate)

    def advance(self, seconds: float) -> None:
        self.place = min(self.place + seconds * self.speed * self.rate, self.last)

    def seek(self, steps: float) -> None:
        self.place = float(index := min(max(round(steps), 0), self.last))
        self._renderer.forget()
        for earlier in range(max(index - round(RUN_UP_SECONDS * self.rate), 0), index):
            self._renderer.follow(self.episode.scene(earlier))

    def change_speed(self, factor: float) -> None:
        self.speed = min(max(self.speed * factor, SPEED_RANGE[0]), SPEED_RANGE[1])

    def change_episode(self, change: int) -> None:
        recording, env = self.episode.recording, self.episode.env
        count = int((recording.episodes["env"] == env).sum())
        self._load(recording.episode((self.episode.number + change) % count, env))

    def _load(self, episode: RecordedEpisode) -> None:
        self.episode, self._state = episode, functools.lru_cache(maxsize=4)(episode.scene)
        self.seek(0)


def replay(
    path: Path, which: tuple[int, int | None], start: float, viewing: Viewing, on_progress: OnProgress
) -> Info:
    """Show the episode and env that `which` gives, from `start` seconds after its first state."""
    episode = load_recording(path).episode(*which)
    rate = episode.recording.control_hz
    check_seat(viewing.options.seat, len(episode.race))
    first = round(float(check_numbers("start", start, (), 0, (len(episode) - 1) / rate)) * rate)
    last = round(min(first + (viewing.seconds or math.inf) * rate, len(episode) - 1))
    with ExitStack() as stack:
        if viewing.video:
            film = Film(stack, viewing, rate)
            Player(episode, film.renderer).seek(first)
            for index in range(first, last + 1):
                film.add(episode.scene(index))
                on_progress((index + 1 - first) / (last + 1 - first), f"{(index - first) / rate:.0f} s")
            if last == len(episode) - 1:
                film.show_result()
        else:
            screen = stack.enter_context(Screen(viewing.frame_size, viewing.options, HELP, USE_VIDEO))
            (player := Player(episode, screen.renderer)).seek(first)
            show(player, screen, last if viewing.seconds else math.inf)
    shown = {"task": episode.recording.task, "env": episode.env, "episode": episode.number}
    return shown | {"seconds": (last - first) / rate, "video": written(viewing)["video"]}


def show(player: Player, screen: Screen, last: float) -> None:
    """Until the window is closed, or the player reaches the step `last`."""
    _bind_keys(player, screen)
    for seconds in screen.frames():
        player.advance(seconds)
        screen.show(player.scene(), _banner(player, screen.paused), player.place / max(player.last, 1))
        if player.place >= last:
            return


def _banner(player: Player, paused: bool) -> str:
    if paused:
        return f"Step {player.place:.0f} of {player.last}"
    if player.place == player.last:
        return f"End of episode {player.episode.number}"
    return "" if player.speed == 1 else f"Speed x{player.speed:g}"


def _bind_keys(player: Player, screen: Screen) -> None:
    def step(change: int) -> None:
        screen.paused = True
        player.seek(round(player.place) + change)

    def seek_tenth(tenth: int) -> None:
        player.seek(player.last * tenth / 10)

    screen.commands |= {pygame.K_0 + tenth: functools.partial(seek_tenth, tenth) for tenth in range(10)}
    screen.commands |= {
        pygame.K_SPACE: screen.toggle_pause,
        pygame.K_COMMA: lambda: step(-1),
        pygame.K_PERIOD: lambda: step(1),
        pygame.K_LEFT: lambda: player.seek(player.place - SEEK_SECONDS * player.rate),
        pygame.K_RIGHT: lambda: player.seek(player.place + SEEK_SECONDS * player.rate),
        pygame.K_UP: lambda: player.change_speed(2),
        pygame.K_DOWN: lambda: player.change_speed(0.5),
        pygame.K_n: lambda: player.change_episode(1),
        pygame.K_b: lambda: player.change_episode(-1),
    }
