"""Which cases of a test the quick suite runs. `make test-release` runs the rest.

A test that costs next to nothing takes all of `ENV_IDS` instead.
"""

import gymnasium as gym
import pytest
from env_support import ENV_IDS, OPEN_IDS, PIXELS

_BY_VERSION = sorted(map(gym.spec, ENV_IDS), key=lambda spec: spec.version)
NEWEST = list({spec.name: spec.id for spec in _BY_VERSION if spec.id not in (PIXELS, *OPEN_IDS)}.values())
"""The last version of each task. PixelRacing and those on terrains are slow, and have their own tests."""


def case(*values, quick, **options):
    return pytest.param(*values, marks=() if quick else pytest.mark.release, **options)


def quick_on(chosen, values=ENV_IDS):
    return [case(each, quick=each in chosen) for each in values]


def in_turn(values):
    """Every env id with every value. The quick suite has each value once, and each task at least once."""
    turns = max(len(values), len(NEWEST))
    quick = [(NEWEST[turn % len(NEWEST)], values[turn % len(values)]) for turn in range(turns)]
    return [case(env_id, each, quick=(env_id, each) in quick) for env_id in ENV_IDS for each in values]


every_task = pytest.mark.parametrize("env_id", quick_on(NEWEST))
