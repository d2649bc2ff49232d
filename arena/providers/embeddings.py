"""Texts as vectors, from an OpenAI-compatible `/embeddings`."""

import math
from typing import Any

from arena.providers.calls import Server
from arena.providers.posting import post

# The most that Hugging Face's server takes at once by default. Others take more.
BATCH = 32


async def embed(server: Server, model: str, texts: list[str]) -> list[list[float]]:
    """Vectors of length 1, in the order of the texts, none of which may be empty. Raises Failure."""
    vectors: list[list[float]] = []
    for start in range(0, len(texts), BATCH):
        vectors += await embed_batch(server, model, texts[start : start + BATCH])
    return vectors


async def embed_batch(server: Server, model: str, texts: list[str]) -> list[list[float]]:
    def read(reply: Any) -> list[list[float]]:
        # Gemini leaves out an index of 0.
        by_place = {entry.get("index", 0): entry["embedding"] for entry in reply["data"]}
        return [unit(by_place[place]) for place in range(len(texts))]

    return await post(server, "/embeddings", {"model": model, "input": texts}, read)


def unit(vector: list[float]) -> list[float]:
    if not 0 < (length := math.hypot(*vector)) < math.inf:
        raise ValueError("The vector has no direction.")
    return [part / length for part in vector]
