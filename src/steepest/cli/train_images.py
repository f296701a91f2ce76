"""Train one network on small images."""

import functools
import math
import warnings
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from ..mlp.classifier import MLPClassifier
from ..training import holdout
from .console import count, say
from .images import Images, layer_sizes, read_images
from .scores import Scores
from .train import fit_and_save

# A small set needs smaller batches and more epochs, to take steps enough.
_EPOCHS, _LEAST_STEPS, _BATCH, _LEAST_BATCHES = 13, 600, 256, 20
_RATES = {"adamw": 0.004, "adam": 0.003, "sgd": 0.1}
_LBFGS_ITERATIONS = 100
_HELD_OUT_FOR_REPORT = 0.1


def _settings(options: SimpleNamespace, rows: int) -> dict[str, Any]:
    def given(name: str, default: Any) -> Any:
        value = getattr(options, name)
        return default if value is None else value

    solver = given("solver", "adamw")
    settings = {
        "hidden_layer_sizes": layer_sizes(given("layers", "256,128")),
        "activation": given("activation", "relu"),
        "loss": "logistic" if options.loss == "logistic" else "log_loss",
        "solver": "adam" if solver == "adamw" else solver,
        "alpha": given("l2", 0.0),
        "dropout": given("dropout", 0.0),
        "label_smoothing": 0.0 if options.loss == "logistic" else 0.1,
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


def _scores(model: MLPClassifier, images: Images) -> Scores:
    return Scores().add_classes(
        model.classes_.searchsorted(images.labels), model.predict_proba(images.rows)
    )


def train_on_images(images: Images, options: SimpleNamespace) -> None:
    classes, numbers = np.unique(images.labels, return_inverse=True)
    name, shape = Path(options.data).resolve().name, images.pixels.shape[1:]
    summary = [
        f"{name}: {count(len(numbers), 'image')} of {'×'.join(map(str, shape))}, "
        f"in {len(classes)} classes."
    ]
    held, validation = None, dict[str, Any]()
    if options.report:
        rng = np.random.RandomState(options.seed)
        parts = holdout.split(len(numbers), _HELD_OUT_FOR_REPORT, numbers, None, rng)
        images, held = (Images(images.pixels[part], images.labels[part]) for part in parts)
        validation = {"X_val": held.rows, "y_val": held.labels}
        summary.append(f"{count(len(held.labels), 'image')} of them are held out, for the report.")
    settings = _settings(options, len(images.labels))
    sizes = math.prod(shape), *settings["hidden_layer_sizes"], len(classes)
    summary.append(
        f"Network {'-'.join(map(str, sizes))}, for {count(settings['max_iter'], 'epoch')}."
    )
    for line in summary:
        say(line)

    model = MLPClassifier(
        **settings, random_state=options.seed, n_jobs=options.threads, verbose=True
    )
    warnings.filterwarnings("ignore", category=ConvergenceWarning)
    fit = functools.partial(
        model.fit, images.rows, images.labels, checkpoint=options.checkpoint, **validation
    )
    fit_and_save(model, fit, options, {"image_shape": list(shape)})
    scored = held or (read_images("digits", "test") if options.data == "digits" else None)
    if scored:
        summary.append(
            f"On {count(len(scored.labels), 'held-out image')}: {_scores(model, scored)}."
        )
        say(summary[-1])
    elif not options.data.endswith(".npz"):
        say(f"To score it: steepest evaluate {options.output} {options.data}")
    if held:
        from ..report.findings import write_image_report

        outputs = model.predict_proba(held.rows)
        write_image_report(options.report, name, summary, model, *held, outputs)
        say(f"Wrote {options.report}.")
