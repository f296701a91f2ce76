"""Matrix products: dense, dense with many zeros, and sparse."""
