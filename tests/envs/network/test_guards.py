"""What a host or a player refuses, limits and names."""

import contextlib
import dataclasses
import json
import queue
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from network import RULES, SPRINT
from network_support import FLAT_OUT, by_seat, heard, hello, hosted, raw, ready, seated
from tiers import quick_on
from websockets.client import ClientProtocol
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect
from websockets.uri import parse_uri

from slipangle import __version__
from slipangle.envs import NetworkError, host_race, join_race
from slipangle.envs.network import door
from slipangle.envs.network.replica import Replica
from slipangle.envs.network.terms import terms_of
from slipangle.physics import InputError


def plain(stack, host):
    return stack.enter_context(socket.create_connection(("127.0.0.1", int(host.address.split(":")[1])), 30))


RUBBISH = {
    "silent": ([], ""),
    "not JSON": (["\0\1\2"], "malformed"),
    "too large": (["x" * 5000], ""),
    "too far ahead": ([ready(10**6)], "too far ahead"),
    "a flood": ([ready()] * 2000, "too many"),
}


@pytest.mark.parametrize("kind", quick_on(["not JSON"], RUBBISH))
def test_a_player_who_is_silent_or_sends_rubbish_does_not_stop_the_other(stack, kind):
    news = []
    host, (sent, reason) = hosted(stack, 2, step_time=0.5, control_hz=10, on_news=news.append), RUBBISH[kind]
    env, (connection, _) = seated(stack, host), raw(stack, host)
    connection.send(ready())
    env.reset()
    env.step(FLAT_OUT)
    with contextlib.suppress(ConnectionClosed):
        for each in sent:
            connection.send(each)
    while env.result is None:
        env.step(FLAT_OUT * 0.5)
    host.close()
    assert env.result["checksum"] == host.results()[0]["checksum"]
    assert by_seat(host.results()[0])[1]["taken_over"] > 3
    assert any(reason in each for each in news)


@pytest.mark.parametrize("closes", [True, False], ids=["the host closes", "the player is cut off"])
def test_a_player_who_has_stopped_reading_is_not_waited_for(stack, monkeypatch, closes):
    """Its welcome is more than the system's buffers hold."""
    monkeypatch.setattr(door, "TICK", 60 if closes else 0.02)
    monkeypatch.setattr("slipangle.envs.network.server.CLOSE_TIME", 0.05)
    news = queue.Queue()
    host = hosted(stack, on_news=news.put)
    replica = host._referee.replica
    replica.terms = replica.terms.model_copy(update={"tracks": ["A" * 2**24]})
    link, protocol = plain(stack, host), ClientProtocol(parse_uri(f"ws://{host.address}"))
    protocol.send_request(protocol.connect())
    link.sendall(b"".join(protocol.data_to_send()))
    protocol.receive_data(link.recv(4096))
    protocol.send_text(hello(host).encode())
    link.sendall(b"".join(protocol.data_to_send()))
    heard(news, "has joined")
    if closes:
        stack.enter_context(ThreadPoolExecutor(1)).submit(host.close)
    with link:
        heard(news, "has left")


def test_connections_that_say_nothing_are_limited_and_do_not_delay_closing(stack, monkeypatch):
    monkeypatch.setattr(door, "MAX_STRANGERS", 2)
    host, started = hosted(stack), time.monotonic()
    oldest, *_ = (plain(stack, host) for _ in range(3))
    assert oldest.recv(1) == b""
    assert raw(stack, host)[1]["kind"] == "welcome"
    host.close()
    assert time.monotonic() - started < 5


def test_pings_are_limited_too(stack):
    news = queue.Queue()
    connection, _ = raw(stack, hosted(stack, on_news=news.put))
    with contextlib.suppress(ConnectionClosed):
        for _ in range(10 * door.MAX_ASIDES):
            connection.ping()
    heard(news, "has left")


def test_an_error_in_on_news_costs_no_player_its_seat(stack, caplog):
    connection, welcome = raw(stack, hosted(stack, on_news=lambda line: line.encode("ascii")), name="Zoë")
    assert (welcome["kind"], json.loads(connection.recv(30))["kind"]) == ("welcome", "grid")
    connection.send(ready())
    assert json.loads(connection.recv(30))["kind"] == "steps"
    assert "UnicodeEncodeError" in caplog.text


def test_who_is_refused_is_told_why(stack):
    host = hosted(stack, 2)
    assert host.address.startswith("127.0.0.1:")
    assert raw(stack, host, name="Ann")[1]["kind"] == "welcome"
    cases = [
        ({"code": "WRONG"}, "join code is wrong"),
        ({"version": "9.9", "novelty": 1}, f"slipangle {__version__} with protocol 1, and this player 9.9"),
        ({"name": "Ann"}, "'Ann' is taken"),
    ]
    for changes, reason in cases:
        assert reason in raw(stack, host, **changes)[1]["reason"]
    assert raw(stack, host, code=host.code.lower())[1]["seat"] == 1
    with pytest.raises(NetworkError, match="all 2 seats"):
        join_race(host.address, host.code)
    with pytest.raises(InvalidStatus):
        connect(f"ws://{host.address}", origin="http://localhost", proxy=None)


def test_a_state_that_differs_is_named_on_both_sides(stack):
    news = []
    env = seated(stack, hosted(stack, on_news=news.append))
    env.reset()
    env.step(FLAT_OUT)
    env._client.replica.batch.fleet.cars.write("spec.mass", 900)
    with pytest.raises(NetworkError, match="state differs from the host's at step 12 of race 1"):
        env.step(FLAT_OUT)
    for _ in range(500):
        time.sleep(0.01 * ("has left" not in news[-1]))
    assert "The state of Player 1 differs from the host's at step 12." in news


@pytest.mark.parametrize(
    "change",
    [
        lambda path: {"cars": [{"base": path}]},
        lambda path: {"cars": [{"trailer": path}]},
        lambda path: {"tracks": [path]},
        lambda path: {"rules": {"car": path}},
        lambda path: {"rules": {"opponents": path}},
    ],
)
def test_no_text_from_a_host_is_opened_as_a_path(tmp_path, change):
    (tmp_path / "car.toml").write_text('base = "roadster"')
    with pytest.raises(InputError):
        Replica(
            terms_of({"track": SPRINT, "grid": 2}, 0, 1).model_copy(update=change(str(tmp_path / "car.toml")))
        )


def test_no_text_from_a_host_can_steer_a_terminal(stack):
    host = hosted(stack, 2, track=dataclasses.replace(SPRINT, name="a\x1b[2J"))
    assert seated(stack, host).batch.tracks[0].name == "a\N{REPLACEMENT CHARACTER}[2J"
    replica = host._referee.replica
    replica.terms = replica.terms.model_copy(update={"cars": [{"\x1b[2J": 1}]})
    with pytest.raises(NetworkError, match=r"cannot be run: \N{REPLACEMENT CHARACTER}\[2J"):
        join_race(host.address, host.code)


def test_wrong_arguments_are_named(stack):
    host = hosted(stack)
    wrong_seats = [
        ({"laps": 2}, "laps is the host's"),
        ({"actions": ("speed", "steer")}, "leave out 'speed'"),
        ({"name": "a\nb"}, "name = "),
        ({"address": "http://127.0.0.1/a"}, "must be a host and a port"),
        ({"control_hz": 25}, "must divide the race's"),
    ]
    for given, message in wrong_seats:
        with pytest.raises(InputError, match=message):
            join_race(**{"address": host.address, "code": host.code} | given)
    for name, value in {"players": 5, "sensors": (), "code": "a", "listen": ""}.items():
        with pytest.raises(InputError, match=name):
            host_race(**RULES | {name: value})
    with pytest.raises(NetworkError, match="cannot listen"):
        host_race(**RULES | {"port": int(host.address.rpartition(":")[2])})
    host.close()
    with pytest.raises(NetworkError, match="cannot reach a host"):
        join_race(host.address, host.code)
    with pytest.raises(NetworkError, match="no player was ready"):
        hosted(stack, wait=0.05).results()
