"""Talking to model servers. Async, and without the ORM."""
