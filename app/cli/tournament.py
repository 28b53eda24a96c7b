"""The `tournament` command. It imports what it needs when it runs, so that `--help` is quick."""

from typing import Annotated, Any

from typer import Argument, Option

from slipangle.cli.options import Car, Json, Laps, Seed, Tracks, given, one_or_many, print_json

_COLUMNS = {
    "win_rate": ("Wins", "{:.0%}"),
    "position_mean": ("Position", "{:.2f}"),
    "at_fault_contacts_mean": ("At fault", "{:.2f}"),
    "wrecks_mean": ("Wrecks", "{:.2f}"),
}


def tournament(
    policies: Annotated[
        list[str],
        Argument(
            metavar="POLICY...",
            help="Two or more of 'scripted', 'expert', 'pretrained', run folders and policy files.",
            show_default=False,
        ),
    ],
    rounds: Annotated[int, Option(metavar="N", help="In each, every policy starts from every slot.")] = 16,
    grid: Annotated[
        int | None, Option(metavar="N", help="Cars in a race.", show_default="the policies, up to 8")
    ] = None,
    laps: Laps = None,
    car: Car = None,
    track: Tracks = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Race policies against each other from every grid slot, and rate them."""
    from slipangle import agents
    from slipangle.cli import console

    with console.Meter("Racing") as meter:

        def on_progress(done: int, count: int) -> None:
            meter.update(done / count, f"{done} of {count} races")

        env = given(laps=laps, car=car, track=one_or_many(track))
        results = agents.tournament(policies, rounds, seed, on_progress, grid=grid, **env)
    if as_json:
        print_json(results)
    else:
        header = ["Policy", "Rating", "95% interval", *(title for title, _ in _COLUMNS.values())]
        title = f"{results['races']:,} races of {results['grid']} cars"
        console.show_table(title, header, [*map(_row, results["standings"])])


def _row(entrant: dict[str, Any]) -> list[str]:
    ends = entrant["intervals"]["rating"]
    interval = " to ".join(f"{end:+z.0f}" for end in ends) if ends else "none"
    means = [form.format(entrant[name]) for name, (_, form) in _COLUMNS.items()]
    return [entrant["policy"], f"{entrant['rating']:+z.0f}", interval, *means]
