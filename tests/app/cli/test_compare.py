import csv
import json

import pytest
from markdown_it import MarkdownIt
from stored_runs import stored_run

from slipangle.agents import compare
from slipangle.agents.evaluation.intervals import across_runs
from slipangle.cli import tables
from slipangle.plots import comparison_page

COMMAND = "compare runs --episodes 1"


@pytest.fixture
def runs(tmp_path):
    for seed in (0, 1):
        stored_run(tmp_path / f"runs/a{seed}", seed, [(256, seed), (512, 4 * seed)])
    return stored_run(tmp_path / "runs/b", ppo={"gamma": 0.5}).parent


def cells(markdown):
    """The text of each table cell, as a reader sees it."""
    tokens = MarkdownIt().enable("table").parse(markdown)
    found = [tokens[at + 1].children for at, token in enumerate(tokens) if token.type == "td_open"]
    assert {part.type for parts in found for part in parts} == {"text"}
    return ["".join(part.content for part in parts) for parts in found]


def test_the_three_formats_agree(cli, runs, tmp_path):
    code, out, err = cli(f"{COMMAND} --format json --plot curves.svg")
    assert (code, err) == (0, "")
    assert (tmp_path / "curves.svg").stat().st_size
    assert cli(f"{COMMAND} --json")[1] == out
    estimate = json.loads(out)["groups"][0]["figures"]["return_mean"]
    row = list(csv.DictReader(cli(f"{COMMAND} --format csv")[1].splitlines()))[1]
    assert (row["group"], row["figure"]) == ("ppo, gamma=0.995", "return_mean")
    assert {name: float(row[name]) for name in estimate} == estimate
    expected = "{iqm:.1f} [{low:.1f}, {high:.1f}]".format(**estimate)
    assert cells(cli(COMMAND)[1])[:5] == ["ppo, gamma=0.995", "2", "0.0% [0.0%, 0.0%]", expected, "none"]


def test_it_scores_as_eval_does(cli, runs):
    options = "--episodes 2 --track oval --track skid-pad --flying --no-line --json"
    expected = json.loads(cli(f"eval racing --policy runs/b {options}")[1])
    (run,) = json.loads(cli(f"compare runs/b {options}")[1])["groups"][0]["runs"]
    assert run.keys() - expected.keys() == {"path", "steps", "seconds"}
    assert (run["return_mean"], run["lap_rate"]) == (expected["return_mean"], expected["lap_rate"])


def test_curves_are_printed_and_drawn(cli, runs):
    lines = cli(f"{COMMAND} --curves --over seconds --format csv")[1].splitlines()
    assert lines[0] == "env_id,group,metric,seconds,iqm,low,high,runs"
    assert lines[2] == 'slipangle/Racing-v0,"ppo, gamma=0.995",validation/return_mean,5.12,2.0,0.0,4.0,2'
    assert cells(cli(f"{COMMAND} --curves")[1])[4:8] == ["ppo, gamma=0.995", "2", "512", "2.0 [0.0, 4.0]"]
    (axes,) = comparison_page.draw(compare(runs, episodes=1)).axes
    assert axes.lines[0].get_xydata().tolist() == [[256, 0.5], [512, 2]]
    (band,) = axes.collections
    assert {(512, 0), (512, 4)} <= set(map(tuple, band.get_paths()[0].vertices))


def test_text_stays_text_and_a_figure_of_some_runs_says_so(runs):
    results, label = compare(runs / "a0", episodes=1), r"=a|b *c* _d_ <e> [f](g) `h` &amp; \ net_arch"
    group = results["groups"][0]
    group.update(label=label, runs=[{}] * 3)
    group["figures"]["lap_time_mean"] = across_runs([None, 80, None])
    shown = cells(tables.as_markdown(results, False))
    assert (shown[0], shown[4]) == (label, "80.00 s (1 of 3 runs)")
    assert list(csv.reader(tables.as_csv(results, False).splitlines()))[1][1] == f"'{label}"


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("--json --format csv", 2, "either --json or"),
        ("--plot a.txt", 1, "must end in"),
        ("b", 1, "not a folder"),
    ],
)
def test_a_mistake_gets_one_line(cli, runs, options, status, message):
    code, out, err = cli(f"{COMMAND} {options}")
    assert (code, out, len(err.splitlines())) == (status, "", 1)
    assert message in err
