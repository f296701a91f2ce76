"""Turn one Arrow column of raw cells into numbers, dates, levels or vectors."""
