"""What the user may choose about training."""

from typing import Any, NamedTuple

LOSSES = ("squared_error", "poisson", "tweedie", "absolute_error", "huber", "quantile")
_FOR_NUMBERS = ("loss", "huber_delta", "quantile", "tweedie_power")


class Settings(NamedTuple):
    """The estimators' parameters, but for ``column_types``, which belongs to reading."""

    effort: float = 1.0
    max_iter: int | None = None
    loss: str = "squared_error"
    huber_delta: float = 1.0
    quantile: float = 0.5
    tweedie_power: float = 1.5
    class_weight: Any = None
    random_state: Any = None
    n_jobs: int | None = None
    verbose: bool = False

    @property
    def loss_parameter(self) -> float:
        named = {
            "huber": self.huber_delta,
            "quantile": self.quantile,
            "tweedie": self.tweedie_power,
        }
        return named.get(self.loss, 0.0)

    def parameters(self, classifies: bool) -> dict[str, Any]:
        """Those that the classifier has, or the regressor."""
        others = _FOR_NUMBERS if classifies else ("class_weight",)
        return {name: value for name, value in self._asdict().items() if name not in others}
