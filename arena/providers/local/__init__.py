"""Small models that run on this machine, behind the same protocol as remote ones."""
