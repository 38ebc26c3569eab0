"""Assesses uploads in processes of low priority, so that neither a burst of photos nor a hostile one harms a stream."""

import asyncio
import logging
import os
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

import psutil

from unvisor.engine.child import Child
from unvisor.engine.hardware import usable_cores
from unvisor.engine.messages import Assess, Assessed, Failed
from unvisor.errors import Failure

log = logging.getLogger(__name__)

_NICENESS = 10
_MAX_PROCESSES = 4
_TIMEOUT_SECONDS = 120
_PATIENCE_SECONDS, _LEAST_CPU_SECONDS = 2, 0.1  # a process that gets less CPU time in that long is starved
_INSIST_SECONDS = 300


class _Starved(Exception):
    """The host has no idle time for a process that lives on it."""


class _Process:
    def __init__(self, child: Child, replies: asyncio.Queue[Any]) -> None:
        self.child = child
        self._replies = replies
        self._gives_way = False
        child.gone.add_done_callback(lambda _: replies.put_nowait(None))

    @classmethod
    async def spawn(cls, max_pixels: int) -> "_Process":
        replies: asyncio.Queue[Any] = asyncio.Queue()
        child = await Child.spawn("unvisor.engine.enroller", max_pixels, replies.put_nowait)
        with suppress(PermissionError):  # the whole server runs at a lower priority still
            os.setpriority(os.PRIO_PROCESS, child.pid, _NICENESS)
        return cls(child, replies)

    def give_way(self) -> None:
        """For good: a process may not take its priority back.

        Niceness is not enough. Linux counts a nice process's core as taken, and puts two workers on another.
        """
        with suppress(AttributeError, OSError):  # not Linux, or a sandbox
            os.sched_setscheduler(self.child.pid, os.SCHED_IDLE, os.sched_param(0))
            self._gives_way = True

    async def assess(self, chunks: list[bytes], mirrored: bool) -> Assessed | None:
        """None if the process crashes."""
        for chunk in chunks:
            self.child.send(chunk)
            await asyncio.sleep(0)  # frames pass between the chunks of a large upload
        self.child.send(Assess(mirrored))
        try:
            reply = await asyncio.wait_for(self._reply(), _TIMEOUT_SECONDS)
        except TimeoutError:
            self.child.kill()
            return Assessed("UNREADABLE", "The file took too long to read. Send a photo, or a shorter video.")
        if isinstance(reply, Failed):  # it could not start, as when the landmark models cannot be fetched
            self.child.kill()
            log.error("%s", reply.message)
            raise Failure("NOT_READY", f"This server cannot enrol. {reply.message}")
        return reply

    async def _reply(self) -> Any:
        with suppress(psutil.NoSuchProcess):  # then its end is the reply
            process = psutil.Process(self.child.pid)
            while self._gives_way:
                before = sum(process.cpu_times()[:2])
                with suppress(TimeoutError):
                    async with asyncio.timeout(_PATIENCE_SECONDS):
                        return await self._replies.get()
                if sum(process.cpu_times()[:2]) - before < _LEAST_CPU_SECONDS:
                    self.child.kill()
                    raise _Starved
        return await self._replies.get()


class Enrollers:
    """One process is kept warm, and more start when uploads queue up.

    Beside live streams they take only idle time. When there is none, they are replaced by ones that take a share.
    """

    def __init__(self, max_pixels: int, streams_are_live: Callable[[], bool]) -> None:
        self._max_pixels = max_pixels
        self._streams_are_live = streams_are_live
        self._insist_until = 0.0
        self._turns = asyncio.Semaphore(min(max(int(usable_cores()) // 2, 1), _MAX_PROCESSES))
        self._processes: set[_Process] = set()
        self._idle: list[_Process] = []

    async def assess(self, chunks: list[bytes], mirrored: bool) -> Assessed:
        await self._turns.acquire()
        # Shielded, so that a caller who leaves cannot hand its reply, a face, to the next one.
        return await asyncio.shield(self._assess(chunks, mirrored))

    async def _assess(self, chunks: list[bytes], mirrored: bool) -> Assessed:
        try:
            for _ in range(2):  # one crash may have been none of the upload's doing
                if assessed := await self._attempt(chunks, mirrored):
                    return assessed
                log.error("An enroller process crashed, and will be replaced.")
            return Assessed("UNREADABLE", "The file could not be read. Try another photo.")
        finally:
            self._turns.release()

    async def _attempt(self, chunks: list[bytes], mirrored: bool) -> Assessed | None:
        while True:
            process = await self._take()
            if self._streams_are_live() and time.monotonic() >= self._insist_until:
                process.give_way()
            try:
                return await process.assess(chunks, mirrored)
            except _Starved:
                log.info("The host has no idle time, so enrolments now take a share from the streams.")
                self._insist_until = time.monotonic() + _INSIST_SECONDS
            finally:
                self._idle.append(process)

    async def _take(self) -> _Process:
        # The dead are not waited for: a starved process is slow even to exit.
        self._processes = {process for process in self._processes if not process.child.has_exited()}
        while self._idle:
            if (process := self._idle.pop()).child.alive:
                return process
        process = await _Process.spawn(self._max_pixels)
        self._processes.add(process)
        return process

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        self._idle.append(await self._take())
        try:
            yield
        finally:
            for process in list(self._processes):
                await process.child.stop()
