"""The arithmetic of absolute scores: how good a model is, not which of two is better."""
