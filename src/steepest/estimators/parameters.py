"""What each estimator parameter may be."""

import functools
import inspect
import math
from collections.abc import Callable, Iterable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

from ..engine import ACTIVATIONS
from ..training.schedules import SCHEDULES

Rule = tuple[Callable[[Any], bool], str]


def number(interval: str, kind: type = Real) -> Rule:
    """A number in an interval written as in mathematics, such as "[0, 1)"."""
    low, high = map(float, interval[1:-1].split(","))

    def test(value: Any) -> bool:
        above = value >= low if interval[0] == "[" else value > low
        return above and (value <= high if interval[-1] == "]" else value < high)

    noun = "an integer" if kind is Integral else "a number"
    return lambda value: isinstance(value, kind) and test(value), f"{noun} in {interval}"


def one_of(options: Iterable[Any]) -> Rule:
    listed = list(options)
    text = " or ".join(map(repr, listed))
    return lambda value: isinstance(value, str | None) and value in listed, text


def either(*rules: Rule) -> Rule:
    tests, texts = zip(*rules, strict=True)
    return lambda value: any(test(value) for test in tests), " or ".join(texts)


def one_or_more(rule: Rule) -> Rule:
    test, text = rule

    def test_all(value: Any) -> bool:
        is_sequence = np.iterable(value) and not isinstance(value, str)
        return all(map(test, value)) if is_sequence else test(value)

    return test_all, f"{text}, or a sequence of such"


def _instance(kind: Any, text: str) -> Rule:
    return lambda value: isinstance(value, kind), text


_FLAG = _instance(bool | np.bool_, "True or False")
_COUNT, _FRACTION = number("[1, inf)", Integral), number("[0, 1)")
_POSITIVE, _NOT_NEGATIVE = number("(0, inf)"), number("[0, inf)")
RULES: dict[str, Rule] = {
    "hidden_layer_sizes": one_or_more(_COUNT),
    "activation": one_or_more(one_of(ACTIVATIONS)),
    "solver": one_of(["adam", "sgd", "lbfgs"]),
    "precision": one_of(["full", "mixed"]),
    "batch_size": either(one_of(["auto"]), _COUNT),
    "learning_rate": one_of(SCHEDULES),
    "random_state": either(
        number("[0, 4294967295]", Integral),
        _instance(np.random.RandomState | np.random.Generator | None, "a NumPy generator or None"),
    ),
    "verbose": either(_FLAG, number("[0, inf)", Integral)),
    "momentum": number("[0, 1]"),
    "n_iter_no_change": either(_COUNT, (lambda value: value == math.inf, "inf")),
    "dropout": one_or_more(_FRACTION),
    "quantile": number("(0, 1)"),
    "monitor": (lambda value: isinstance(value, str) or callable(value), "a name or a scorer"),
    "column_types": _instance(Mapping | None, "a dict or None"),
    "class_weight": either(one_of([None, "balanced"]), _instance(dict | list, "a dict")),
    "n_jobs": (
        lambda n: n is None or (isinstance(n, Integral) and n != 0),
        "None or an integer but 0",
    ),
    **dict.fromkeys(["max_iter", "max_fun"], _COUNT),
    **dict.fromkeys(["alpha", "power_t", "tol", "weight_decay"], _NOT_NEGATIVE),
    **dict.fromkeys(["learning_rate_init", "epsilon", "huber_delta", "effort"], _POSITIVE),
    **dict.fromkeys(
        ["shuffle", "warm_start", "nesterovs_momentum", "early_stopping", "scale"], _FLAG
    ),
    **dict.fromkeys(
        ["validation_fraction", "beta_1", "beta_2", "input_dropout", "label_smoothing"], _FRACTION
    ),
}


@functools.cache
def defaults(kind: type) -> dict[str, Any]:
    return {name: each.default for name, each in inspect.signature(kind).parameters.items()}


def check_parameters(estimator: Any, **own_rules: Rule) -> list[str]:
    """Raise for a bad value. Returns the names of the parameters that are not at their default."""
    changed = []
    for name, default in defaults(estimator.__class__).items():
        value = getattr(estimator, name)
        rule = own_rules.get(name) or RULES.get(name)
        if value is default or not rule:
            continue
        if not rule[0](value):
            raise ValueError(
                f"The {name!r} parameter of {type(estimator).__name__} must be {rule[1]}. "
                f"Got {value!r} instead."
            )
        if not np.isscalar(value) or value != default:
            changed.append(name)
    return changed
