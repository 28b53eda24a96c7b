"""The names that stand for policies, and the file of a trained one."""

import os
from pathlib import Path

from slipangle.envs.core.discrete import NearestRow
from slipangle.envs.core.settings import EnvSettings
from slipangle.physics.common.errors import InputError, shown, suggestion
from slipangle.physics.common.files import user_path

PolicySource = str | os.PathLike[str]

SCRIPTED, EXPERT, PRETRAINED, ANY_CAR = "scripted", "expert", "pretrained", "any-car"
ONBOARD = "onboard"
"""The racer that sees through an onboard camera."""
DRIVERS = (SCRIPTED, EXPERT)
"""Programs that read the true state."""
SHIPPED = Path(__file__).with_name("pretrained")


def is_bound(policy: object) -> bool:
    """Whether it reads the true state of one env's rows, whatever observations it is given."""
    return getattr(policy.policy if isinstance(policy, NearestRow) else policy, "reads_state", False)


def policy_file(source: PolicySource, env_id: str, field: str = "policy", also: tuple[str, ...] = ()) -> Path:
    """Or the folder of a run. "pretrained:Racing-v1" is the shipped policy of that env."""
    if source == PRETRAINED:
        return _shipped_file(env_id)
    if isinstance(source, str) and source.startswith(f"{PRETRAINED}:"):
        return _shipped_file("slipangle/" + source.partition(":")[2].removeprefix("slipangle/"))
    if source in (ANY_CAR, ONBOARD):
        return SHIPPED / f"{source}.npz"
    if not (path := user_path(field, source)).exists():
        name = os.fspath(source)
        allowed = suggestion(name, [*DRIVERS, PRETRAINED, ANY_CAR, ONBOARD, *also])
        raise InputError(f"{field} = {shown(name, 200)} is not found; {allowed}, a run folder, a policy file")
    return path


def meant_by(source: PolicySource, env_id: str, settings: EnvSettings) -> PolicySource:
    """Which policy "pretrained" means in an env with these settings."""
    towing = f"{env_id.rpartition('/')[2]}-trailer"
    if source == PRETRAINED and settings.tows and (SHIPPED / f"{towing}.npz").exists():
        return f"{PRETRAINED}:{towing}"
    view = "camera" in settings.mounted and settings.sensor("camera").view
    return ONBOARD if (source, env_id, view) == (PRETRAINED, "slipangle/Racing-v1", ONBOARD) else source


def _shipped_file(env_id: str) -> Path:
    shipped = {f"slipangle/{file.stem}": file for file in SHIPPED.glob("*.npz")}
    if env_id not in shipped:
        raise InputError(f"no pretrained policy comes with {env_id}; give a run folder or a policy file")
    return shipped[env_id]
