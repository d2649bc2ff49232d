"""Commands that work on files alone. They start without Django and create nothing on disk."""
