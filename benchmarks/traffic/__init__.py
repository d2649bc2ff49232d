"""Scripted models and voters for the load and fault runs. All of it stays on loopback."""
