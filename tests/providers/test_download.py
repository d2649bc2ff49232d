import hashlib
import random

import pytest
import uvicorn

from arena.providers.local.download import WEIGHTS, DownloadFailed, HubModel, download
from tests.servers import serving

CONTENT = random.Random(0).randbytes(100_000)
MODEL = HubModel("maker/tiny", "main", len(CONTENT), hashlib.sha256(CONTENT).hexdigest())


@pytest.fixture
def hub(monkeypatch):
    """Serves the same bytes for every file, and lists the offsets from which the weights were asked for."""
    offsets = []

    async def app(scope, receive, send):
        offset = int(dict(scope["headers"]).get(b"range", b"bytes=0-")[6:-1])
        if scope["path"].endswith(WEIGHTS):
            offsets.append(offset)
        await send({"type": "http.response.start", "status": 206 if offset else 200})
        await send({"type": "http.response.body", "body": CONTENT[offset:]})

    with serving(uvicorn.Config(app, lifespan="off", log_config=None)) as address:
        template = address + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr("huggingface_hub.constants.HUGGINGFACE_CO_URL_TEMPLATE", template)
        yield offsets


def test_an_interrupted_download_goes_on_where_it_stopped(hub, tmp_path):
    (tmp_path / WEIGHTS).write_bytes(CONTENT[:30_000])
    reports = []
    download(MODEL, tmp_path, reports.append)
    assert (tmp_path / WEIGHTS).read_bytes() == CONTENT
    assert (hub, reports[0], reports[-1]) == ([30_000], 30_000, 100_000)


def test_a_damaged_download_is_thrown_away(hub, tmp_path):
    (tmp_path / WEIGHTS).write_bytes(b"damaged")
    with pytest.raises(DownloadFailed, match="damaged"):
        download(MODEL, tmp_path, lambda _: None)
    assert not (tmp_path / WEIGHTS).exists()
