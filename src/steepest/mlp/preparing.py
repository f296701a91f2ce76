"""Look at the data, and make a model ready to train on it: a new one, or an old one rescaled."""

import dataclasses
import functools
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from ..engine import LOSSES, Survey, survey
from ..network import Network
from ..support.randomness import random_stream
from ..training import scaling
from ..training.dataset import Dataset
from ..training.scaling import Scaling
from ..training.state import State
from ..training.summary import ENOUGH, Summary, weighted_sample
from ..training.targets import ALL_WEIGHTS_ZERO, Classes, Extremes, Numbers, Tally, checked_weights
from .fitted import FittedMLP
from .raw_weights import Scales, restated
from .settings import Settings

FLOATS = (np.dtype(np.float64), np.dtype(np.float32))
_WILD_INPUT_SHARE = 0.1
# Weights that new scales would multiply by more than this could never be trained down again.
_MOST_GROWTH = 100
_NEGLIGIBLE = 1e-9


class Prepared(NamedTuple):
    fitted: FittedMLP
    class_weights: Any


def prepare(
    data: Dataset,
    settings: Settings,
    old: FittedMLP | None,
    streaming: bool = False,
    classes: Any = None,
) -> Prepared:
    """``old`` is left as it is. In a stream, ``data`` adds to what is known of the rows."""
    columns, facts = _look_at(data, settings)
    dtype = old.network.dtype if old else _float_type(data.arrays[0])
    sample = functools.cache(lambda: weighted_sample(data.rows, data.pick, data.arrays[2]))
    past = old if streaming else None

    summary = _summarise_inputs(columns, sample, past and past.input_summary, dtype)
    inputs = (
        scaling.for_inputs(summary, dtype) if settings.scale else Scaling.none(len(columns.low))
    )
    # A stream's first few rows say little. Its scales err on the side from which mending them
    # later shrinks the weights, since a network recovers quickly from that.
    doubt = max(1, ENOUGH / summary.survey.rows) ** 2 if streaming else 1
    inputs = inputs if inputs.is_none else inputs._replace(scale=inputs.scale * doubt)
    targets: Classes | Numbers
    if isinstance(facts, Tally):
        targets, target_summary = _classes(facts, old, streaming, classes), None
        class_weights = targets.weights(settings.class_weight, facts)
        loss = "logistic" if settings.loss == "logistic" and targets.outputs > 1 else targets.loss
    else:
        loss, class_weights = settings.loss, None
        _check_outputs(old, len(facts.survey.low))
        target_summary = facts.summary(sample()[1], loss, past and past.target_summary)
        targets = _numbers(target_summary, settings, past)

    sizes = (len(inputs.scale), *settings.hidden, targets.outputs)
    summaries: dict[str, Any] = {"input_summary": summary, "target_summary": target_summary}
    if old is None:
        rng = random_stream(settings.random_state)
        network = Network(sizes, settings.activation, loss, 0, rng, dtype)
        return Prepared(FittedMLP(network, inputs, targets, State(rng), **summaries), class_weights)
    _check_layers(old.network, (sizes, settings.activations, LOSSES[loss].link))
    network, (inputs, scales) = _rescaled(old, (inputs, _scaling_of(targets)))
    network.loss = loss
    targets = Numbers(scales) if isinstance(targets, Numbers) else targets
    fitted = dataclasses.replace(old, network=network, inputs=inputs, targets=targets, **summaries)
    return Prepared(fitted, class_weights)


def _float_type(X: Any) -> np.dtype:
    return X.dtype if X.dtype in FLOATS else FLOATS[0]


def _look_at(data: Dataset, settings: Settings) -> tuple[Survey, Tally | Extremes]:
    """One pass over all the rows, which also checks them."""
    describe = Tally.of if settings.classifies else Extremes.of
    look = functools.partial(_look_at_chunk, describe, data.large, settings.recipe.threads)
    parts = (part for part in data.map(look) if part)
    if not (first := next(parts, None)):
        raise ValueError(ALL_WEIGHTS_ZERO)
    columns, facts = first
    for more_columns, more_facts in parts:
        columns, facts = columns.merged(more_columns), facts.merged(more_facts)
    return columns, facts


def _look_at_chunk(
    describe: Callable, unchecked: bool, threads: int, X: Any, y: ndarray, weights: Any
) -> tuple[Survey, Any] | None:
    if unchecked:
        X, weights = X.astype(_float_type(X), copy=False), checked_weights(weights, len(X))
    if weights is not None and not weights.any():
        return None
    return survey(X, weights, threads), describe(y, weights)


def _summarise_inputs(
    columns: Survey, sample: Callable[[], list[Any]], past: Summary | None, dtype: np.dtype
) -> Summary:
    columns = past.survey.merged(columns) if past else columns
    if scaling.is_moderate(columns, dtype):
        return Summary.rough(columns)
    return Summary.of(columns, sample()[0], _WILD_INPUT_SHARE, past)


def _classes(tally: Tally, old: FittedMLP | None, streaming: bool, declared: Any) -> Classes:
    if old is None:
        return Classes.of(tally, declared)
    assert isinstance(old.targets, Classes)
    if not (streaming or tally.columns or np.array_equal(tally.labels, old.targets.labels)):
        raise ValueError(
            "warm_start can only be used where `y` has the same classes as in the previous "
            f"call to fit. Previously got {old.targets.labels}, `y` has {tally.labels}"
        )
    return old.targets


def _numbers(summary: Summary, settings: Settings, past: FittedMLP | None) -> Numbers:
    if not settings.scale:
        return Numbers(Scaling.none(len(summary.centre)))
    numbers = Numbers.scaled_for(summary, settings.loss)
    if past is None or past.scales[1].low is None:  # A stream is warned only once.
        numbers.warn_of_wild(summary)
    return Numbers(scaling.unless_moderate(numbers.scaling))


def _scaling_of(targets: Classes | Numbers) -> Scaling:
    return targets.scaling if isinstance(targets, Numbers) else Scaling.none(targets.outputs)


def _check_outputs(old: FittedMLP | None, outputs: int) -> None:
    if old and old.targets.outputs != outputs:
        raise ValueError(f"y has {outputs} columns, but the model has {old.targets.outputs}.")


def _check_layers(network: Network, asked: tuple) -> None:
    if (has := (network.sizes, network.activations, network.link)) != asked:
        raise ValueError(
            f"Training cannot continue: the model's layers and activations are {has}, but "
            f"hidden_layer_sizes, activation, loss and y now ask for {asked}."
        )


def _rescaled(old: FittedMLP, wanted: Scales) -> tuple[Network, Scales]:
    """A network with the old one's function, and its scales: the wanted ones, if they can serve."""
    network, (inputs, targets) = old.edited_network(), old.scales
    if inputs.differs_from(wanted[0]) or targets.differs_from(wanted[1]):
        if network.link == "identity" and (targets.scale < _NEGLIGIBLE * wanted[1].scale).all():
            inputs = wanted[0]  # The function is a constant, whatever the first layer reads.
        with np.errstate(all="ignore"):
            parameters = restated(network, network.parameters, (inputs, targets), wanted)
        if abs(parameters).max() <= _MOST_GROWTH * max(1, abs(network.parameters).max()):
            return network.with_parameters(parameters), wanted
        warnings.warn(
            "These rows are on a very different scale from those that the model was trained on, so "
            "it will learn them slowly. If their units have changed, convert them or fit afresh.",
            stacklevel=2,
        )
    # Limits for wild values need no change of weights, so those are always taken.
    inputs, targets = (
        new._replace(offset=now.offset, scale=now.scale)
        for now, new in zip(old.scales, wanted, strict=True)
    )
    return network.copy(), (inputs, targets)
