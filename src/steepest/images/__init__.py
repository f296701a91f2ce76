"""Small images: reading them, warping them, and a network that classifies them."""
