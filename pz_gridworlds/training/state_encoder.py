"""Our encoder of the global state, for a mixer or a critic of one's own."""

from __future__ import annotations

from torch import Tensor, nn

from ..engine.definition.game import Game
from ..engine.definition.options import Options
from ..policies.networks.encoders import encoder_for
from ..policies.specs import state_input


class StateEncoder(nn.Module):
    """From the states of a `game` with these `options` to `width` features, before any ReLU."""

    def __init__(self, game: Game, options: Options, width: int) -> None:
        super().__init__()
        self._input = state_input(game, options)
        self.encoder = encoder_for(1, self._input, width)

    def forward(self, states: Tensor) -> Tensor:
        """Returns the features of `states`, which may have any leading axes."""
        shape = self._input.shape
        features: Tensor = self.encoder(states.reshape(1, -1, *shape))
        return features.view(*states.shape[: -len(shape)], -1)
