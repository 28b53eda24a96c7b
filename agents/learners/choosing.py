"""The learner for each `algo`."""

from slipangle.agents.learners.lean_ppo import LeanPPO
from slipangle.agents.learners.protocol import Learner, MakeLearner, Setup
from slipangle.agents.learners.sb3 import PPOLearner, SACLearner
from slipangle.agents.learners.settings import PPOSettings


def _ppo(setup: Setup) -> Learner:
    is_lean = isinstance(setup.settings, PPOSettings) and setup.settings.lean
    return LeanPPO(setup) if is_lean else PPOLearner(setup)


LEARNERS: dict[str, MakeLearner] = {"ppo": _ppo, "sac": SACLearner}
