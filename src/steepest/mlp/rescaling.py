"""Give a trained network new scales, without changing its function."""

import warnings

import numpy as np
from numpy import ndarray

from ..network import Network
from .fitted import FittedMLP
from .raw_weights import Scales, restated

# Weights that new scales would multiply by more than this could never be trained down again.
_MOST_GROWTH = 100
_NEGLIGIBLE = 1e-9


def rescaled(old: FittedMLP, wanted: Scales) -> tuple[Network, Scales]:
    """A copy of the network, and its scales: the wanted ones, if they differ and can serve."""
    network = old.edited_network()
    if any(now.differs_from(new) for now, new in zip(old.scales, wanted, strict=True)):
        largest = _MOST_GROWTH * max(1, abs(network.parameters).max())
        for restate in (_exactly, _as_far_as_trained):
            with np.errstate(all="ignore"):
                parameters = restate(old, wanted)
            if abs(parameters).max() <= largest:
                return network.with_parameters(parameters), wanted
        warnings.warn(
            "These rows are on a very different scale from those that the model was trained on, so "
            "it will learn them badly. If their units have changed, convert them or fit afresh.",
            stacklevel=2,
        )
    inputs, targets = (
        now.with_limits(new.limits) for now, new in zip(old.scales, wanted, strict=True)
    )
    return network.copy(), (inputs, targets)


def _exactly(old: FittedMLP, wanted: Scales) -> ndarray:
    network, (inputs, targets) = old.network, old.scales
    if network.link == "identity" and (targets.scale < _NEGLIGIBLE * wanted[1].scale).all():
        inputs = wanted[0]  # The function is a constant, whatever the first layer reads.
    return restated(network, network.parameters, (inputs, targets), wanted)


def _as_far_as_trained(old: FittedMLP, wanted: Scales) -> ndarray:
    """A column that has only ever had one value has taught its weights nothing, so they keep their
    size. The function stays the same wherever the column has that value.
    """
    network, (inputs, targets), seen = old.network, old.scales, old.input_survey
    assert seen
    constant = seen.low == seen.high
    centred = inputs._replace(offset=np.where(constant, seen.low, inputs.offset))
    parameters = restated(network, network.parameters, old.scales, (centred, targets))
    stretched = centred._replace(scale=np.where(constant, wanted[0].scale, inputs.scale))
    return restated(network, parameters, (stretched, targets), wanted)
