"""Where the next votes should go, and how many are needed."""
