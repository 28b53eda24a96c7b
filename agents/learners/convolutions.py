"""The convolutions of a `Sight` in torch, as the first layers of an actor or a critic."""

import torch
from gymnasium.spaces import Box
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

from slipangle.envs.policies.sight import Sight


class Convolutions(BaseFeaturesExtractor):
    """Takes the rows of a `Feed`, and gives the image's features followed by the other entries."""

    def __init__(
        self, space: Box, sight: Sight, channels: list[int], activation: type[torch.nn.Module]
    ) -> None:
        super().__init__(space, sight.features(channels[-1]) + space.shape[0] - sight.inputs)
        shapes = zip(sight.patches, [sight.channels, *channels], channels, strict=False)
        self.layers = torch.nn.ModuleList(torch.nn.Linear(side**2 * old, new) for side, old, new in shapes)
        self._inputs = sight.inputs
        self._activation = torch.relu_ if activation is torch.nn.ReLU else torch.tanh_

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        values = rows[:, : self._inputs]
        for layer in self.layers:
            values = self._activation(layer(values.reshape(-1, layer.in_features)))  # type: ignore[call-overload]
        return torch.cat([values.view(len(rows), -1), rows[:, self._inputs :]], 1)
