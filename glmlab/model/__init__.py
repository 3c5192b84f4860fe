"""`glm`, the `Fit` that it returns, and the one refit that every analysis uses."""
