"""Drives an exported policy in f1tenth_gym, as it would run on the robot: with onnxruntime, and no slipangle.

`f110_gym` must be on PYTHONPATH. Each map needs its NAME_centerline.csv beside its NAME_map.yaml.
"""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import yaml
from f110_gym.envs.base_classes import Simulator

CAR = {
    **{"mu": 1.0489, "C_Sf": 4.718, "C_Sr": 5.4562, "lf": 0.15875, "lr": 0.17145, "h": 0.074, "m": 3.74},
    **{"I": 0.04712, "s_min": -0.4189, "s_max": 0.4189, "sv_min": -3.2, "sv_max": 3.2, "v_switch": 7.319},
    **{"a_max": 9.51, "v_min": -5.0, "v_max": 20.0, "width": 0.31, "length": 0.58},
}
GYM_HZ, SLOWEST = 100, 1.0
"""A lap at less than that many m/s has failed."""


class Driver:
    """Turns a whole scan and a speed into a speed and a steering angle."""

    def __init__(self, path: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        stated = self._session.get_modelmeta().custom_metadata_map
        about = {key: json.loads(text) for key, text in stated.items()}
        self._inputs, self._outputs = (
            {key: np.array([each[key] for each in about[name]]) for key in ("scale", "offset", "low", "high")}
            for name in ("observation_scales", "action_scales")
        )
        self.rate, self._beams = about["control_hz"], about["sensors"]["lidar"]["count"]
        self.last_action = np.zeros(2)

    def __call__(self, scan: Any, speed: float) -> Any:
        beams = scan[np.linspace(0, len(scan) - 1, self._beams).round().astype(int)]
        readings = np.r_[beams, speed, self.last_action].clip(self._inputs["low"], self._inputs["high"])
        observation = (readings - self._inputs["offset"]) / self._inputs["scale"]
        self.last_action = self._session.run(None, {"observation": np.float32([observation])})[0][0]
        return self._outputs["offset"] + self._outputs["scale"] * self.last_action


def simulator_on(path: Path) -> Any:
    simulator = Simulator(CAR, 1, 1)
    simulator.set_map(str(path), Path(yaml.safe_load(path.read_text())["image"]).suffix)
    return simulator


def lap_time(simulator: Any, driver: Driver, line: Any) -> float | None:
    """From rest at the first point of a centre line of x + iy. None if the car touches a wall or is lost."""
    simulator.reset(np.array([[line[0].real, line[0].imag, np.angle(line[1] - line[0])]]))
    commands, passed, driver.last_action = np.zeros((1, 2)), 0, np.zeros(2)
    for step in range(round(abs(np.diff(line)).sum() / SLOWEST * GYM_HZ)):
        seen = simulator.step(commands)
        if seen["collisions"][0]:
            break
        if step % round(GYM_HZ / driver.rate) == 0:
            commands[0, ::-1] = driver(seen["scans"][0], seen["linear_vels_x"][0])
            coming = line.take(range(passed, passed + 10), mode="wrap")
            passed += abs(coming - complex(seen["poses_x"][0], seen["poses_y"][0])).argmin()
            if passed >= len(line):
                return step / GYM_HZ
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("policy", type=Path, help="an ONNX file from `slipangle export`")
    parser.add_argument("maps", nargs="+", type=Path)
    parser.add_argument("--laps", type=int, default=10, help="on each map, from even places and both ways")
    options = parser.parse_args()
    driver = Driver(options.policy)
    print("| Map | Laps finished | Mean time, s |", "|---|---|---|", sep="\n")
    for path in options.maps:
        points = np.loadtxt(str(path).replace("_map.yaml", "_centerline.csv"), delimiter=",")[:, :2] @ [1, 1j]
        simulator, starts = simulator_on(path), np.arange(options.laps) * len(points) // options.laps
        lines = (np.roll(points, -start)[:: (-1) ** lap] for lap, start in enumerate(starts))
        times = [time for line in lines if (time := lap_time(simulator, driver, line))]
        mean = f"{np.mean(times):.1f}" if times else ""
        print(f"| {path.stem} | {len(times)} of {options.laps} | {mean} |", flush=True)


if __name__ == "__main__":
    main()
