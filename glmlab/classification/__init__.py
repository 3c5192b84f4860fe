"""How well a model predicts, as numbers."""
