"""From a raw table to a model: read its cells, code its columns, and bag networks."""
