"""The floors and goals of speed, and the Markdown tables of the results of `speed.py`."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

Results = dict[str, Any]
Rows = Iterator[tuple[str, ...]]
PHYSICS_HZ, CONTROL_HZ = 120, 20
PEERS = {
    "jolt": "Jolt",
    "rocketsim": "RocketSim",
    "mujoco": "MuJoCo",
    "carracing": "CarRacing-v3",
    "highway": "highway-env",
    "envpool": "EnvPool",
}
WAYS = {
    "physics": "Physics steps",
    "parked": "Physics steps, every car parked",
    "hills": "Physics steps, on Jolt's height field",
    "rough": "Physics steps, buggies on generated terrain",
    "racing": "Racing through `make_vec`",
    "drift": "Drift through `make_vec`",
    "stunt": "Stunt through `make_vec`",
    "sb3": "Racing through `make_sb3_env`",
    "rollout_actions": "Racing through `rollout`, from actions",
    "rollout_policy": "Racing through `rollout`, with the policy's network",
    "single": "Racing through `gym.make`, one car",
}
SERIES = {"physics": "Physics", "env": "Env", "sb3": "SB3 adapter", "ppo": "PPO training"}


class Target(NamedTuple):
    label: str
    floor: float
    goal: float
    unit: str
    figure: Callable[[Results], float]

    def measured(self, results: Results) -> float | None:
        """None if its part or its peer did not run."""
        try:
            return self.figure(results)
        except KeyError:
            return None

    def meets(self, value: float, bound: float) -> bool:
        return value >= bound if self.goal > self.floor else value <= bound

    def verdict(self, value: float) -> str:
        return (
            "goal" if self.meets(value, self.goal) else "floor" if self.meets(value, self.floor) else "MISSED"
        )


def _over_peer(way: str, peer: str) -> Callable[[Results], float]:
    return lambda results: results["batches"][way] / results["peers"][peer]["rate"]


def _over_racing(way: str) -> Callable[[Results], float]:
    return lambda results: results["batches"][way] / results["batches"]["racing"]


def _over_usual(rates: dict[str, float]) -> float:
    return rates["env"] / rates["reference"]


TARGETS = (
    Target("Physics steps", 50, 100, " times Jolt", _over_peer("physics", "jolt")),
    Target("Physics steps on Jolt's height field", 60, 120, " times Jolt", _over_peer("hills", "jolt")),
    Target("Racing env steps through `make_vec`", 6, 13, " times Jolt", _over_peer("racing", "jolt")),
    Target("Drift, against racing", 0.6, 0.8, "", _over_racing("drift")),
    Target("Stunt, against racing", 0.6, 0.8, "", _over_racing("stunt")),
    Target("`make_sb3_env`, against `make_vec`", 0.7, 0.9, "", _over_racing("sb3")),
    Target("Two threads, against one", 1.6, 1.9, "", lambda r: r["threads"]["two"] / r["threads"]["one"]),
    Target("262,144 cars, per car, against 4,096", 0.7, 0.9, "", lambda r: _over_usual(r["sweep"]["262144"])),
    Target("One env through `gym.make`, against CarRacing-v3", 3, 8, "", _over_peer("single", "carracing")),
    Target("Memory per car", 4, 2, " kB", lambda r: r["memory"]["NextStep"] / 1000),
    Target("Import to first step, cold", 60, 20, " s", lambda r: r["startup"]["racing"]["cold"]),
    Target("Import to first step, from the cache", 3, 1.5, " s", lambda r: r["startup"]["racing"]["cached"]),
)


def missed_floors(results: Results) -> list[str]:
    values = ((target, target.measured(results)) for target in TARGETS)
    return [each.label for each, value in values if value is not None and not each.meets(value, each.floor)]


def rounded(value: float) -> str:
    """To three significant figures."""
    return f"{float(f'{value:.3g}'):,.0f}" if value >= 99.95 else f"{value:#.3g}"


def _targets(results: Results) -> Rows:
    yield "Measure", "Measured", "Floor", "Goal", "Meets"
    for target in TARGETS:
        bounds = f"{target.floor:g}{target.unit}", f"{target.goal:g}{target.unit}"
        if (value := target.measured(results)) is None:
            yield target.label, "not measured", *bounds, ""
        else:
            yield target.label, rounded(value) + target.unit, *bounds, target.verdict(value)


def _summary(results: Results) -> Rows:
    return ((label, measured) for label, measured, *_ in _targets(results))


def _peers(results: Results) -> Rows:
    yield "Simulator", "Version", "Physics step, ms", "Physics steps", "Control steps", "Simulated seconds"
    if batches := results.get("batches"):
        yield _simulator("slipangle, physics", "", batches["physics"], 1 / PHYSICS_HZ, 1)
        yield _simulator("slipangle, env", "", batches["racing"], 1 / PHYSICS_HZ, PHYSICS_HZ // CONTROL_HZ)
    for peer, name in PEERS.items():
        if "error" in (figures := results["peers"][peer]):
            yield name, f"did not run: {' '.join(figures['error'].replace('|', '/').split())}", "", "", "", ""
        else:
            yield _simulator(name, figures["version"], figures["rate"], figures["dt"], figures["substeps"])


def _simulator(name: str, version: str, rate: float, dt: float, substeps: int) -> tuple[str, ...]:
    return name, version, *map(rounded, (1000 * dt, rate * substeps, rate, rate * substeps * dt))


def _batches(results: Results) -> Rows:
    yield "What", "Steps per CPU-second", "Mean speed, m/s", "Steps per reset"
    batches = results["batches"]
    for way in filter(batches.__contains__, WAYS):
        driving = batches["driving"].get(way)
        checks = (rounded(driving["speed"]), rounded(1 / driving["resets"])) if driving else ("", "")
        yield WAYS[way], rounded(batches[way]), *checks


def _sweep(results: Results) -> Rows:
    yield "Cars", *SERIES.values(), "Env, against 4,096"
    for cars, rates in results["sweep"].items():
        cells = (rounded(rates[name]) if name in rates else "" for name in SERIES)
        yield f"{int(cars):,}", *cells, f"{_over_usual(rates):.2f}"


def _memory(results: Results) -> Rows:
    yield "Autoreset mode", "kB per car"
    for mode, size in results["memory"].items():
        yield f'`"{mode}"`', rounded(size / 1000)


def _startup(results: Results) -> Rows:
    yield "Task", "Cold, s", "From the cache, s"
    for task, seconds in results["startup"].items():
        yield task.capitalize(), rounded(seconds["cold"]), rounded(seconds["cached"])


def _markdown(rows: Iterable[tuple[str, ...]]) -> str:
    header, *body = (f"| {' | '.join(cells)} |" for cells in rows)
    return "\n".join([header, "|---" * (header.count("|") - 1) + "|", *body])


def verdicts(results: Results) -> str:
    """For the console. The manual has the figures alone."""
    return _markdown(_targets(results))


def sections(results: Results) -> dict[str, str]:
    """The text of each marked section of the page, for the parts that ran."""
    tables = {"peers": _peers, "batches": _batches, "sweep": _sweep, "memory": _memory, "startup": _startup}
    texts = {"summary": f"{_markdown(_summary(results))}\n\nMeasured on {results['machine']}."}
    return texts | {name: _markdown(rows(results)) for name, rows in tables.items() if name in results}


def filled(page: str, texts: dict[str, str]) -> str:
    """The page with each text between its `<!-- name -->` and the next `<!-- end -->`."""
    for name, text in texts.items():
        if not (found := re.search(f"(?s)<!-- {name} -->\n(.*?)<!-- end -->", page)):
            raise ValueError(f"the page has no section marked <!-- {name} -->")
        page = f"{page[: found.start(1)]}\n{text}\n\n{page[found.end(1) :]}"
    return page
