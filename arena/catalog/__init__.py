"""What can be compared: arenas, endpoints, contestants and prompts."""
