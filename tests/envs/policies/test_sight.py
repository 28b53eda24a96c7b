"""A stored policy's convolutions, against torch's."""

import numpy as np
import pytest
import torch
from env_support import TESTS
from seeing_support import SIGHTS, drawn_observations, drawn_policy
from torch.nn import functional

from slipangle.envs.core.observer import by_part, row_of
from slipangle.envs.policies.sight import Sight, split
from slipangle.envs.policies.trained import NetworkPolicy
from slipangle.physics import InputError


def levels(sight, images):
    """With the channels first."""
    planes = images if sight.channels_first else np.moveaxis(images.reshape(*images.shape[:3], -1), 3, 1)
    if sight.kind == "labels":
        return 2.0 * np.unpackbits(planes, 1, 4, "little") - 1
    if sight.kind == "depth":
        return 40 / (10 + planes) - 2
    return planes / 255 * 4 - 2 if sight.kind == "colour" else planes


def by_torch(policy, observations):
    sight, (images, state) = policy.header.sight, split(observations)
    layers = [(torch.tensor(weights), torch.tensor(biases)) for weights, biases in policy.layers]
    kept = levels(sight, images)[:, :, sight.crop[0] : -sight.crop[1] or None]
    values = functional.avg_pool2d(torch.tensor(kept).float(), sight.shrink)
    below, right = -np.array(values.shape[2:]) % np.prod(sight.patches)
    values = functional.pad(values, (0, right, 0, below), "replicate")
    for side in sight.patches:
        weights, biases = layers.pop(0)
        filters = weights.view(side, side, -1, len(biases)).permute(3, 2, 0, 1)
        values = functional.conv2d(values, filters, biases, side).relu()
    values = values.permute(0, 2, 3, 1).flatten(1)
    values = values if state is None else torch.hstack([values, torch.tensor(state)])
    for weights, biases in layers:
        values = (last := values @ weights + biases).relu()
    return last.clamp(-1, 1).numpy()


@pytest.mark.parametrize("entries", [0, 3])
@pytest.mark.parametrize("sight", SIGHTS, ids=str)
def test_it_computes_what_torch_does_and_the_same_bits_for_a_car_alone(sight, entries):
    policy = drawn_policy(sight, entries)
    actions = policy(seen := drawn_observations(policy, 37))
    assert actions.std(axis=0).min() > 0.005
    assert actions == pytest.approx(by_torch(policy, seen), abs=1e-5)
    np.testing.assert_array_equal(policy(row_of(seen, 20)), actions[20])
    assert policy(by_part(lambda values: values[:0], seen)).shape == (0, 4)


def test_a_file_of_version_3_computes_what_its_arrays_say():
    policy = NetworkPolicy.load(TESTS / "data/policy-v3.npz")
    assert policy(seen := drawn_observations(policy, 4)) == pytest.approx(by_torch(policy, seen), abs=1e-5)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda seen: seen["image"], r"observations\['state'\]"),
        (lambda seen: seen | {"image": seen["image"] / 255}, "are float64, and must be uint8"),
        (lambda seen: seen | {"image": seen["image"][:, 1:]}, r"expected \(32, 32, 3\)"),
        (lambda seen: seen | {"state": seen["state"][1:]}, r"shape \(2,\), and states for \(1,\)"),
        (lambda seen: {"state": seen["state"]}, "must hold one image"),
    ],
)
def test_other_observations_are_refused(change, message):
    policy = drawn_policy(SIGHTS[0], 3)
    with pytest.raises(InputError, match=message):
        policy(change(drawn_observations(policy, 2)))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"patches": [2, 2]}, "layer 0 has shapes"),
        ({"patches": [1] * 4}, "needs more than its 4 convolutions"),
        ({"patches": [4096, 4096]}, "at most 4,194,304 values"),
        ({"shrink": 9, "shape": [8, 8, 3]}, "leave nothing of"),
    ],
)
def test_a_file_whose_sight_does_not_match_is_refused(changes, message):
    policy = drawn_policy(SIGHTS[0], 3)
    header = policy.header.model_dump() | {"sight": Sight.model_dump(policy.header.sight) | changes}
    with pytest.raises(InputError, match=message):
        NetworkPolicy.from_arrays(header, policy.arrays())
