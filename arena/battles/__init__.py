"""How a vote comes about: pairing, streaming, blinding, voters and votes."""
