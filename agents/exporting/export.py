"""Finds a stored policy, and writes it for a robot."""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from slipangle.agents.exporting.metadata import metadata_of
from slipangle.agents.policies.carrying import CONDITIONS
from slipangle.agents.policies.loading import stored_policy
from slipangle.agents.training.run_folder import RunFolder
from slipangle.envs.policies.finding import PolicySource
from slipangle.envs.policies.trained import NetworkPolicy
from slipangle.physics.common.errors import InputError, import_extra, shown
from slipangle.physics.common.files import user_path
from slipangle.physics.common.writing import prepare, replacing


def export_policy(
    policy: PolicySource | NetworkPolicy,
    out: str | os.PathLike[str],
    *,
    task: str | None = None,
    car: Any = None,
    trailer: Any = None,
) -> dict[str, Any]:
    """Write a trained policy as an ONNX file, which also says how to feed it and what its outputs mean.

    Args:
        policy: A run folder, a policy file, "pretrained", "any-car", or a trained policy from `load_policy`.
        out: Ends in .onnx. A file that exists is replaced, once the new one is whole.
        task: Says which "pretrained" policy is meant. A task of your own may need it, as `module:id`.
        car: The car to give the scales for; by default the one that the policy learned on.
        trailer: Likewise.

    Returns:
        The file's metadata.
    """
    if (path := user_path("out", out)).suffix.lower() != ".onnx":
        raise InputError(f"out = {shown(os.fspath(out), 300)} must be a file name that ends in .onnx")
    import_extra("onnx", "export")
    from slipangle.agents.exporting.graph import onnx_bytes

    if not isinstance(policy, NetworkPolicy):
        stored = stored_policy(policy, task, {"car": car, "trailer": trailer})
        policy = _with_conditions(stored, user_path("policy", policy))
    data = onnx_bytes(policy, metadata := metadata_of(policy.header, car, trailer))
    prepare(path)
    with replacing(path) as file:
        file.write(data)
    return metadata


def _with_conditions(policy: NetworkPolicy, source: Path) -> NetworkPolicy:
    """An older policy does not record them, but its run does."""
    if policy.header.conditions is None and source.is_dir():
        with suppress(InputError):
            env = RunFolder(source).read_config().env
            known = {"conditions": {name: env[name] for name in CONDITIONS}}
            return replace(policy, header=policy.header.model_copy(update=known))
    return policy
