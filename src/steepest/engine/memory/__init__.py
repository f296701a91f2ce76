"""How a step is divided, and where each matrix lies in the engine's flat arrays."""
