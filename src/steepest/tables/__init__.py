"""Any file or frame in, typed Arrow batches out."""
