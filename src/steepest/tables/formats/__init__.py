"""Each format of table file, as batches of cells that are not yet typed."""
