"""The equations: activations, losses, update rules and dropout, each beside its derivative."""
