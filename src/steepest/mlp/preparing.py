"""Look at the data, and make a model ready to train on it: a new one, or an old one rescaled."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from ..engine import LOSSES, Survey, survey
from ..network import Network
from ..support.randomness import random_stream
from ..training import outliers, scaling
from ..training.dataset import Dataset
from ..training.scaling import Scaling
from ..training.state import State
from ..training.targets import (
    ALL_WEIGHTS_ZERO,
    Classes,
    Extremes,
    Numbers,
    Tally,
    Targets,
    check_possible,
    checked_weights,
    survey_of_bulk,
)
from .fitted import FittedMLP
from .rescaling import rescaled
from .settings import Settings

FLOATS = (np.dtype(np.float64), np.dtype(np.float32))
_SAMPLED_TARGETS = 10_000
# A target is left alone if one value makes this share of its variance, while its bulk has a mean
# within 1 of zero and a variance in this range.
_TAIL_SHARE, _MODERATE_VARIANCE = 0.03, (1, 25)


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
    columns, facts = look_at(data, settings)
    dtype = old.network.dtype if old else _float_type(data.arrays[0])
    inputs, columns = _scale_inputs(data, columns, dtype, settings, old, streaming)
    targets: Targets
    if isinstance(facts, Tally):
        targets, target_survey = _classes(facts, old, streaming, classes), None
        class_weights = targets.weights(settings.class_weight, facts)
        loss = "logistic" if settings.loss == "logistic" and targets.outputs > 1 else targets.loss
    else:
        loss, class_weights = settings.loss, None
        _check_outputs(old, len(facts.survey.low))
        targets, target_survey = _scale_targets(data, facts, settings, old if streaming else None)

    sizes = (len(inputs.scale), *settings.hidden, targets.outputs)
    surveys: dict[str, Any] = {"input_survey": columns, "target_survey": target_survey}
    if old is None:
        rng = random_stream(settings.random_state)
        network = Network(sizes, settings.activation, loss, 0, rng, dtype)
        return Prepared(FittedMLP(network, inputs, targets, State(rng), **surveys), class_weights)
    _check_layers(old.network, (sizes, settings.activations, LOSSES[loss].link))
    wanted = targets.scaling if isinstance(targets, Numbers) else old.scales[1]
    network, (inputs, scales) = rescaled(old, (inputs, wanted))
    network.loss = loss
    targets = Numbers(scales) if isinstance(targets, Numbers) else targets
    fitted = dataclasses.replace(old, network=network, inputs=inputs, targets=targets, **surveys)
    fitted.raw_weights.loans = old.raw_weights.loans  # The user's coefs_ go on following the model.
    return Prepared(fitted, class_weights)


def _float_type(X: Any) -> np.dtype:
    return X.dtype if X.dtype in FLOATS else FLOATS[0]


def look_at(data: Dataset, settings: Settings) -> tuple[Survey, Tally | Extremes]:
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


def _scale_inputs(
    data: Dataset,
    batch: Survey,
    dtype: np.dtype,
    settings: Settings,
    old: FittedMLP | None,
    streaming: bool,
) -> tuple[Scaling, Survey]:
    """The scales, and the survey that they rest on."""
    earlier, old_limits = (old.input_survey, old.inputs.limits) if old else (None, None)

    def with_earlier(columns: Survey) -> Survey:
        return earlier.merged(columns) if earlier and streaming else columns

    columns, limits = with_earlier(batch), None
    if not settings.scale:
        return Scaling.none(len(batch.low)), columns
    if old_limits or not scaling.is_moderate(columns, dtype):
        limits = outliers.continued(
            outliers.in_columns(data, batch, earlier), old_limits, batch, earlier
        )
    if limits:
        parts = data.map(functools.partial(_survey_clipped, limits))
        columns = with_earlier(functools.reduce(Survey.merged, filter(None, parts)))
    inputs = scaling.for_inputs(columns, dtype)
    if streaming and not inputs.is_none:
        # A stream's first few rows say little, so its scales start too large. Mending them later
        # then shrinks the weights, from which a network recovers more quickly than from growth.
        inputs = inputs._replace(
            scale=inputs.scale * max(1, outliers.LEAST_ROWS / columns.rows) ** 2
        )
    return inputs.with_limits(limits), columns


def _survey_clipped(limits: outliers.Limits, X: Any, _: ndarray, weights: Any) -> Survey | None:
    return survey(limits.clip(X), weights) if weights is None or weights.any() else None


def _scale_targets(
    data: Dataset, facts: Extremes, settings: Settings, past: FittedMLP | None
) -> tuple[Numbers, Survey]:
    """The scaled targets, and the survey that they rest on. ``past`` is a stream's model so far."""
    none, earlier = Scaling.none(len(facts.survey.low)), past.target_survey if past else None
    whole = earlier.merged(facts.survey) if earlier else facts.survey
    check_possible(facts, settings.loss)
    may_shift = LOSSES[settings.loss].link != "exp"
    if not settings.scale or (may_shift and scaling.is_standardised(whole)):
        return Numbers(none), whole
    y, weights = data.sample_of_others(_SAMPLED_TARGETS)
    weights = weights if weights is None or weights.any() else None
    numbers, whole = Numbers.scaled_for(facts, y, weights, settings.loss, earlier)
    if may_shift and _is_moderate_but_for_a_tail(whole, y, weights):
        numbers = Numbers(none.with_limits(numbers.scaling.limits))
    return numbers, whole


def _is_moderate_but_for_a_tail(targets: Survey, y: ndarray, weights: ndarray | None) -> bool:
    """Dividing by a spread that a few values make would only let the network chase them."""
    with np.errstate(over="ignore"):
        farthest = np.maximum(targets.high - targets.mean, targets.mean - targets.low)
        if not (farthest**2 >= _TAIL_SHARE * targets.rows * targets.variance).all():
            return False
    bulk, (least, most) = survey_of_bulk(y, weights), _MODERATE_VARIANCE
    return bool(((abs(bulk.mean) <= 1) & (bulk.variance >= least) & (bulk.variance <= most)).all())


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


def _check_outputs(old: FittedMLP | None, outputs: int) -> None:
    if old and old.targets.outputs != outputs:
        raise ValueError(f"y has {outputs} columns, but the model has {old.targets.outputs}.")


def _check_layers(network: Network, asked: tuple) -> None:
    if (has := (network.sizes, network.activations, network.link)) != asked:
        raise ValueError(
            f"Training cannot continue: the model's layers and activations are {has}, but "
            f"hidden_layer_sizes, activation, loss and y now ask for {asked}."
        )
