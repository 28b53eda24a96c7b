"""Races over a network, and players who drop out of them and come back."""

import contextlib
import json
import queue
import time
from concurrent.futures import ThreadPoolExecutor

import gymnasium as gym
import numpy as np
import pytest
from network import SPRINT, Proxy, agent, meeting, person
from network_support import FLAT_OUT, by_seat, heard, hosted, raw, ready, seated

from slipangle.agents import load_policy
from slipangle.envs import NetworkError, join_race, load_recording
from slipangle.envs.network import referee
from slipangle.envs.network.client import Client
from slipangle.envs.network.replica import Replica, as_levels
from slipangle.envs.network.terms import terms_of
from slipangle.physics import load_car, make_track


def finish(env, source="scripted"):
    policy, (observation, _), steps = load_policy(source, env), env.reset(), []
    while not (steps and any(steps[-1][2:4])):
        steps.append(env.step(policy(observation)))
        observation = steps[-1][0]
    return steps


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
