"""``steepest train``: choose between images and a table."""

import dataclasses
import functools
import importlib

from ..images.sets import Images, is_idx_folder
from ..support.threads import permitted_threads, share_out
from .image_options import ImageOptions
from .images import located, read_images, read_pixel_table
from .options import Reading, TableOptions, Training, refuse_given
from .paths import check_outputs, free_model_names


def run(
    data: str, training: Training, table: TableOptions, reading: Reading, options: ImageOptions
) -> None:
    output = training.output or next(free_model_names(data))
    check_outputs([data, table.validation], [output, training.checkpoint, training.report])
    threads, shape = permitted_threads(training.threads), options.image_shape
    only_for_tables = dataclasses.replace(table, validation=None)
    if images := _read_while_importing(data, shape, threads):
        refuse_given(reading, data, "images")
        if training.target:
            raise ValueError(f"--target does not apply to {data}, which is images.")
    elif shape or only_for_tables == TableOptions():
        images = read_pixel_table(data, reading, training.target, shape, threads)
    if images:
        from .train_images import train_on_images

        refuse_given(only_for_tables, data, "images")
        train_on_images(images, data, table.validation, training, reading, options)
    else:
        from .train_table import train_on_table

        refuse_given(options, data, "a table")
        train_on_table(data, training, reading, table)


def _read_while_importing(data: str, shape: str | None, threads: int) -> Images | None:
    """Unpacking IDX files takes about as long as importing the trainer, and needs no GIL."""
    read = functools.partial(read_images, data, "train", shape, threads)
    if not is_idx_folder(located(data)):
        return read()
    load = functools.partial(importlib.import_module, ".train_images", __package__)
    return share_out(lambda job: job(), [read, load], threads)[0]
