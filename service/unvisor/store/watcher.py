"""Tells live streams when their user is re-enrolled or deleted, and keeps the store in order."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from unvisor.store.errors import NotEnrolled, StoreError, WrongKey
from unvisor.store.records import Enrolment
from unvisor.store.store import Store

# Erasing a backlog goes in turns, so that neither starting nor stopping waits for it.
_ERASING_SECONDS = 1.0

log = logging.getLogger(__name__)


@dataclass(eq=False)
class Watch:
    tenant: str
    user: str
    revision: int | None  # the one that the stream is using
    on_change: Callable[[Enrolment | None], None]


class Watcher:
    """It polls, because a replica that was cut off from the store would miss a notification for good."""

    def __init__(self, store: Store, poll_seconds: float = 1.0, upkeep_seconds: float = 5.0) -> None:
        self._store = store
        self._poll_seconds = poll_seconds
        self._upkeep_seconds = upkeep_seconds
        self._watches: set[Watch] = set()
        self._woken = asyncio.Event()
        self._cautions: set[str] = set()
        self._behind = False  # whether the last upkeep left something expired unerased
        self.store_up = True
        self.key_problem: str | None = None  # why this replica cannot open the store's records
        self.enrolments = 0
        self.scrubbed = True  # whether everything deleted has left the store's files

    @contextmanager
    def watch(
        self, tenant: str, user: str, revision: int | None, on_change: Callable[[Enrolment | None], None]
    ) -> Iterator[Watch]:
        """Call `on_change` on the event loop with each new enrolment, or with None on deletion or expiry."""
        watch = Watch(tenant, user, revision, on_change)
        self._watches.add(watch)
        try:
            yield watch
        finally:
            self._watches.discard(watch)

    def wake(self) -> None:
        """Look now, after a change made through this replica."""
        self._woken.set()

    async def run(self) -> None:
        """Until cancelled. While the store is down nobody is called, so streams go on as they are."""
        await asyncio.gather(self._keep_polling(), self._keep_up())

    async def upkeep(self, erasing_seconds: float = 0.0) -> None:
        """Check the keys, expire and scrub. Await it once before reporting ready."""
        self._behind = False
        try:
            await asyncio.to_thread(self._tidy, erasing_seconds)
        except WrongKey as error:
            self.key_problem = str(error)
        except StoreError as error:
            if self.store_up:
                log.error("%s", error)
            self.store_up = False
            return
        if not self.store_up:
            log.info("The enrolment store is back.")
        self.store_up = True

    async def poll(self) -> None:
        watches = list(self._watches)
        if not watches:
            return
        try:
            revisions = await asyncio.to_thread(self._store.revisions, [(w.tenant, w.user) for w in watches])
        except StoreError:
            return  # upkeep reports the outage
        for watch, revision in zip(watches, revisions, strict=True):
            if revision != watch.revision:
                await self._refresh(watch)

    async def _refresh(self, watch: Watch) -> None:
        try:
            enrolment = await asyncio.to_thread(self._store.get, watch.tenant, watch.user)
        except NotEnrolled:
            enrolment = None
        except StoreError as error:
            log.warning("A stream keeps its old enrolment for now. %s", error)
            return
        revision = enrolment.revision if enrolment else None
        if watch in self._watches and revision != watch.revision:
            watch.revision = revision
            # Scheduled, so that one stream's failure cannot stop the watch over the others.
            asyncio.get_running_loop().call_soon(watch.on_change, enrolment)

    def _tidy(self, erasing_seconds: float) -> None:
        self._store.check()
        self.key_problem = None
        until = time.monotonic() + erasing_seconds

        def enough() -> bool:
            self._behind = time.monotonic() >= until
            return self._behind

        self._store.expire(enough)
        self._store.invitations.expire(enough)
        self.enrolments = self._store.count()
        self.scrubbed = self._store.backend.scrub()
        cautions = set(self._store.backend.cautions())
        for caution in cautions - self._cautions:
            log.warning("%s", caution)
        self._cautions = cautions

    async def _keep_polling(self) -> None:
        while True:
            timer = asyncio.get_running_loop().call_later(self._poll_seconds, self.wake)
            await self._woken.wait()
            timer.cancel()
            self._woken.clear()
            await self.poll()

    async def _keep_up(self) -> None:
        while True:
            await self.upkeep(_ERASING_SECONDS)
            if not (self._behind and self.store_up):
                await asyncio.sleep(self._upkeep_seconds)
