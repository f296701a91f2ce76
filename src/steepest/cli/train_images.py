"""``steepest train``, on images."""

from pathlib import Path
from typing import Any

import numpy as np

from ..images.fitted import FittedImages
from ..images.held_out import label_numbers, set_aside, without_copies
from ..images.pixels import as_stack, shape_text
from ..images.sets import Images
from ..images.settings import Settings, check_settings
from ..images.train import Labelled, train
from ..report.scores import Scorer
from ..support.threads import permitted_threads
from ..support.words import count
from ..training.state import Recipe
from .console import say
from .image_options import ImageOptions
from .images import has_test_part, layer_sizes, read_images, read_pixel_table
from .keeping import train_and_save
from .options import Reading, Training
from .scores import show_scores

_LISTED = 10  # Class names, so that a folder that was misread shows at once.


def _settings(training: Training, options: ImageOptions) -> Settings:
    if training.loss not in (None, "softmax", "logistic"):
        raise ValueError("For images, --loss takes softmax or logistic.")
    given: dict[str, Any] = {
        "effort": training.effort,
        "warps": options.warps,
        "image_shape": options.image_shape,
        "hidden_layer_sizes": None if options.layers is None else layer_sizes(options.layers),
        "activation": options.activation,
        "loss": "logistic" if training.loss == "logistic" else None,
        "solver": options.solver,
        "learning_rate_init": options.rate,
        "batch_size": options.batch_size,
        "max_iter": training.epochs,
        "alpha": options.l2,
        "dropout": options.dropout,
        "input_dropout": options.input_dropout,
        "random_state": training.seed,
        "n_jobs": training.threads,
    }
    settings = Settings(verbose=True, **{name: v for name, v in given.items() if v is not None})
    check_settings(settings)
    return settings


def _test_images(
    data: str, validation: Path | None, shape: tuple[int, ...], training: Training, reading: Reading
) -> Images | None:
    """The labelled images that come apart from the training images, if there are any."""
    if not (validation or has_test_part(data)):
        return None
    name, threads = str(validation or data), permitted_threads(training.threads)
    test = read_images(name, "test", shape, threads)
    test = test or read_pixel_table(name, reading, training.target, shape, threads)
    if not test or test.labels is None:
        if validation:
            raise ValueError(f"{validation} holds no labelled images to score.")
        return None
    pixels = test.pixels if test.pixels.ndim > 2 else as_stack(test.pixels, shape[:3])
    if np.squeeze(pixels[0]).shape != np.empty(shape, bool).squeeze().shape:
        raise ValueError(
            f"The training images are {shape_text(shape)}, "
            f"but the test images of {name} are {shape_text(pixels.shape[1:])}."
        )
    return test


def train_on_images(
    images: Images,
    data: str,
    validation: Path | None,
    training: Training,
    reading: Reading,
    options: ImageOptions,
) -> None:
    settings, summary = _settings(training, options), list[str]()

    def tell(line: str) -> None:
        summary.append(line)
        say(line)

    name, classes = Path(data).resolve().name, np.unique(images.known_labels)
    if len(classes) < 2:
        raise ValueError(f"All the images of {data} are of one class, {classes[0]}.")
    shape = as_stack(images.pixels[:1], settings.image_shape).shape[1:]
    amount = count(len(images.pixels), "image")
    tell(f"{name}: {amount} of {shape_text(shape)}, in {len(classes)} classes.")
    more = f" and {len(classes) - _LISTED:,} more" if len(classes) > _LISTED else ""
    tell(f"Classes: {', '.join(map(str, classes[:_LISTED]))}{more}.")
    origin, held = images.origin, _test_images(data, validation, shape, training, reading)
    for remark in images.remarks + (held.remarks if held else ()):
        tell(remark)
    if held:
        given, held, kind = held, without_copies(held, images), "held-out test image"
        if copies := len(given.pixels) - len(held.pixels):
            tell(f"The score leaves out {count(copies, 'test image')} that training has too.")
    if not (held and len(held.pixels)):
        (images, held), kind = set_aside(images, training.seed), "held-out image"
    true = label_numbers(held.known_labels, classes)
    if unknown := int((true < 0).sum()):
        tell(f"Counted as wrong {count(unknown, kind)} with a label that is not trained on.")

    def ready(fitted: FittedImages, recipe: Recipe) -> None:
        fitted.mlp.origin = origin or {}
        raced = settings.warps == "auto" and not recipe.full_batch
        tell(f"Warps{', chosen by a race' * raced}: {fitted.warps}.")
        sizes = "-".join(map(str, fitted.mlp.network.sizes))
        tell(f"Network {sizes}, for {count(recipe.epochs, 'epoch')}.")

    def fit() -> FittedImages:
        # Only the report's curves need the held-out images to be measured in every epoch.
        watched = training.report and (true >= 0).any()
        curves = Labelled(held.pixels[true >= 0], classes[true[true >= 0]]) if watched else None
        data = Labelled(images.pixels, images.known_labels)
        return train(data, settings, validation=curves, checkpoint=training.checkpoint, ready=ready)

    fitted, _ = train_and_save(fit, "ImageClassifier", settings._asdict(), data, training.output)
    if not len(true):
        return say("There is no score: the set has too few different images to hold any out.")
    outputs = fitted.predict(held.pixels, training.threads)
    heading, scores = f"On {count(len(true), kind)}:", Scorer(classes).add(true, outputs).scores()
    show_scores(heading, scores)
    if training.report:
        from ..report.images import Findings, write_image_report

        findings = Findings(heading, scores, held, true, outputs)
        write_image_report(training.report, name, summary, fitted, images, findings)
        say(f"Wrote {training.report}.")
