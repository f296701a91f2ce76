"""``ImageClassifier``."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy import ndarray
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.validation import column_or_1d

from ..estimators.base import NetworkEstimator, fitted_attribute
from ..mlp.raw_weights import BIASES, WEIGHTS
from ..support.storage import PathLike
from ..support.threads import permitted_threads
from ..training.targets import checked_weights
from . import inputs, pictures
from .fitted import FittedImages
from .held_out import label_numbers
from .pixels import Shape, as_numbers, as_stack
from .settings import Settings, check_settings
from .train import Labelled, train


class ImageClassifier(ClassifierMixin, NetworkEstimator):
    """A fully connected network for small images, which it warps anew in every epoch.

    Images are a stack of shape (n, height, width) or (n, height, width, channels), flat rows, or
    pictures: a folder, or one or more files or Pillow images. Integers run from 0 to 255.

    >>> from sklearn.datasets import load_digits
    >>> images, labels = load_digits().images, load_digits().target
    >>> model = ImageClassifier(effort=0.1, random_state=0).fit(images[::2], labels[::2])
    >>> model.score(images[1::2], labels[1::2]) > 0.96
    True

    Parameters
    ----------
    effort : how much to compute. 30 takes about 30 times as long, on a wider network.
    warps : "auto" chooses them by a short race on held-out training images. Otherwise "none", or
        amounts such as "shift=2,rotate=10,scale=0.1,elastic=0.7,flip", as text or as a dict.
    image_shape : (height, width) or (height, width, channels). Pictures are resized to it,
        and flat rows are read as it. By default pictures shrink to 32×32, and rows are square.
    hidden_layer_sizes, learning_rate_init, batch_size, max_iter : as in ``MLPClassifier``. None
        sets them from ``effort`` and the number of images. The rate is the peak of one cycle.
    solver : "adamw", "adam", "sgd", or "lbfgs", which uses no warps.
    activation, loss, alpha, dropout, input_dropout, class_weight, random_state, n_jobs, verbose :
        as in ``MLPClassifier``.
    """

    image_shape: Any
    n_jobs: int | None

    classes_ = fitted_attribute("targets.labels")
    image_shape_ = fitted_attribute("shape")
    warps_ = fitted_attribute("warps", "The warps that training used.")
    n_features_in_ = fitted_attribute("mlp.reader.width")
    n_iter_ = fitted_attribute("mlp.iterations")

    def __init__(
        self,
        effort: float = 1.0,
        *,
        warps: Any = "auto",
        image_shape: Any = None,
        hidden_layer_sizes: Any = None,
        activation: Any = "relu",
        loss: str = "log_loss",
        solver: str = "adamw",
        learning_rate_init: float | None = None,
        batch_size: int | None = None,
        max_iter: int | None = None,
        alpha: float = 0.0,
        dropout: float = 0.0,
        input_dropout: float = 0.0,
        class_weight: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self._keep_parameters(locals())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags

    @property
    def coefs_(self) -> list[ndarray]:
        """Each layer's weights, for flat rows of pixels. Edits take effect."""
        return self._fitted().mlp.raw_weights.lend(WEIGHTS)

    @property
    def intercepts_(self) -> list[ndarray]:
        return self._fitted().mlp.raw_weights.lend(BIASES)

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        checkpoint: PathLike | None = None,
    ) -> Self:
        """Train on images. Without ``y``, ``X`` is a folder that has a folder for each class.

        ``X_val`` and ``y_val`` are measured after each epoch.
        ``checkpoint`` names a file to save progress to, and to resume from if it exists.
        """
        settings = Settings(**self.get_params())
        check_settings(settings)
        X, names = inputs.frame_rows(X, None) if hasattr(X, "columns") else (X, None)
        images, labels = self._labelled(X, y)
        data = Labelled(images, labels, checked_weights(sample_weight, len(images)))
        validation = None
        if X_val is not None:
            shape = as_stack(images[:1], self.image_shape).shape[1:]
            validation = Labelled(*self._labelled(X_val, y_val, shape, names))

        def keep_names(fitted: FittedImages, _: object) -> None:
            fitted.mlp.names = names

        self._adopt(
            lambda: train(
                data, settings, validation=validation, checkpoint=checkpoint, ready=keep_names
            )
        )
        return self

    def predict(self, X: Any) -> ndarray:
        """The likeliest label of each image. A folder's pictures come in order of their paths."""
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def predict_proba(self, X: Any) -> ndarray:
        """A probability for each entry of ``classes_``."""
        return self._fitted().predict(self._images(X), self.n_jobs)

    def predict_log_proba(self, X: Any) -> ndarray:
        return self._apply(lambda mlp, rows: mlp.log_probabilities(rows, self.n_jobs), X)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The accuracy. Without ``y``, ``X`` is a folder that has a folder for each class."""
        images, labels = self._labelled(X, y, self.image_shape_, self._fitted().mlp.names)
        true = label_numbers(labels, self.classes_)
        predicted = self.predict_proba(images).argmax(axis=1)
        return float(accuracy_score(true, predicted, sample_weight=sample_weight))

    def hidden_activations(self, X: Any, layer: int = -1) -> ndarray:
        """A hidden layer's activations, as features. The first is 0; the last, -1."""
        return self._apply(lambda mlp, rows: mlp.hidden(rows, layer, self.n_jobs), X)

    def input_gradient(self, X: Any, output: int | None = None) -> ndarray:
        """The gradient, in each image's pixels, of column ``output`` of ``predict_proba``.

        By default that is the second of two classes, and otherwise each image's likeliest.
        """
        return self._fitted().input_gradient(self._images(X), output, self.n_jobs)

    def warp(self, X: Any, random_state: int | None = None) -> ndarray:
        """A copy of each image, warped at random as the training images were."""
        return self._fitted().warped(self._images(X), np.random.default_rng(random_state))

    def _apply(self, function: Callable[[Any, ndarray], ndarray], X: Any) -> ndarray:
        fitted = self._fitted()
        return fitted.apply(lambda rows: function(fitted.mlp, rows), self._images(X))

    def _images(self, X: Any) -> Any:
        if hasattr(X, "columns"):
            return inputs.frame_rows(X, self._fitted().mlp.names)[0]
        if not inputs.are_pictures(X):
            return X
        return pictures.read_as(inputs.find_pictures(X)[0], self.image_shape_, self._threads)

    @property
    def _threads(self) -> int:
        return permitted_threads(self.n_jobs)

    def _labelled(
        self, X: Any, y: Any, shape: Shape | None = None, names: list[str] | None = None
    ) -> tuple[ndarray, ndarray]:
        """Training images; or, given the model's ``shape`` and column ``names``, test images."""
        if hasattr(X, "columns"):
            X = inputs.frame_rows(X, names)[0]
        elif inputs.are_pictures(X):
            part = "test" if shape else "train"
            found, labels = inputs.find_pictures(X, part if y is None else None)
            y = labels if y is None else y
            if shape:
                X = pictures.read_as(found, shape, self._threads)
            else:
                X = pictures.read_pictures(found, self.image_shape, self._threads)
        if y is None:
            raise ValueError("ImageClassifier requires y to be passed, unless X is a folder.")
        return as_numbers(X), column_or_1d(np.asarray(y), warn=True)
