"""Absolute scores: against references, from test results, and of language modelling."""
