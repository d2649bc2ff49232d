"""AI judges: running them, and holding their verdicts against people's votes."""
