"""Starts a cluster of two nodes, trains the example on it, and prints what each env runner did as JSON.

`test_rllib.py` runs this inside its namespaces, whose end also ends the nodes.
"""

import json
import os
import runpy
import socket
import subprocess
import sys
from pathlib import Path

ADDRESS = "127.0.0.1:6379"
CARS = 16


def describe(runner):
    import ray

    envs = runner.env.unwrapped
    return {
        "class": type(envs).__name__,
        "cars": envs.num_envs,
        "process": os.getpid(),
        "node": ray.get_runtime_context().get_node_id(),
        "progress": envs.telemetry("progress")["progress"].tolist(),
    }


def main():
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("Ray may start only in a network namespace that has nothing but loopback")
    ray = Path(sys.executable).with_name("ray")
    subprocess.run([ray, "get-auth-token", "--generate"], check=True, stdout=subprocess.DEVNULL)
    start = ray, "start", "--num-cpus=1", "--disable-usage-stats"
    for role in (["--head", "--port=6379", "--include-dashboard=false"], [f"--address={ADDRESS}"]):
        subprocess.run([*start, *role, "--object-store-memory=200000000"], check=True, stdout=sys.stderr)
    example = runpy.run_path(sys.argv[1])
    example["ray"].init(ADDRESS)
    algorithm = example["configure"](2, CARS).build_algo()
    steps = algorithm.train()["env_runners"]["num_env_steps_sampled_lifetime"]
    runners = algorithm.env_runner_group.foreach_env_runner(describe, local_env_runner=False)
    print(json.dumps({"steps": int(steps), "runners": runners}))
    algorithm.stop()


if __name__ == "__main__":
    main()
