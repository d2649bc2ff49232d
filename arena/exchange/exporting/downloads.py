"""An export as a response. A thread of its own holds the transaction, and runs only a little ahead."""

import asyncio
import threading
from collections.abc import AsyncIterator
from contextlib import closing, suppress
from queue import Empty, Full, Queue

from django.db import connection
from django.http import StreamingHttpResponse
from django.utils import timezone
from django.utils.http import content_disposition_header

from arena.exchange.exporting.selection import FORMATS, CannotExport, Selection

PIECE_BYTES = 256 * 1024
PIECES_AHEAD = 16
PATIENCE_SECONDS = 60
# Each holds a database connection for as long as its reader takes.
places = threading.BoundedSemaphore(4)


class TooManyExports(CannotExport):
    def __init__(self) -> None:
        super().__init__("Several exports are running. Try again in a minute.")


class Download:
    def __init__(self, selection: Selection, format: str, who: str) -> None:
        if not places.acquire(blocking=False):
            raise TooManyExports
        self.pieces: Queue[bytes] = Queue(PIECES_AHEAD)
        self.started, self.abandoned = threading.Event(), threading.Event()
        self.failure: BaseException | None = None
        self.writer = threading.Thread(target=self.write, args=(selection, format, who), daemon=True)
        self.writer.start()
        self.started.wait()
        if self.failure:
            raise self.failure

    def write(self, selection: Selection, format: str, who: str) -> None:
        try:
            # Here, since the site starts sooner and stays smaller without Polars.
            from arena.exchange.exporting.files import export

            with closing(export(selection, format, who)) as chunks:
                for chunk in chunks:
                    self.started.set()
                    for start in range(0, len(chunk), PIECE_BYTES):
                        self.hand_over(chunk[start : start + PIECE_BYTES])
            self.hand_over(b"")
        except BaseException as error:
            self.failure = error
        finally:
            places.release()
            self.started.set()
            connection.close()

    def hand_over(self, piece: bytes) -> None:
        for _ in range(PATIENCE_SECONDS):
            if self.abandoned.is_set():
                break
            with suppress(Full):
                return self.pieces.put(piece, timeout=1)
        raise TimeoutError("The export's reader stopped reading.")

    async def read(self) -> AsyncIterator[bytes]:
        """A failure breaks the connection, so that half a file is never taken for a whole one."""
        try:
            while not self.failure:
                with suppress(Empty):
                    if not (piece := await asyncio.to_thread(self.pieces.get, timeout=1)):
                        return
                    yield piece
            raise self.failure
        finally:
            self.abandoned.set()


def download(selection: Selection, format: str, who: str) -> StreamingHttpResponse:
    """Raises CannotExport before anything is sent."""
    response = StreamingHttpResponse(Download(selection, format, who).read(), content_type=FORMATS[format])
    kind = "preferences" if selection.filters.preferences else "votes"
    name = f"{selection.arena.slug}-{kind}-{timezone.now():%Y-%m-%d}.{format}"
    response["Content-Disposition"] = content_disposition_header(True, name) or ""
    response["Cache-Control"] = "private, no-store"
    return response
