"""Finding votes that should not count, and letting an admin decide about them."""
