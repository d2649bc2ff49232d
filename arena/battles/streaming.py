"""Running a turn's two calls. A run outlives the socket that started it."""

import asyncio
import logging
from contextvars import Context
from uuid import UUID

from django.db import Error as DatabaseError

from arena.battles import live
from arena.battles.pacing import TICK_SECONDS, Pacer
from arena.database import in_database, storable

log = logging.getLogger(__name__)

RENEW_SECONDS = 1
MAX_CONTESTANTS_TRIED = 6

# The runs of this process, by battle. Other processes follow them through the database.
runs: dict[UUID, "Run"] = {}


class Run:
    def __init__(self, opened: live.OpenTurn) -> None:
        self.opened = opened
        self.pacer = Pacer()
        self.stopped = False
        self.changed = asyncio.Event()
        self.tried = {attempt.contestant.pk for attempt in opened.attempts}
        self.calls: list[asyncio.Task[None]] = []
        runs[opened.battle.pk] = self
        # A context of its own, so that nothing of the socket's is kept alive or relied on.
        self.task = asyncio.create_task(self.run(), context=Context())

    @property
    def shown(self) -> list[str]:
        return [storable(attempt.reply.text[: self.pacer.cursor]) for attempt in self.opened.attempts]

    async def run(self) -> None:
        self.calls = [asyncio.create_task(attempt.run()) for attempt in self.opened.attempts]
        lease = asyncio.create_task(self.keep_lease())
        try:
            try:
                await self.pace()
            finally:
                for call in self.calls:
                    call.cancel()
                await asyncio.wait(self.calls)
            await in_database(live.finish, self.opened, self.pacer.cursor if self.stopped else None)
        except Exception:
            log.exception("Battle %s could not be finished. It ends with its lease.", self.opened.battle.pk)
        finally:
            lease.cancel()
            if runs.get(self.opened.battle.pk) is self:
                del runs[self.opened.battle.pk]
            self.changed.set()

    async def pace(self) -> None:
        attempts = self.opened.attempts
        while not self.pacer.is_done:
            await asyncio.sleep(TICK_SECONDS)
            if self.stopped:
                return
            for side in (0, 1):
                if attempts[side].reply.failure and not await self.replace(side):
                    return
            # A side that failed while the other was being replaced has not ended: the next tick sees to it.
            ended = [call.done() and not attempts[side].reply.failure for side, call in enumerate(self.calls)]
            self.pacer.advance([len(attempt.reply.text) for attempt in attempts], ended)
            self.changed.set()
            self.changed = asyncio.Event()

    async def replace(self, side: int) -> bool:
        if self.pacer.cursor or self.opened.number > 1 or len(self.tried) >= MAX_CONTESTANTS_TRIED:
            return False
        attempt = await in_database(live.replace_side, self.opened, side, self.tried)
        if attempt:
            self.tried.add(attempt.contestant.pk)
            self.opened.attempts[side] = attempt
            self.calls[side] = asyncio.create_task(attempt.run())
        return attempt is not None

    async def keep_lease(self) -> None:
        while not self.stopped:
            await asyncio.sleep(RENEW_SECONDS)
            try:
                if not await in_database(live.renew, self.opened, self.shown):
                    self.stopped = True
            except DatabaseError:
                log.warning("The lease of battle %s could not be renewed.", self.opened.battle.pk)
