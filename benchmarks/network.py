"""Races through a proxy on loopback that delays, stalls and cuts, and counts those that all sides end alike.

docs/guides/network.md describes the figures.
"""

import argparse
import asyncio
import contextlib
import math
import random
import socket
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self

import numpy as np

from slipangle.agents import load_policy
from slipangle.envs import host_race, join_race
from slipangle.envs.network.client import Client
from slipangle.envs.network.replica import as_levels
from slipangle.physics import make_track

LOOPBACK = "127.0.0.1"
SPRINT = make_track([(0, 0), (60, 0), (120, 12), (170, 40)], closed=False, width=12, runoff=3)
RULES = {"grid": 4, "track": SPRINT, "flag_time": 2.0, "port": 0}


class Proxy:
    """Each way, data takes `delay` s and up to `jitter` more. Now and then it stalls, or the link is cut."""

    def __init__(self, address: str, seed: int = 0, **faults: float) -> None:
        self.faults = {
            "delay": 0.1,
            "jitter": 0.04,
            "stall": 0.6,
            "stalls_per_s": 0.1,
            "cuts_per_s": 0.0,
        } | faults
        self._port, self._random, self.cuts = int(address.rpartition(":")[2]), random.Random(seed), 0
        self._socket, self._loop = socket.create_server((LOOPBACK, 0)), asyncio.new_event_loop()
        self.address, self._writers = f"{LOOPBACK}:{self._socket.getsockname()[1]}", list[Any]()
        self._stop, self._thread = asyncio.Event(), threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def cut(self) -> None:
        self.cuts += 1
        for writer in self._writers:
            self._loop.call_soon_threadsafe(writer.transport.abort)
        self._writers = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cut()
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._serve())

    async def _serve(self) -> None:
        async with await asyncio.start_server(self._join, sock=self._socket):
            await self._stop.wait()

    async def _join(self, reader: Any, writer: Any) -> None:
        with contextlib.suppress(OSError, asyncio.CancelledError), contextlib.closing(writer):
            far_reader, far_writer = await asyncio.open_connection(LOOPBACK, self._port)
            self._writers += [writer, far_writer]
            with contextlib.closing(far_writer):
                await asyncio.gather(self._carry(reader, far_writer), self._carry(far_reader, writer))

    async def _carry(self, reader: Any, writer: Any) -> None:
        due = last = time.monotonic()
        with contextlib.suppress(OSError):
            while data := await reader.read(2**16):
                now, faults, draw = time.monotonic(), self.faults, self._random.random
                passed, last = min(now - last, 1.0), now
                stall = faults["stall"] * (draw() < faults["stalls_per_s"] * passed)
                due = max(due + 1e-6, now + faults["delay"] + faults["jitter"] * draw() + stall)
                self._loop.call_at(due, lambda data=data: writer.is_closing() or writer.write(data))
                if draw() < faults["cuts_per_s"] * passed:
                    self.cut()
        await asyncio.sleep(due + 1e-3 - time.monotonic())
        writer.close()


def agent(address: str, code: str, name: str) -> list[str]:
    """The shipped racer. Returns the checksum of each race."""
    checksums = []
    with contextlib.closing(join_race(address, code, name)) as env:
        policy = load_policy("pretrained", env)
        while env.races_left:
            observation, is_over = env.reset()[0], False
            while not is_over:
                observation, _, terminated, truncated, _ = env.step(policy(observation))
                is_over = terminated or truncated
            checksums.append(env.result["checksum"])
    return checksums


def person(address: str, code: str, name: str) -> list[str]:
    """Weaves, and changes its controls in every step, so that no prediction of its car holds."""
    checksums = []
    with contextlib.closing(Client(address, code, name, is_person=True)) as client:
        while True:
            while client.result is None:
                steer = 0.15 * math.sin(client.step / 9 + client.seat) + 0.04 * (client.step > 200)
                client.drive(as_levels(np.array([0.9, 0, steer, 0, 0, 0, 0])), 1)
                client.predict()
                client.wait()
            checksums.append(client.result["checksum"])
            if not client.races_left:
                return checksums
            client.next_race()


def meeting(
    drivers: list[Any], races: int, seed: int, **faults: float
) -> tuple[list[Any], list[list[str]], int]:
    """The host's results, each driver's checksums, and how often a link was cut."""
    with contextlib.ExitStack() as stack:
        host = stack.enter_context(host_race(players=len(drivers), races=races, seed=seed, **RULES))
        proxies = [
            stack.enter_context(Proxy(host.address, 16 * seed + at, **faults)) for at in range(len(drivers))
        ]
        with ThreadPoolExecutor(len(drivers)) as pool:
            jobs = [
                pool.submit(drive, proxy.address, host.code, f"{drive.__name__} {at}")
                for at, (drive, proxy) in enumerate(zip(drivers, proxies, strict=True))
            ]
            return host.results(), [job.result() for job in jobs], sum(proxy.cuts for proxy in proxies)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--races", type=int, default=20, help="at each of the five hosts")
    races = parser.parse_args().races
    fields = [[agent, agent]] * 2 + [[agent, agent, agent], [person, agent], [person, person]]
    with ThreadPoolExecutor(len(fields)) as pool:
        jobs = [pool.submit(meeting, each, races, seed, cuts_per_s=0.01) for seed, each in enumerate(fields)]
    print(
        "| Players | Races | All end alike | Links cut | Taken over | Contacts |", "|---" * 6 + "|", sep="\n"
    )
    failed = 0
    for drivers, job in zip(fields, jobs, strict=True):
        results, checksums, cuts = job.result()
        alike = sum({each["checksum"]} == {*own} for each, *own in zip(results, *checksums, strict=True))
        cars = [car for each in results for car in each["standings"] if "taken_over" in car]
        share = (
            sum(car["taken_over"] for car in cars) / sum(each["seconds"] for each in results) / len(drivers)
        )
        names, contacts = ", ".join(each.__name__ for each in drivers), sum(car["contacts"] for car in cars)
        print(f"| {names} | {len(results)} | {alike} | {cuts} | {share:.1%} | {contacts} |")
        failed += races - alike
    sys.exit(f"{failed} races did not end alike" if failed else 0)


if __name__ == "__main__":
    main()
