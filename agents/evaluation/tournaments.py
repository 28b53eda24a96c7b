"""Policies race each other from every slot of the grid, and are rated."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slipangle.agents.evaluation.intervals import CONFIDENCE, bootstrap
from slipangle.agents.evaluation.ratings import duels, ratings
from slipangle.agents.evaluation.scoring import MAX_EPISODES, EpisodeSet, check_callback
from slipangle.agents.policies.loading import check_unbound
from slipangle.agents.recipes.base import Figures, Info, Policy
from slipangle.agents.recipes.grand_prix import GRAND_PRIX
from slipangle.envs.policies.finding import DRIVERS, PolicySource, policy_file
from slipangle.envs.policies.trained import read_policy
from slipangle.envs.races.settings import SELF
from slipangle.physics.common.errors import InputError, blaming, check_integer, shown
from slipangle.physics.races.grid import MAX_GRID

MAX_ENTRANTS = 64
USUAL_GRID, DEFAULT_ROUNDS = 8, 16
_OWN_ARGUMENTS = ("opponents", "autopilot", "skill", "start_position", "num_envs")
_MEANS = {
    "win_rate": "is_success",
    **{f"{name}_mean": name for name in ("position", "at_fault_contacts", "contacts", "wrecks")},
}


def tournament(
    policies: Iterable[PolicySource | Policy],
    rounds: int = DEFAULT_ROUNDS,
    seed: int = 0,
    on_progress: Callable[[int, int], None] | None = None,
    *,
    grid: int | None = None,
    **env_kwargs: Any,
) -> Figures:
    """Race policies against each other in GrandPrix-v0, and rate them.

    Args:
        policies: From 2 to 64, each of them anything that can be an opponent.
        rounds: Each is on another unseen circuit, or from another start on `track`. It has as many races as
            there are policies, in which each policy starts once from every slot.
        seed: Picks the circuits and the starts.
        on_progress: Called with the number of races that are over, and the number of all.
        grid: Cars in a race; by default one for each policy, up to eight. On a larger grid, a policy
            drives several cars. On a smaller one, they take turns.
        **env_kwargs: Other arguments of the env, such as `laps`, `car` and `track`.

    Returns:
        JSON values. `standings` has the policies from the best down, each with its `rating`, other figures
        and their 95% `intervals`. `details` has each race.
    """
    check_callback("on_progress", on_progress)
    entrants = _checked(policies, env_kwargs)
    grid = check_integer("grid", min(len(entrants), USUAL_GRID) if grid is None else grid, 2, MAX_GRID)
    rounds = check_integer(f"with grid = {grid}, rounds", rounds, 1, MAX_EPISODES // grid)
    names, drivers = [*map(_name, entrants)], [*map(_driver, entrants)]
    arguments = env_kwargs | {"grid": grid, "opponents": SELF, "start_position": 1}
    heats, cars = lineups(len(entrants), grid), []
    with closing(EpisodeSet(GRAND_PRIX.env_id, rounds * grid, seed, arguments)) as trial:
        for name, driver in zip(names, drivers, strict=True):
            with blaming(f"policy = {shown(name, 200)}"):
                trial.envs.batch.change(autopilot=driver)
        for heat in heats:
            trial.envs.batch.change(autopilot=[drivers[entrant] for entrant in heat])
            cars.append(trial.run(lambda _: np.zeros(trial.envs.action_space.shape or ()))["details"])
            if on_progress:
                on_progress(len(cars) * rounds, len(heats) * rounds)
        laps = trial.envs.settings.model_dump(include={"laps"})
    by_round = np.array(cars).reshape(len(heats), rounds, grid).swapaxes(0, 1)
    method = {"rounds": rounds, "races": rounds * len(heats), "grid": grid, **laps, "seed": int(seed)}
    results = {"standings": _standings(names, heats, by_round), "details": _details(heats, by_round)}
    return method | {"confidence": CONFIDENCE} | results


def lineups(count: int, grid: int) -> NDArray[np.intp]:
    """The entrant in each slot, by race: Williams's Latin square, which also varies who follows whom."""
    slots = np.arange(grid) % count
    first = np.where(slots % 2, (slots + 1) // 2, -(slots // 2))
    return np.asarray((np.arange(count)[:, None] + first) % count)


def _checked(policies: object, env_kwargs: Info) -> list[Any]:
    if isinstance(policies, str | bytes) or not isinstance(policies, Iterable):
        raise InputError(f"policies = {shown(policies)} must be a list of policies")
    if not 2 <= len(entrants := list(policies)) <= MAX_ENTRANTS:
        raise InputError(f"a tournament takes from 2 to {MAX_ENTRANTS} policies, not {len(entrants):,}")
    for name in env_kwargs.keys() & _OWN_ARGUMENTS:
        raise InputError(f"{name} cannot be set: the tournament seats its policies")
    return entrants


def _name(entrant: Any) -> str:
    is_named = isinstance(entrant, str | os.PathLike)
    return str(os.fspath(entrant) if is_named else getattr(entrant, "__name__", "policy"))


def _driver(entrant: Any) -> Any:
    """A file is read once, so a run that is still training races as one policy."""
    check_unbound(entrant)
    if callable(entrant) or (isinstance(entrant, str) and entrant in DRIVERS):
        return entrant
    return read_policy(policy_file(entrant, GRAND_PRIX.env_id))


def _standings(names: Sequence[str], heats: NDArray[np.intp], cars: NDArray[Any]) -> list[Figures]:
    """`cars` has the last infos, by round, race and slot. The bootstrap draws whole rounds."""
    count = len(names)
    values = {name: np.vectorize(dict.get)(cars, key) for name, key in _MEANS.items()}
    wins = np.array([duels(heats, positions, count) for positions in values["position_mean"]])
    means = {
        name: np.stack([each[:, heats == entrant].mean(1) for entrant in range(count)], 1)
        for name, each in values.items()
    }

    def figures(rounds: NDArray[np.intp]) -> NDArray[np.float64]:
        return np.stack([ratings(wins[rounds].sum(0)), *(each[rounds].mean(0) for each in means.values())], 1)

    keys, found, ends = ["rating", *means], figures(np.arange(len(cars))), bootstrap(len(cars), figures)
    return [
        {
            "policy": names[entrant],
            "entrant": int(entrant),
            **dict(zip(keys, found[entrant].tolist(), strict=True)),
            "intervals": {key: ends and ends[entrant][at] for at, key in enumerate(keys)},
        }
        for entrant in np.argsort(-found[:, 0], kind="stable")
    ]


def _details(heats: NDArray[np.intp], cars: NDArray[Any]) -> list[Figures]:
    keys = ("position", "has_finished", "finish_time", "at_fault_contacts", "contacts", "wrecks")
    return [
        {"round": number, "track": race[0]["track"], "entrant": heat.tolist()}
        | {key: [car[key] for car in race] for key in keys}
        for number, races in enumerate(cars)
        for heat, race in zip(heats, races, strict=True)
    ]
