"""Times slipangle beside other car simulators, and exits with 1 if a floor is missed.

The first run installs the peers under build/peers. docs/reference/performance.md describes every figure.
"""

import argparse
import json
import os
import platform
import re
import shutil
import sys
import time
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.environ["SDL_VIDEODRIVER"] = "dummy"

from speed_parts import FULL, PARTS, QUICK, cores
from speed_plot import draw
from speed_tables import TARGETS, Results, filled, missed_floors, sections, verdicts

from slipangle.physics.common.writing import replacing

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs" / "reference" / "performance.md"
PLOT = "performance.png"


def machine() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    processor = model[1] if model else platform.processor() or platform.machine()
    return f"{processor} with {cores()} cores, {platform.system()} and Python {platform.python_version()}"


def write(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())


def measure(options: argparse.Namespace, file: Path) -> Results:
    """The file is written after every part, so that an interrupted run keeps what it has."""
    effort = (QUICK if options.quick else FULL)._replace(policy=options.policy)
    results: Results = {"machine": machine(), "quick": options.quick}
    for name in filter(options.only.__contains__, PARTS):
        print(f"Measuring {name}", file=sys.stderr)
        start = time.perf_counter()
        results[name] = PARTS[name](effort)
        print(f"  took {time.perf_counter() - start:.0f} s", file=sys.stderr)
        write(file, json.dumps(results, indent=1))
    return results


def publish(results: Results, plot: Path) -> None:
    if results["quick"] or any(target.measured(results) is None for target in TARGETS):
        sys.exit("only a full run that measured every floor can be published")
    texts = sections(results)
    texts["sweep"] = f"![Speed by number of cars, and beside the peers](../images/{PLOT})\n\n{texts['sweep']}"
    write(PAGE, filled(PAGE.read_text(encoding="utf-8"), texts))
    shutil.copy(plot, ROOT / "docs" / "images" / PLOT)


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, help="run just these parts")
    parser.add_argument("--quick", action="store_true", help="a rough trial, on which no floor is judged")
    parser.add_argument("--policy", default="pretrained", help="the racing policy that `rollout` runs")
    parser.add_argument(
        "--out", type=Path, default=ROOT / "build" / "bench", help="for the JSON and the plot"
    )
    parser.add_argument("--reuse", action="store_true", help="take the results in --out, and measure nothing")
    parser.add_argument("--publish", action="store_true", help="put the tables and the plot in the manual")
    options = parser.parse_args()
    if options.publish and (options.quick or set(options.only) != set(PARTS)):
        parser.error("--publish needs a full run, without --quick or --only")
    if options.reuse and not (options.out / "results.json").is_file():
        parser.error(f"{options.out} holds no results.json to reuse")
    return options


def main() -> None:
    options = read_options()
    options.out.mkdir(parents=True, exist_ok=True)
    file = options.out / "results.json"
    results = json.loads(file.read_text()) if options.reuse else measure(options, file)
    print(*(sections(results) | {"summary": verdicts(results)}).values(), sep="\n\n")
    if "sweep" in results:
        draw(results, options.out / PLOT)
    if options.publish:
        publish(results, options.out / PLOT)
    if not results["quick"] and (missed := missed_floors(results)):
        sys.exit(f"floors missed: {'; '.join(missed)}")


if __name__ == "__main__":
    main()
