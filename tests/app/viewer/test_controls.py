"""Keys, the gamepad and the engine note."""

import ctypes
import math
import sys
from pathlib import Path

import numpy as np
import pygame
import pytest

from slipangle.envs.core.actions import CONTROLS
from slipangle.viewer import sound
from slipangle.viewer.controls import Controls, CreepControls, Gamepad

ROLLING = {"speed": 10.0, "vx": 10.0, "airborne": 0.0, "gear": 2.0}


def held(controls, keys, steps=30, axes=None, **car):
    """Each channel's values over some steps."""
    actions = [controls.action(keys, axes or {}, ROLLING | car, 1 / 60) for _ in range(steps)]
    return dict(zip(controls.channels, np.transpose(actions), strict=True))


def test_in_a_manoeuvre_letting_go_stops_the_car_and_leaves_the_wheel():
    controls = CreepControls()
    backing, released = held(controls, {pygame.K_DOWN, pygame.K_LEFT}, 20), held(controls, set())
    assert backing["speed"][-1] < backing["speed"][0] < 0 == released["speed"][-1]
    assert 0 < backing["steer"][-1] == released["steer"][-1] < 1
    assert held(controls, {pygame.K_SPACE})["steer"][0] == 0


def test_steering_winds_on_more_slowly_at_speed_and_lets_go_quickly():
    controls = Controls()
    slow, fast = held(Controls(), {pygame.K_a}, speed=0.0), held(controls, {pygame.K_LEFT}, 60, speed=50.0)
    assert 0 < fast["steer"][5] < slow["steer"][5] < slow["steer"][-1] == fast["steer"][-1] == 1
    released = held(controls, set())["steer"]
    assert released[0] > 0 == released[10]


def test_the_brake_key_reverses_a_car_that_has_stopped_and_the_throttle_key_then_brakes():
    controls = Controls()
    for keys, car, expected in [
        ({pygame.K_DOWN}, {}, (0, 1)),
        ({pygame.K_DOWN}, {"vx": 0.0}, (-1, 0)),
        ({pygame.K_UP}, {"vx": -3.0, "gear": -1.0}, (0, 1)),
        ({pygame.K_UP}, {"vx": 0.0, "gear": -1.0}, (1, 0)),
    ]:
        values = held(controls, keys, **car)
        assert (values["throttle"][-1], values["brake"][-1]) == expected


def test_a_throttle_held_over_a_ramp_pitches_the_car_only_once_pressed_again():
    controls = Controls()
    held(controls, {pygame.K_UP})
    assert not held(controls, {pygame.K_UP}, airborne=1.0)["throttle"].any()
    held(controls, set(), airborne=1.0)
    assert held(controls, {pygame.K_UP}, airborne=1.0)["throttle"][-1] == 1


@pytest.mark.skipif(sys.platform != "linux", reason="finds the loaded SDL in /proc")
def test_a_gamepad_plugged_in_later_gives_analogue_triggers_and_may_be_pulled_out(monkeypatch):
    """SDL's own virtual gamepad stands in for the hardware."""
    monkeypatch.setenv("SDL_JOYSTICK_ALLOW_BACKGROUND_EVENTS", "1")
    pygame.display.init()
    sdl = ctypes.CDLL(
        next(word for word in Path("/proc/self/maps").read_text().split() if "/libSDL2-" in word)
    )
    pad = Gamepad()
    if list(pad.poll()) or pad.axes:
        pytest.skip("a real gamepad is plugged in")
    index = sdl.SDL_JoystickAttachVirtual(1, 6, 15, 0)
    sdl.SDL_JoystickOpen.restype = ctypes.c_void_p
    stick = ctypes.c_void_p(sdl.SDL_JoystickOpen(index))
    list(pad.poll())
    # A trigger rests at the lowest value, so 0 is half pressed.
    axes = {"LEFTX": -32768, "TRIGGERRIGHT": 0, "TRIGGERLEFT": -32768}
    for value_of in (lambda value: -20_000, lambda value: value):
        for name, value in axes.items():
            sdl.SDL_JoystickSetVirtualAxis(stick, getattr(pygame, f"CONTROLLER_AXIS_{name}"), value_of(value))
        pygame.event.pump()
    sdl.SDL_JoystickSetVirtualButton(stick, pygame.CONTROLLER_BUTTON_A, 1)
    pygame.event.pump()
    assert (list(pad.poll()), list(pad.poll())) == ([pygame.K_SPACE], [])
    first = {name: values[0] for name, values in held(Controls(), pad.held, 1, pad.axes).items()}
    assert [first[name] for name in CONTROLS[:4]] == pytest.approx([0.5, 0, 1, 1], abs=0.05)
    sdl.SDL_JoystickDetachVirtual(index)
    pygame.event.pump()
    assert (list(pad.poll()), pad.held, pad.axes) == ([], set(), {})


@pytest.mark.parametrize("rpm", [1500, 6000])
def test_the_note_is_the_firing_rate_and_has_no_clicks(rpm):
    note = sound.Note()
    wave = np.concatenate([note.chunk(rpm * math.tau / 60, 1.0, 1.0) for _ in range(22)]).astype(float)
    loudest = np.fft.rfftfreq(len(wave), 1 / sound.SAMPLE_RATE)[np.abs(np.fft.rfft(wave)).argmax()]
    assert loudest == pytest.approx(2 * rpm / 60, abs=1.5)
    assert np.abs(np.diff(wave)).max() < 0.1 * wave.max()
    note.chunk(100.0, 1.0, 0.0)
    assert not note.chunk(100.0, 1.0, 0.0).any()


@pytest.mark.parametrize(("driver", "plays"), [("dummy", True), ("absent", False)])
def test_sound_plays_where_there_is_a_device_and_is_no_error_elsewhere(monkeypatch, driver, plays):
    monkeypatch.setenv("SDL_AUDIODRIVER", driver)
    pygame.mixer.quit()
    engine = sound.EngineSound()
    engine.play(300.0, 0.5, True)
    assert bool(pygame.mixer.get_init() and pygame.mixer.get_busy()) == plays
    engine.close()
    assert not pygame.mixer.get_init()
