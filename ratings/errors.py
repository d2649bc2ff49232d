class RatingsError(ValueError):
    """Input that cannot be rated. The message names the cause and the remedy."""
