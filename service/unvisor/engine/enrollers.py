"""Assesses uploads in processes of low priority, so that neither a burst of photos nor a hostile one harms a stream."""

import asyncio
import logging
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any, TypeVar

from unvisor import metrics
from unvisor.engine.enroller_process import CannotStart, EnrollerProcess, Starved
from unvisor.engine.hardware import usable_cores
from unvisor.engine.messages import Assess, EnrollerSetup, Failed
from unvisor.errors import Failure
from unvisor.settings import Settings
from unvisor_models.enrolment.advice import Advice, Verdict
from unvisor_models.enrolment.album import Offer, Selection
from unvisor_models.enrolment.packing import PackedReference
from unvisor_models.face.landmark_models import model_fault, models_folder

log = logging.getLogger(__name__)

T = TypeVar("T")

_MAX_PROCESSES = 4
_INSIST_SECONDS = 300
_WORKING_BYTES = 750_000_000  # beside the upload itself. With the default largest upload and the code, under 1 GB.
_FIRST_RETRY_SECONDS, _LONGEST_RETRY_SECONDS = 1, 60


class Enrollers:
    """One process is kept warm, and more start when uploads queue up.

    Beside live streams they take only idle time. When there is none, they are replaced by ones that take a share.
    """

    def __init__(self, settings: Settings, streams_are_live: Callable[[], bool]) -> None:
        self.problem: str | None = "The face landmark models are being fetched and loaded."
        self.tried = asyncio.Event()  # once the first try at that has ended, either way
        self._broken = asyncio.Event()
        self._setup = EnrollerSetup(settings.max_photo_pixels, _WORKING_BYTES + settings.max_upload_bytes)
        self._streams_are_live = streams_are_live
        self._insist_until = 0.0
        cores = max(int(settings.cores or usable_cores()), 1)
        count = min(max(cores // 2, 2), cores, _MAX_PROCESSES)
        self._turns = asyncio.Semaphore(count)
        self._tenants_turns: dict[str, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(count))
        self._processes: set[EnrollerProcess] = set()
        self._idle: list[EnrollerProcess] = []

    async def assess(self, chunks: list[bytes], mirrored: bool, tenant: str) -> Offer:
        reply = await self._in_turn([*chunks, Assess(mirrored)], tenant)
        return Offer(Verdict(Advice.UNREADABLE, reply.message)) if isinstance(reply, Failed) else reply

    async def compose(self, selection: Selection, tenant: str) -> PackedReference:
        reply = await self._in_turn([selection], tenant)
        if isinstance(reply, Failed):
            metrics.enrolments["failed"].inc()
            raise Failure("INTERNAL", "An enroller process failed, and nothing was stored. Try again.")
        return reply

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        supervisor = asyncio.create_task(self._keep_ready())
        try:
            yield
        finally:
            supervisor.cancel()
            await asyncio.wait([supervisor])
            for process in list(self._processes):
                await process.child.stop()

    async def _in_turn(self, request: list[object], tenant: str) -> Any:
        """A tenant's uploads wait in a line of their own, so its thousands hold up another's by one turn."""
        await self.tried.wait()
        async with self._tenants_turns[tenant]:
            await self._turns.acquire()
            # Shielded, so that a caller who leaves cannot hand its reply, a face, to the next one.
            return await asyncio.shield(self._ask(request))

    async def _keep_ready(self) -> None:
        pause = _FIRST_RETRY_SECONDS
        while True:
            try:
                if model_fault(models_folder()):
                    await _fetch_models()
                await self._with_process(EnrollerProcess.wait_until_ready)
            except (CannotStart, OSError) as error:
                self._report(str(error))
                await asyncio.sleep(pause)
                pause = min(2 * pause, _LONGEST_RETRY_SECONDS)
            else:
                self._report(None)
                pause = _FIRST_RETRY_SECONDS
                self._broken.clear()
                await self._broken.wait()

    def _report(self, problem: str | None) -> None:
        if problem and problem != self.problem:
            log.error("Cannot enrol. %s", problem)
        self.problem = problem
        self.tried.set()

    async def _ask(self, request: list[object]) -> Any:
        try:
            for _ in range(2):  # one crash may have been none of the upload's doing
                if self.problem:
                    raise CannotStart(self.problem)
                if reply := await self._with_process(lambda process: process.ask(request)):
                    return reply
                log.error("An enroller process crashed, and will be replaced.")
            return Failed("The file could not be read. Try another photo.")
        except CannotStart as error:
            self._report(str(error))
            self._broken.set()
            metrics.enrolments["failed"].inc()
            why = "This server cannot enrol anyone, whatever the photo: its face landmark models did not load."
            raise Failure("NOT_READY", f"{why} Its log and /readyz/enrolment say why.") from error
        finally:
            self._turns.release()

    async def _with_process(self, work: Callable[[EnrollerProcess], Awaitable[T]]) -> T:
        has_failed = False
        while True:
            process = await self._take()
            if self._streams_are_live() and time.monotonic() >= self._insist_until:
                process.give_way()
            try:
                await process.wait_until_ready()
                return await work(process)
            except Starved:
                log.info("The host has no idle time, so enrolments now take a share from the streams.")
                self._insist_until = time.monotonic() + _INSIST_SECONDS
            except CannotStart:
                if has_failed:
                    raise
                has_failed = True
            finally:
                self._idle.append(process)

    async def _take(self) -> EnrollerProcess:
        # The dead are not waited for: a starved process is slow even to exit.
        self._processes = {process for process in self._processes if not process.child.has_exited()}
        while self._idle:
            if (process := self._idle.pop()).child.alive:
                return process
        process = await EnrollerProcess.spawn(self._setup)
        self._processes.add(process)
        return process


async def _fetch_models() -> None:
    """In a process and not a thread, so that a server that stops need not wait for a download."""
    command = [sys.executable, "-P", "-m", "unvisor", "models"]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, errors="replace")
    try:
        _, complaint = await asyncio.to_thread(process.communicate)
    finally:
        process.terminate()
    if process.returncode:
        raise CannotStart(complaint.strip().removeprefix("unvisor: ") or "Fetching the landmark models was cut short.")
