"""The front process: puts the store, the engine and the handlers together, reports their health, and drains."""

import asyncio
import gc
import itertools
import logging
import secrets
import socket
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, closing, suppress
from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection
from starlette.types import ASGIApp

from unvisor import __version__, metrics
from unvisor.api.calls import SERVICE, Call, Router
from unvisor.api.enrolments import Enrolments
from unvisor.api.invitations import Links
from unvisor.api.streams import Streams
from unvisor.auth import (
    DELETING,
    ENROLLING,
    Authenticator,
    Scope,
    check_console_exposure,
    check_exposure,
    server_credentials,
)
from unvisor.console.app import console_app
from unvisor.console.listener import console_url, serving
from unvisor.console.operator import Operator
from unvisor.console.previews import Previews
from unvisor.console.wearer import Wearer
from unvisor.engine.engine import Engine, running_engine
from unvisor.engine.enrollers import Enrollers
from unvisor.engine.messages import MAX_BACKGROUND_BYTES, MAX_BACKGROUND_PIXELS
from unvisor.probes import serve_probes
from unvisor.settings import Settings, split_address
from unvisor.store import Watcher, open_store
from unvisor_client.v1 import face_restoration_pb2 as pb
from unvisor_models.errors import InputError
from unvisor_models.inputs.cameras.rig import PRESETS
from unvisor_models.inputs.weights.sets import WEIGHT_SETS
from unvisor_models.unmask import personal_file

log = logging.getLogger(__name__)

ENROLMENT_HEALTH = f"{SERVICE}.Enroll"  # a name for gRPC health checks

_TICK_SECONDS = 0.25
_STALLED_SECONDS = 30
_FAREWELL_SECONDS = 3
_ENROLLER_WAIT_SECONDS = 10  # after which streams are served while the landmark models are still on their way
_STORE_THREADS = 4  # few, because they share the interpreter lock with every frame


class Server:
    def __init__(self, settings: Settings) -> None:
        check_exposure(settings.listen, settings)
        if settings.console_listen:
            check_console_exposure(settings.console_listen, settings)
        self._settings = settings
        self._credentials = server_credentials(settings)
        self._authenticator = Authenticator(settings)
        self._router = Router(self._authenticator)
        self._health = health.aio.HealthServicer()
        self._statuses: dict[str, int] = {}
        self._problem: str | None = "The server is starting."
        self._enrolment_problem: str | None = self._problem
        self._ticked_at: float | None = None
        self._stop_by = 0.0
        self._stopping = asyncio.Event()

    async def run(self, on_ready: Callable[["Server"], None]) -> None:
        """Until `stop`, and then until the streams have left."""
        settings = self._settings
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_STORE_THREADS))
        async with AsyncExitStack() as stack:
            listen_on(settings.metrics_listen).close()
            checks = {
                "/readyz": lambda: self._problem,
                "/readyz/enrolment": lambda: self._enrolment_problem,
                "/livez": self._stall,
            }
            metrics_port = stack.enter_context(serve_probes(settings.metrics_listen, checks))
            server, port = self._bind()
            ports = {"port": port, "metrics_port": metrics_port}
            console = stack.enter_context(listen_on(settings.console_listen)) if settings.console_listen else None
            store = stack.enter_context(closing(open_store(settings)))
            self._watcher = Watcher(store)
            self._enrollers = enrollers = Enrollers(
                settings, lambda: bool(self._ticked_at and self._engine.granted_fps)
            )
            await stack.enter_async_context(enrollers.running())
            self._engine = await stack.enter_async_context(running_engine(settings))
            with suppress(TimeoutError):
                await asyncio.wait_for(enrollers.tried.wait(), _ENROLLER_WAIT_SECONDS)
            await self._watcher.upkeep()
            enrolments = Enrolments(settings, store, self._watcher, enrollers)
            self._streams = Streams(settings, self._engine, enrolments)
            links = Links(store, url := console_url(settings, console))
            self._route(server, enrolments, links)
            if console and url:
                await stack.enter_async_context(serving(self._console(url, enrolments, links), console, settings))
                ports["console_port"] = console.getsockname()[1]

            for device in self._engine.devices:
                metrics.model_info.labels(self._engine.model_version, device).set(1)
            gc.freeze()  # a full collection that walks the imports would delay every stream
            await self._tick()
            on_ready(self)
            await server.start()
            log.info("Listening.", extra=ports | _summary(self._engine))
            async with asyncio.TaskGroup() as group:
                chores = [group.create_task(chore) for chore in (self._watcher.run(), self._keep_ticking())]
                await self._stopping.wait()
                await self._drain(server)
                for chore in chores:
                    chore.cancel()

    def stop(self, grace: float) -> None:
        """Streams have `grace` seconds to move, or none from the second call on."""
        self._stop_by = time.monotonic() + (0 if self._stopping.is_set() else grace)
        self._stopping.set()

    def _bind(self) -> tuple[grpc.aio.Server, int]:
        """Before the workers start, so that a taken port fails at once and early clients wait instead of failing."""
        listen, max_age = self._settings.listen, self._settings.max_connection_seconds
        listen_on(listen).close()  # gRPC would not say why it cannot bind
        server = grpc.aio.server(
            options=[
                ("grpc.so_reuseport", 0),
                ("grpc.max_receive_message_length", self._settings.max_message_bytes),
                ("grpc.max_concurrent_streams", 4096),
                # Clients may ping every 10 s, even between calls; our own pings find those that have vanished.
                ("grpc.keepalive_permit_without_calls", 1),
                ("grpc.http2.min_ping_interval_without_data_ms", 4000),
                ("grpc.keepalive_time_ms", 20_000),
                ("grpc.keepalive_timeout_ms", 20_000),
                # A backend may open thousands of streams at once, and gRPC cancels those past 1000 that wait.
                ("grpc.server.max_pending_requests", 16_384),
                ("grpc.server.max_pending_requests_hard_limit", 32_768),
                *([("grpc.max_connection_age_ms", round(1000 * max_age))] if max_age else []),
            ]
        )
        if self._credentials:
            return server, server.add_secure_port(listen, self._credentials)
        return server, server.add_insecure_port(listen)

    def _route(self, server: grpc.aio.Server, enrolments: Enrolments, links: Links) -> None:
        router = self._router
        router.stream("Restore", self._streams.restore, Scope.RESTORE)
        router.stream("Enroll", enrolments.enroll, *ENROLLING)
        router.unary("GetEnrollment", enrolments.get, *ENROLLING, Scope.ADMIN)
        router.unary("ListEnrollments", enrolments.page, *ENROLLING, Scope.ADMIN)
        router.unary("DeleteEnrollment", enrolments.delete, *DELETING)
        router.unary("Invite", links.invite, *ENROLLING, Scope.ADMIN)
        router.unary("RevokeInvitation", links.revoke, *ENROLLING, Scope.ADMIN)
        router.upload("AttachModel", enrolments.attach_model, Scope.ADMIN)
        router.unary("DetachModel", enrolments.detach_model, Scope.ADMIN)
        router.unary("GetServiceInfo", self._info, *Scope)
        router.unary("ListStreams", self._streams.page, Scope.ADMIN)
        router.add_to(server)
        health_pb2_grpc.add_HealthServicer_to_server(self._health, server)
        reflection.enable_server_reflection([SERVICE, health.SERVICE_NAME, reflection.SERVICE_NAME], server)

    def _console(self, url: str, enrolments: Enrolments, links: Links) -> ASGIApp:
        secret = None if self._settings.keys_file else secrets.token_urlsafe(32)
        if secret:
            print(f"The operator's page is at {url}operator#{secret}", flush=True)  # the log is on standard error
        wearer = Wearer(self._settings, enrolments, self._streams, Previews(self._engine))
        operator = Operator(self._authenticator, secret, enrolments, links, self._streams, self._engine)
        return console_app(self._settings, url, wearer, operator)

    async def _info(self, _: Call, __: pb.GetServiceInfoRequest) -> pb.GetServiceInfoResponse:
        settings = self._settings
        return pb.GetServiceInfoResponse(
            version=__version__,
            **_summary(self._engine),
            rig_presets=PRESETS,
            weight_sets=[pb.WeightSet(name=name, weights=each.names) for name, each in WEIGHT_SETS.items()],
            granted_fps=self._engine.granted_fps,
            active_streams=len(self._streams.sessions),
            limits=pb.Limits(
                max_message_bytes=settings.max_message_bytes,
                max_upload_bytes=settings.max_upload_bytes,
                max_photo_pixels=settings.max_photo_pixels,
                max_image_pixels=settings.max_image_pixels,
                max_frame_rate=settings.max_frame_rate,
                idle_seconds=settings.idle_seconds,
                max_streams_per_tenant=settings.max_streams_per_tenant,
                max_enrollments_per_tenant=settings.max_enrolments_per_tenant,
                max_model_bytes=personal_file.MAX_BYTES,
                max_background_bytes=MAX_BACKGROUND_BYTES,
                max_background_pixels=MAX_BACKGROUND_PIXELS,
            ),
        )

    async def _keep_ticking(self) -> None:
        for tick in itertools.count():
            await asyncio.sleep(_TICK_SECONDS)
            await self._tick()
            if tick % 4 == 0:
                for session in self._streams.sessions:
                    session.check()

    async def _tick(self) -> None:
        engine, watcher = self._engine, self._watcher
        problem = "The server is draining." if self._streams.draining else watcher.key_problem or engine.problem
        if problem != self._problem:
            log.log(
                logging.WARNING if problem else logging.INFO, "%s", f"Not ready. {problem}" if problem else "Ready."
            )
        self._problem, self._ticked_at = problem, time.monotonic()
        self._enrolment_problem = problem or self._enrollers.problem
        for service, fault in (("", problem), (SERVICE, problem), (ENROLMENT_HEALTH, self._enrolment_problem)):
            status = health_pb2.HealthCheckResponse.NOT_SERVING if fault else health_pb2.HealthCheckResponse.SERVING
            if status != self._statuses.get(service):
                self._statuses[service] = status
                await self._health.set(service, status)
        capacity, granted = engine.capacity_fps, engine.granted_fps
        metrics.ready.set(not problem)
        metrics.enrolment_ready.set(not self._enrollers.problem)
        metrics.capacity_fps.set(capacity)
        metrics.granted_fps.set(granted)
        metrics.stream_load.set(granted / capacity if capacity else 0)
        metrics.workers.set(len(engine.fit_workers))
        metrics.queue_depth.set(sum(worker.queue_depth for worker in engine.workers))
        metrics.canary_psnr.set(min(worker.canary_psnr for worker in engine.workers))
        metrics.store_up.set(watcher.store_up)
        metrics.store_scrubbed.set(watcher.scrubbed)
        metrics.enrolled_users.set(watcher.enrolments)

    def _stall(self) -> str | None:
        stalled = self._ticked_at and time.monotonic() - self._ticked_at > _STALLED_SECONDS
        return "The event loop has stalled." if stalled else None

    async def _drain(self, server: grpc.aio.Server) -> None:
        self._streams.begin_drain(self._stop_by)
        await self._tick()
        # Closes the port and sends GOAWAY now, so that a stream that resumes cannot land here again.
        stopped = asyncio.create_task(server.stop(self._settings.drain_seconds + 2 * _FAREWELL_SECONDS))
        while self._router.calls_in_flight and time.monotonic() < self._stop_by + _FAREWELL_SECONDS:
            if time.monotonic() >= self._stop_by:
                self._streams.end_drain()
            await asyncio.sleep(0.02)
        await asyncio.wait([stopped], timeout=0.5)  # the last statuses leave; watchers of health never would
        await server.stop(0)
        log.info("Stopped.")


def _summary(engine: Engine) -> dict[str, Any]:
    return {
        "model_version": engine.model_version,
        "devices": engine.devices,
        "workers": len(engine.workers),
        "capacity_fps": round(engine.capacity_fps, 1),
    }


def listen_on(address: str) -> socket.socket:
    host, port = split_address(address)
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InputError(f"Cannot listen on {address}: {str(error.strerror).partition(' (')[0]}.") from error
