"""Hosts and their players, all on loopback."""

import contextlib
import json

import numpy as np
from network import RULES
from websockets.sync.client import connect

from slipangle import __version__
from slipangle.envs import host_race, join_race
from slipangle.envs.network.messages import PROTOCOL

FLAT_OUT = np.array([1, 0, 0, 0], np.float32)


def hosted(stack, players=1, **settings):
    return stack.enter_context(host_race(players=players, **RULES | {"step_time": 60} | settings))


def seated(stack, host, name="", **settings):
    return stack.enter_context(contextlib.closing(join_race(host.address, host.code, name, **settings)))


def raw(stack, host, **changes):
    """A connection that has said hello, and the host's answer."""
    connection = stack.enter_context(
        connect(f"ws://{host.address}", proxy=None, max_size=None, max_queue=None)
    )
    connection.send(hello(host, **changes))
    return connection, json.loads(connection.recv(30))


def hello(host, **changes):
    return json.dumps(
        {"kind": "hello", "protocol": PROTOCOL, "version": __version__, "code": host.code} | changes
    )


def heard(news, line):
    while line not in news.get(timeout=30):
        pass


def ready(step=0):
    return json.dumps({"kind": "input", "race": 0, "step": step, "hold": 1, "controls": [0] * 7})


def by_seat(result):
    return sorted(result["standings"], key=lambda car: car["seat"])
