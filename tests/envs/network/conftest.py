import contextlib

import pytest

from slipangle.envs.network import referee


@pytest.fixture
def stack(monkeypatch):
    monkeypatch.setattr(referee, "COUNTDOWN", 0.2)
    monkeypatch.setattr(referee, "FAREWELL_TIME", 2.0)
    with contextlib.ExitStack() as stack:
        yield stack
