"""Train one network on small images."""

import math
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from ..mlp.classifier import MLPClassifier
from ..report.scores import Scorer
from ..support.words import count
from ..training import holdout
from .console import say
from .image_options import ImageOptions
from .images import Images, layer_sizes, read_images
from .keeping import train_and_save
from .options import Reading, Training
from .scores import show_scores

# A small set needs smaller batches and more epochs, to take steps enough.
_EPOCHS, _LEAST_STEPS, _BATCH, _LEAST_BATCHES = 13, 600, 256, 20
_RATES = {"adamw": 0.004, "adam": 0.003, "sgd": 0.1}
_LBFGS_ITERATIONS = 100
_HELD_OUT_FOR_REPORT = 0.1


def _settings(training: Training, options: ImageOptions, rows: int) -> dict[str, Any]:
    def given(name: str, default: Any) -> Any:
        value = (vars(training) | vars(options))[name]
        return default if value is None else value

    solver = given("solver", "adamw")
    settings = {
        "hidden_layer_sizes": layer_sizes(given("layers", "256,128")),
        "activation": given("activation", "relu"),
        "loss": "logistic" if training.loss == "logistic" else "log_loss",
        "solver": "adam" if solver == "adamw" else solver,
        "alpha": given("l2", 0.0),
        "dropout": given("dropout", 0.0),
        "label_smoothing": 0.0 if training.loss == "logistic" else 0.1,
    }
    if solver == "lbfgs":
        return settings | {
            "max_iter": given("epochs", _LBFGS_ITERATIONS),
            "batch_size": given("batch_size", "auto"),
            "learning_rate_init": given("rate", 1e-3),
            "input_dropout": given("input_dropout", 0.0),
        }
    batch = given("batch_size", min(_BATCH, max(16, rows // _LEAST_BATCHES)))
    epochs = min(200, max(_EPOCHS, math.ceil(_LEAST_STEPS * min(batch, _BATCH) / rows)))
    return settings | {
        "max_iter": given("epochs", epochs),
        "batch_size": batch,
        "learning_rate": "one_cycle",
        "learning_rate_init": given("rate", _RATES[solver]),
        "weight_decay": 0.05 if solver == "adamw" else 0.0,
        "input_dropout": given("input_dropout", 0.1),
        "n_iter_no_change": math.inf,
    }


def train_on_images(data: str, training: Training, reading: Reading, options: ImageOptions) -> None:
    if training.loss not in (None, "softmax", "logistic"):
        raise ValueError("For images, --loss takes softmax or logistic.")
    images: Any = read_images(data, "train")
    classes, numbers = np.unique(images.labels, return_inverse=True)
    name, shape = Path(data).resolve().name, images.pixels.shape[1:]
    summary = [
        f"{name}: {count(len(numbers), 'image')} of {'×'.join(map(str, shape))}, "
        f"in {len(classes)} classes."
    ]
    held, validation = None, dict[str, Any]()
    if training.report:
        rng = np.random.RandomState(training.seed)
        parts = holdout.split(len(numbers), _HELD_OUT_FOR_REPORT, numbers, None, rng)
        images, held = (Images(images.pixels[part], images.labels[part]) for part in parts)
        validation = {"X_val": held.rows, "y_val": held.labels}
        summary.append(f"{count(len(held.labels), 'image')} of them are held out, for the report.")
    settings = _settings(training, options, len(images.labels))
    sizes = math.prod(shape), *settings["hidden_layer_sizes"], len(classes)
    summary.append(
        f"Network {'-'.join(map(str, sizes))}, for {count(settings['max_iter'], 'epoch')}."
    )
    for line in summary:
        say(line)

    model = MLPClassifier(
        **settings, random_state=training.seed, n_jobs=training.threads, verbose=True
    )
    warnings.filterwarnings("ignore", category=ConvergenceWarning)

    def fit() -> Any:
        model.fit(images.rows, images.labels, checkpoint=training.checkpoint, **validation)
        return model.fitted_

    _, path = train_and_save(fit, "MLPClassifier", model.get_params(), data, training.output)
    scored = held or (read_images("digits", "test") if data == "digits" else None)
    if not scored:
        return say(f"To score it: steepest evaluate {path} {data}")
    outputs = model.predict_proba(scored.rows)
    scores = (
        Scorer(model.classes_).add(model.classes_.searchsorted(scored.labels), outputs).scores()
    )
    show_scores(f"On {count(len(scored.labels), 'held-out image')}:", scores)
    if held and training.report:
        from ..report.images import write_image_report

        write_image_report(training.report, name, summary, scores, model, *held, outputs)
        say(f"Wrote {training.report}.")
