import pytest

from slipangle.agents import TrainConfig, train

TINY = {
    "steps": 512,
    "validation_episodes": 2,
    "env": {"num_tracks": 2},
    "ppo": {"num_envs": 8, "n_steps": 16, "batch_size": 64, "net_arch": [16], "validation_interval": 256},
    "sac": {"num_envs": 8, "batch_size": 16, "net_arch": [16], "learning_starts": 64, "train_freq": 4},
}


@pytest.fixture(scope="session")
def tiny():
    """Makes the config of a run that takes about a second, with changes by dotted name."""
    return lambda changes=None: TrainConfig(**TINY).replace(changes or {})


@pytest.fixture(scope="session")
def runs(tiny, tmp_path_factory):
    """A finished run of each learner. Tests that change one work on a copy."""
    folders = {algo: tmp_path_factory.mktemp(algo) for algo in ("ppo", "sac")}
    for algo, folder in folders.items():
        train(tiny({"algo": algo}), folder)
    return folders
