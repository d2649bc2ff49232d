"""Fetching the starter models from the model hub."""

import hashlib
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from io import FileIO
from pathlib import Path
from typing import Any

WEIGHTS = "model.safetensors"
SMALL_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json")


class DownloadFailed(Exception):
    pass


@dataclass(frozen=True)
class HubModel:
    repository: str
    revision: str
    weight_bytes: int
    weight_sha256: str

    @property
    def name(self) -> str:
        return self.repository.partition("/")[2]

    def gguf_path(self, folder: Path) -> Path:
        return folder / f"{self.name}.gguf"


MODELS = (
    HubModel(
        "HuggingFaceTB/SmolLM2-135M-Instruct",
        "12fd25f77366fa6b3b4b768ec3050bf629380bac",
        269_060_552,
        "5af571cbf074e6d21a03528d2330792e532ca608f24ac70a143f6b369968ab8c",
    ),
    HubModel(
        "HuggingFaceTB/SmolLM2-360M-Instruct",
        "a10cc1512eabd3dde888204e902eca88bddb4951",
        723_674_912,
        "e6bffe7435d7ddc10fd3b9a9efd429dafbacb1cb17015fb5562664e7532bf86e",
    ),
)


class ReportingFile(FileIO):
    def __init__(self, path: Path, report: Callable[[int], None]) -> None:
        super().__init__(path, "ab")
        self.report = report

    def write(self, data: Any, /) -> int:
        written = super().write(data)
        self.report(self.tell())
        return written


def fetch(model: HubModel, folder: Path, report: Callable[[int], None]) -> None:
    """Leaves the model's GGUF file in `folder`. `report` is told how many bytes of the weights are there."""
    from arena.providers.local.convert import convert

    files = folder / f"{model.name}.download"
    download(model, files, report)
    convert(files, files / "model.gguf")
    (files / "model.gguf").replace(model.gguf_path(folder))
    shutil.rmtree(files)


def download(model: HubModel, files: Path, report: Callable[[int], None]) -> None:
    # `hf_hub_download` throws a partial file away when it is interrupted, so we use what it is built on.
    from httpx2 import HTTPError
    from huggingface_hub import hf_hub_url
    from huggingface_hub.file_download import http_get
    from huggingface_hub.utils import disable_progress_bars  # type: ignore[attr-defined]

    def get(name: str, file: Any, **options: Any) -> None:
        http_get(hf_hub_url(model.repository, name, revision=model.revision), file, **options)

    disable_progress_bars()
    files.mkdir(exist_ok=True)
    try:
        for name in SMALL_FILES:
            with (files / name).open("wb") as small:
                get(name, small, _nb_retries=1)
        with ReportingFile(files / WEIGHTS, report) as weights:
            report(weights.tell())
            get(WEIGHTS, weights, resume_size=weights.tell(), expected_size=model.weight_bytes)
    except HTTPError as error:
        reason = str(error).partition("\n")[0] or "no answer"
        raise DownloadFailed(f"the model hub is out of reach ({reason})") from None
    with (files / WEIGHTS).open("rb") as whole:
        is_intact = hashlib.file_digest(whole, "sha256").hexdigest() == model.weight_sha256
    if not is_intact:
        (files / WEIGHTS).unlink()
        raise DownloadFailed("the file arrived damaged")
