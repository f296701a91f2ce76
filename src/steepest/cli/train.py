"""``steepest train``: choose between images and a table."""

from .image_options import ImageOptions
from .images import holds_images
from .options import Reading, TableOptions, Training, refuse_given
from .paths import check_outputs, free_model_names


def run(
    data: str, training: Training, table: TableOptions, reading: Reading, images: ImageOptions
) -> None:
    output = training.output or next(free_model_names(data))
    check_outputs([data, table.validation], [output, training.checkpoint, training.report])
    if holds_images(data, reading, images):
        from .train_images import train_on_images

        refuse_given(table, data, "images")
        train_on_images(data, training, reading, images)
    else:
        from .train_table import train_on_table

        refuse_given(images, data, "a table")
        train_on_table(data, training, reading, table)
