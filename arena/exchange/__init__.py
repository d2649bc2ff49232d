"""Match data in and out."""
