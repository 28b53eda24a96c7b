"""Hosts and their players, all on loopback."""

import contextlib
import dataclasses
import json
import queue
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import gymnasium as gym
import numpy as np
import pytest
from network import RULES, SPRINT, Proxy, agent, meeting, person
from tiers import quick_on
from websockets.client import ClientProtocol
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect
from websockets.uri import parse_uri

from slipangle import __version__
from slipangle.agents import load_policy
from slipangle.envs import NetworkError, host_race, join_race, load_recording
from slipangle.envs.network import door, referee
from slipangle.envs.network.client import Client
from slipangle.envs.network.messages import PROTOCOL
from slipangle.envs.network.replica import Replica, as_levels
from slipangle.envs.network.terms import terms_of
from slipangle.physics import InputError, load_car, make_track

FLAT_OUT = np.array([1, 0, 0, 0], np.float32)


@pytest.fixture
def stack(monkeypatch):
    monkeypatch.setattr(referee, "COUNTDOWN", 0.2)
    monkeypatch.setattr(referee, "FAREWELL_TIME", 2.0)
    with contextlib.ExitStack() as stack:
        yield stack


def hosted(stack, players=1, **settings):
    return stack.enter_context(host_race(players=players, **RULES | {"step_time": 60} | settings))


def seated(stack, host, name="", **settings):
    return stack.enter_context(contextlib.closing(join_race(host.address, host.code, name, **settings)))


def finish(env, source="scripted"):
    policy, (observation, _), steps = load_policy(source, env), env.reset(), []
    while not (steps and any(steps[-1][2:4])):
        steps.append(env.step(policy(observation)))
        observation = steps[-1][0]
    return steps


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


def plain(stack, host):
    return stack.enter_context(socket.create_connection(("127.0.0.1", int(host.address.split(":")[1])), 30))


def heard(news, line):
    while line not in news.get(timeout=30):
        pass


def ready(step=0):
    return json.dumps({"kind": "input", "race": 0, "step": step, "hold": 1, "controls": [0] * 7})


def by_seat(result):
    return sorted(result["standings"], key=lambda car: car["seat"])


def test_a_seat_is_an_env_whose_episodes_are_the_races(stack, tmp_path):
    host = hosted(stack, races=2, record=tmp_path / "races.parquet")
    env, local = seated(stack, host, "=Zoë [b]"), gym.make("slipangle/GrandPrix-v0", grid=4, track=SPRINT)
    assert (env.observation_space, env.action_space) == (local.observation_space, local.action_space)
    assert np.array_equal(env.reset()[0], env.reset()[0])
    checksums = []
    while env.races_left:
        observations, rewards, terminated, _, infos = zip(*finish(env, "pretrained"), strict=True)
        assert all(each in env.observation_space for each in observations)
        assert (terminated[-1], infos[-1]["end_reason"], infos[-1].keys()) == (
            True,
            "finish",
            local.reset()[1].keys(),
        )
        assert sum(rewards) == pytest.approx(infos[-1]["episode_return"], abs=1e-3)
        checksums.append(env.result["checksum"])
    results = host.results()
    assert [each["checksum"] for each in results] == checksums
    assert [car["name"] for car in by_seat(results[1])] == ["=Zoë [b]", *["scripted"] * 3]
    assert (by_seat(results[1])[0]["agrees"], by_seat(results[1])[0]["taken_over"]) == (True, 0)
    replay = load_recording(tmp_path / "races.parquet").episode(1).results
    assert replay["driver"].tolist() == [car["name"] for car in results[1]["standings"]]
    with pytest.raises(NetworkError, match="no more races"):
        env.reset()


def test_a_seat_sees_and_acts_as_the_same_car_of_a_local_env(stack):
    """Only the rounding of the controls to 16 bits sets the two apart."""
    own = {"sensors": ("motion", "road", "last_action", "lidar"), "actions": ("pedal", "steer_right")}
    rules = {"start_position": 1, "control_hz": 10, "car": load_car("rally").replace({"chassis.mass": 1000})}
    rules["rewards"] = {"passing": 0}  # A local env's opponents have its aids too, and so move off otherwise.
    env = seated(stack, hosted(stack, **rules), **own)
    local = gym.make("slipangle/GrandPrix-v0", grid=4, track=SPRINT, **rules, **own)
    assert np.array_equal(env.reset()[0], local.reset(seed=0)[0])
    for action in np.column_stack([[1, 1, -0.5, 1] * 4, np.linspace(0, 0.2, 16)]).astype(np.float32):
        (seen, reward, *_), (expected, earned, *_) = env.step(action), local.step(action)
        assert np.quantile(abs(seen - expected), 0.99) < 2e-3
        assert reward == pytest.approx(earned, abs=1e-5)


def test_rolling_back_seven_steps_in_every_step_changes_nothing():
    terms, random = terms_of({"grid": 4, "track": SPRINT}, 0, 2), np.random.default_rng(0)
    straight, rolled = Replica(terms), Replica(terms)
    rolled.begin(0)
    rolled.step(as_levels(np.ones((4, 7))))
    for each in straight, rolled:
        each.begin(1)
    for levels in as_levels(random.normal([1, -1, 0, 0, -2, 0, 0], 0.5, (15, 4, 7))).repeat(12, axis=0):
        saved = rolled.saved()
        for _ in range(7):
            rolled.step(as_levels(random.uniform(-1, 1, (4, 7))))
        rolled.restore(saved)
        assert np.array_equal(rolled.step(levels), straight.step(levels))
    assert rolled.checksum() == straight.checksum()


@pytest.mark.release
def test_a_persons_car_answers_before_the_host_does_and_the_host_then_agrees(stack):
    host = hosted(stack)
    proxy = stack.enter_context(Proxy(host.address, delay=0.15, jitter=0, stalls_per_s=0))
    client = stack.enter_context(contextlib.closing(Client(proxy.address, host.code, is_person=True)))
    leads = []
    while client.step < 90:
        client.drive(as_levels([1, 0, client.step / 900, 0, 0, 0, 0]), 1)
        client.predict()
        steer = client.replica.batch.telemetry("steer")["steer"][0]
        assert steer == pytest.approx((client.step - 1) / 900, abs=1e-4)
        leads.append(client.step - client.confirmed)
        client.wait()
    assert max(leads) >= 0.3 * 60
    assert client.confirmed > 0


@pytest.mark.release
@pytest.mark.parametrize("drivers", [[agent, agent], [person, agent]], ids=["lockstep", "rollback"])
def test_through_delay_jitter_stalls_and_cuts_every_side_ends_with_the_hosts_checksum(drivers):
    results, checksums, _ = meeting(drivers, 2, 0, stalls_per_s=0.3, cuts_per_s=0.05)
    assert checksums == [[each["checksum"] for each in results]] * 2
    assert len(results) == 2


@pytest.mark.release
def test_a_player_who_drops_is_taken_over_and_comes_back_by_name(stack):
    host = hosted(stack, 2)
    stays, drops = seated(stack, host, "stays"), seated(stack, host, "drops")
    stays.reset(), drops.reset()
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(drops.step, FLAT_OUT * 0)
        stays.step(FLAT_OUT), first.result()
        drops.close()
        for _ in range(30):
            stays.step(FLAT_OUT * 0.3)
        back = seated(stack, host, "drops")
        rest = pool.submit(finish, back)
        driver = load_policy("scripted", stays)
        while stays.result is None:
            stays.step(driver(np.zeros(stays.observation_space.shape)))
        rest.result()
    (result,) = host.results()
    assert (back.seat, back.result["checksum"]) == (1, result["checksum"])
    assert by_seat(result)[0]["taken_over"] == 0
    assert 1.9 < by_seat(result)[1]["taken_over"] <= result["seconds"]
    assert by_seat(result)[1]["has_finished"]


@pytest.mark.release
def test_a_cut_connection_is_made_anew(stack):
    host = hosted(stack)
    proxy = stack.enter_context(Proxy(host.address, delay=0, jitter=0, stalls_per_s=0))
    env = stack.enter_context(contextlib.closing(join_race(proxy.address, host.code)))
    env.reset()
    env.step(FLAT_OUT)
    proxy.cut()
    while env.result is None:
        env.step(FLAT_OUT * 0.5)
    assert env.result["checksum"] == host.results()[0]["checksum"]


@pytest.mark.release
def test_a_race_that_is_given_up_is_finished_by_the_built_in_driver(stack):
    host = hosted(stack, races=2)
    env = seated(stack, host)
    env.reset()
    env.step(FLAT_OUT)
    assert finish(env)[-1][4]["has_finished"]
    first, second = (by_seat(each)[0] for each in host.results())
    assert (first["has_finished"], first["agrees"], second["taken_over"]) == (True, None, 0)
    assert first["taken_over"] > 5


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


def test_a_seat_is_free_again_if_left_undriven_and_a_silent_agent_does_not_hold_up_the_start(
    stack, monkeypatch
):
    monkeypatch.setattr(referee, "READY_TIME", 0.1)
    news = queue.Queue()
    host = hosted(stack, 2, on_news=news.put)
    with raw(stack, host, name="Ann", key="Ann's")[0] as connection:
        connection.send(ready())
    assert [news.get(timeout=30) for _ in range(2)] == ["Ann has joined.", "Ann has left."]
    assert raw(stack, host, name="Bob")[1]["seat"] == 0
    assert "has gone to another" in raw(stack, host, name="Ann", key="Ann's", resume=[0, 0])[1]["reason"]
    env = seated(stack, host)
    env.reset()
    assert env.step(FLAT_OUT)[4]["episode_steps"] == 6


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


def test_a_race_keeps_to_the_clock_for_a_person_who_has_dropped(stack):
    news = queue.Queue()
    host = hosted(stack, on_news=news.put)
    with raw(stack, host, is_person=True)[0] as connection:
        connection.send(ready())
        while json.loads(connection.recv(30))["kind"] != "steps":
            pass
    heard(news, "has left")
    assert host._referee.is_live


@pytest.mark.release
def test_a_sole_player_who_restarts_as_a_race_ends_has_the_next(stack):
    news = queue.Queue()
    host = hosted(stack, races=2, track=make_track([(0, 0), (70, 0)], closed=False), on_news=news.put)
    with raw(stack, host, name="Ann", key="before")[0] as connection:
        connection.send(ready())
        heard(news, "Race 1 starts")
    heard(news, "has left")
    env = seated(stack, host, "Ann")
    while not host.finished:
        time.sleep(0.05)
    while env.races_left:
        finish(env)
    assert [by_seat(each)[0]["agrees"] for each in host.results()] == [True, True]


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
