"""The manual's examples run in the order of their page, on made-up files and with small budgets.

The commands that install are run by `tests/release`, and those of Ray by `tests/examples`.
"""

import itertools
import re
import shutil
import socket
import subprocess
import sys
import tomllib

import numpy as np
import pygame
import pytest
import typer.main
from drive_logs import bicycle_log, write_csv
from env_support import ROOT, run_python
from manual import PAGES, commands, examples, pages_with
from PIL import Image
from pyarrow import parquet, table
from track_files import RING_CSV, ring

from slipangle.agents import TrainConfig
from slipangle.cli import main
from slipangle.cli.commands import app
from slipangle.envs.render.output.window import Window
from slipangle.physics import load_car, load_track
from slipangle.physics.packing.checks import load_cars

APART = {f"docs/guides/{name}.md" for name in ("extending", "robots", "network")}
"""The first registers a task, and the commands of the others have tests of their own."""
SLOW = ("tutorial", "baselines", "training", "fitting", "parking", "seeing")
SMALLER = {
    r"minutes=3": "steps=1, ppo={'num_envs': 128}, validation_episodes=2",
    r"learn\([\d_]{7,}\)": "learn(1)",
}
SHORTER = {
    "train": "--steps 1 --config small.toml",
    "eval": "--episodes 2",
    "compare": "--episodes 2 --no-line",
    "watch": "--seconds 0.3 --size 320x180",
    "replay": "--start 0 --seconds 0.2 --size 320x180",
    "play": "--size 320x180",
    "bench": "--seconds 0.1 --num-envs 16",
}
SMALL = """validation_episodes = 2
env.num_tracks = 2
ppo = { num_envs = 16, batch_size = 128 }
sac.num_envs = 4
"""
FRAMES = 20


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """With the files that examples take to be the reader's own."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    cones = (
        f"{colour},{x},{y}\n"
        for colour, radius in (("blue", 28), ("yellow", 33))
        for x, y in ring(radius, 50)
    )
    texts = dict.fromkeys(("my-circuit.csv", "Spa.csv", "Monza.csv"), RING_CSV)
    for name, text in (texts | {"small.toml": SMALL, "cones.csv": "tag,x,y\n" + "".join(cones)}).items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    for name in "sheet.toml", "my-car.toml":
        shutil.copy(ROOT / "physics/cars/presets/roadster.toml", name)
    Image.fromarray(np.tile(np.arange(128, dtype=np.uint8) // 4, (128, 1))).save("map.png")
    return tmp_path


def provide(page, folder):
    """What is slow to make, for the pages that name it."""
    if "monday.csv" in PAGES[page]:
        write_csv(folder / "monday.csv", bicycle_log())
        parquet.write_table(table(bicycle_log(seconds=20)), "tuesday.parquet")
    if "runs/first" in PAGES[page] and not re.search(r'--out runs/first|3\), "runs/first"', PAGES[page]):
        (folder / "runs/first").mkdir(parents=True)
        shutil.copy(ROOT / "envs/policies/pretrained/Racing-v1.npz", "runs/first/policy.npz")


def close_windows(monkeypatch):
    """As a user would, after some frames with the throttle down."""
    frames, show = itertools.count(1), Window.show

    def driven(window, *picture):
        show(window, *picture)
        window.held.add(pygame.K_UP)
        if next(frames) % FRAMES == 0:
            window.close()

    monkeypatch.setattr(Window, "show", driven)


def run_command(arguments):
    with pytest.raises(SystemExit) as stop:
        main([*arguments, *SHORTER.get(arguments[0], "").split()])
    assert stop.value.code == 0, arguments


def run_page(page, folder, languages):
    provide(page, folder)
    names = {}
    for language, text in examples(page):
        if language == "python":
            for pattern, smaller in SMALLER.items():
                text = re.sub(pattern, smaller, text)
            exec(text, names)
        elif language in languages:
            for program, *arguments in commands(text, folder):
                if program == "slipangle":
                    run_command(arguments)


def is_quick(page):
    return not page.removesuffix(".md").endswith(SLOW)


@pytest.mark.parametrize(
    "page",
    [page for page in pages_with("python") if is_quick(page) and page != "docs/guides/extending.md"],
)
def test_python_examples_run(page, folder):
    run_page(page, folder, ())


@pytest.mark.release
@pytest.mark.filterwarnings("ignore:.*has no curve")  # Runs of one round share no span of seconds.
@pytest.mark.parametrize(
    "page",
    sorted({*pages_with("sh"), *(page for page in pages_with("python") if not is_quick(page))} - APART),
)
def test_pages_run_with_their_commands(page, folder, monkeypatch):
    close_windows(monkeypatch)
    run_page(page, folder, ("sh",))


@pytest.mark.parametrize("page", pages_with("sh"))
def test_commands_have_options_and_targets_that_exist(page, tmp_path):
    ours, targets = typer.main.get_command(app).commands, (ROOT / "Makefile").read_text(encoding="utf-8")
    scripts = (text for language, text in examples(page) if language == "sh")
    for program, first, *others in commands("".join(scripts), tmp_path):
        if program == "slipangle":
            assert ours[first].make_context(first, others).params
        elif program == "make":
            assert f"\n{first}:" in targets


def test_the_example_of_extending_runs():
    ((_, example),) = examples("docs/guides/extending.md")
    assert run_python(f"{example}print(envs.reset()[0].shape)").stdout.strip() == "(1024, 57)"


@pytest.mark.release
def test_the_commands_of_a_network_race_run_on_one_machine(folder, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    script = examples("docs/guides/network.md")[0][1].replace("0.0.0.0", "127.0.0.1")
    host, person, agent = commands(script.replace("HOST:7370", f"127.0.0.1:{port}"), folder)
    more = f"--port {port} --code CODE --track skid-pad --laps 1 --grid 2 --wait 20".split()
    with subprocess.Popen(
        [sys.executable, "-m", *host, *more], stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as hosting:
        try:
            next(line for line in hosting.stdout if b"slipangle join" in line)
            close_windows(monkeypatch)
            run_command(person[1:])
            run_command(agent[1:])
            assert b"Ann" in hosting.communicate(timeout=60)[0]
        finally:
            hosting.kill()


READERS = {
    "cars": load_car,
    "courses": load_track,
    "props": load_track,
    "trailers": lambda path: load_cars("rally", path),
    "training": lambda path: TrainConfig(
        task="GrandPrix-v0" if "opponents" in (text := path.read_text()) else "Racing-v1",
        **tomllib.loads(text),
    ),
}


@pytest.mark.parametrize("page", pages_with("toml"))
def test_toml_examples_load(page, tmp_path):
    path, read = tmp_path / "example.toml", READERS[page.removeprefix("docs/guides/").removesuffix(".md")]
    for language, text in examples(page):
        if language == "toml":
            path.write_text(text, encoding="utf-8")
            assert read(path)
