"""The scales that a checkpoint of format 1 was trained under.

Such a file holds weights but not their scales, which were derived from the data by the rule below.
Resuming it needs the same scales, so nothing here may change. Nothing else uses this rule.
"""

import dataclasses

import numpy as np
from numpy import ndarray

from ..engine import Survey, is_sparse
from ..training.dataset import Dataset
from ..training.scaling import Scaling, is_standardised
from ..training.targets import Extremes, Numbers
from .fitted import FittedMLP
from .preparing import Prepared, look_at
from .raw_weights import restated
from .settings import Settings

_WIDE = 40


def with_first_scales(
    prepared: Prepared, data: Dataset, settings: Settings, old: FittedMLP | None
) -> Prepared:
    """``prepared`` is for the checkpoint's data, perhaps as a warm start of ``old``."""
    fitted, network = prepared.fitted, prepared.fitted.network
    columns, facts = look_at(data, settings)  # The model's own surveys leave outliers out.
    target_survey = facts.survey if isinstance(facts, Extremes) else None
    scales = (
        _for_inputs(columns, network.dtype, is_sparse(data.arrays[0])),
        _for_targets(target_survey, network.link) if target_survey else fitted.scales[1],
    )
    if old:
        network.parameters = old.network.parameters
        if any(a.differs_from(b) for a, b in zip(old.scales, scales, strict=True)):
            network.parameters = restated(network, network.parameters, old.scales, scales)
        else:
            scales = old.scales
    fitted = dataclasses.replace(
        fitted,
        inputs=scales[0],
        targets=Numbers(scales[1]) if target_survey else fitted.targets,
        input_survey=columns,
        target_survey=target_survey,
    )
    return prepared._replace(fitted=fitted)


def _for_inputs(columns: Survey, dtype: np.dtype, sparse: bool) -> Scaling:
    rows, _, low, high, filled, mean, variance = columns
    width, size, span, top = len(mean), np.maximum(-low, high), high - low, high.max()
    at_rest = np.minimum(mean - low, high - mean) <= max(0.06, min(0.2, 3 / rows)) * span
    wide = width >= _WIDE and span.max() >= 0.1
    if rows <= 10 and 0.1 <= size.max() <= 4:
        well_scaled = wide or (size[size > 0] >= 0.01).all()
    else:
        standard = (abs(mean) <= 1.5) & (variance >= 0.03) & (variance <= 9)
        bounded = (size <= 1 + 1e-6) & (span >= 0.2 * (min(1, span.max()) if wide else 1))
        quiet = (wide & at_rest & (span >= 1e-4) | (span == 0)) & (size <= 4)
        well_scaled = (standard | bounded | quiet).all()
    from_zero = np.mean(low == 0) * (width >= _WIDE and low.min() >= 0)
    tf_idf = from_zero >= 0.9 and top <= 1 + 1e-6 and 0.8 <= (variance + mean**2).sum() <= 1.001
    if well_scaled or tf_idf:
        return Scaling.none(width)
    share_a_top = np.mean(high >= 0.9 * top) >= 0.5 and ((high >= top / 10) | at_rest).all()
    if from_zero >= 0.5 and 1 < top <= 255 and share_a_top:
        return _representable(np.zeros(width), np.full(width, top), dtype)
    standardised, share = _standardised(columns, dtype), filled / rows
    if not (sparse or (width >= _WIDE and share.mean() <= 0.25)):
        return standardised
    with np.errstate(all="ignore"):
        typical = np.sqrt((variance + mean**2) / share)
    scale, full = np.where(typical > 0, np.minimum(2 * typical, size), size), share >= 0.9
    return _representable(
        standardised.offset * full, np.where(full, standardised.scale, scale), dtype
    )


def _for_targets(columns: Survey, link: str) -> Scaling:
    mean, float64 = columns.mean, np.dtype(float)
    if link == "exp":
        return _representable(0 * mean, np.where((mean >= 0.2) & (mean <= 5), 1, mean), float64)
    return Scaling.none(len(mean)) if is_standardised(columns) else _standardised(columns, float64)


def _standardised(columns: Survey, dtype: np.dtype) -> Scaling:
    half_range, spread = columns.high / 2 - columns.low / 2, np.sqrt(columns.variance)
    size, usable = np.maximum(-columns.low, columns.high), np.isfinite(spread) & (spread > 1e-150)
    offset = np.where(usable, columns.mean, columns.low + half_range)
    constant = half_range <= 2 * np.finfo(dtype).eps * size
    return _representable(
        offset, np.where(constant, size, np.where(usable, spread, half_range)), dtype
    )


def _representable(offset: ndarray, scale: ndarray, dtype: np.dtype) -> Scaling:
    tiny = float(np.finfo(dtype).tiny)
    scale = np.where(scale > 0, np.clip(scale, 2 * tiny, 0.5 / tiny), 1)
    return Scaling(offset.astype(dtype).astype(float), scale)
