import json

import pytest


@pytest.fixture
def save(tmp_path):
    """Writes bytes, text, or a list of records as JSON Lines."""

    def write(content, name="votes.csv"):
        if isinstance(content, list):
            content = "".join(json.dumps(record) + "\n" for record in content)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


@pytest.fixture
def matches():
    return lambda votes: votes.frame.select("model_a", "model_b", "winner").rows()
