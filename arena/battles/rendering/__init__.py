"""Turning what models write into HTML that can run no script and load nothing."""
