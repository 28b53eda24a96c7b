"""The learner for each `algo`."""

from slipangle.agents.learners.lean_ppo import LeanPPO
from slipangle.agents.learners.protocol import Learner, MakeLearner, Setup
from slipangle.agents.learners.sb3 import PPOLearner, SACLearner
from slipangle.agents.learners.settings import PPOSettings
from slipangle.agents.learners.taught_ppo import TaughtPPO


def _ppo(setup: Setup) -> Learner:
    if not (isinstance(setup.settings, PPOSettings) and setup.settings.lean):
        return PPOLearner(setup)
    return TaughtPPO(setup) if setup.settings.teacher_share else LeanPPO(setup)


LEARNERS: dict[str, MakeLearner] = {"ppo": _ppo, "sac": SACLearner}
