"""What one caller holds and does not use is no loss to another, on a real server."""

from contextlib import suppress

import grpc
import pytest
from servers import USER, eventually
from service.wire import COMPLETE, Stream, fails, frame

from unvisor.cli import main
from unvisor_client import Client


@pytest.fixture
def start_shared(start_server, seed_store, tmp_path, capsys):
    """Starts a server with two tenants. Returns it and their keys."""

    def start(**settings):
        keys_file, keys = tmp_path / "keys.toml", []
        for tenant in ("hog", "other"):
            seed_store(tmp_path / "data", tenant=tenant)
            options = [f"--tenant={tenant}", "--scopes=restore,admin", f"--keys-file={keys_file}"]
            assert main(["keys", "create", tenant, *options]) == 0
            keys.append(capsys.readouterr().out.strip())
        return start_server(data_dir=tmp_path / "data", keys_file=keys_file, **settings), *keys

    return start


def open_all(api, **start):
    streams = []
    with suppress(grpc.RpcError):
        while True:
            streams.append(api.open(**start))
    return streams


def test_idle_recordings_lock_out_neither_another_tenant_nor_their_own_tenant_s_calls(start_shared, connect, patches):
    server, hog, other = start_shared(max_streams_per_worker=8, capacity_fps=1000, idle_seconds=600)
    api = connect(server)
    idle = open_all(api, key=hog, delivery=COMPLETE)
    assert len(idle) == 4
    with fails("AT_CAPACITY"):
        api.open(key=hog, delivery=COMPLETE)
    for stream in (api.open(key=hog), api.open(key=other), api.open(key=other, delivery=COMPLETE)):
        assert stream.ask(frame(0, patches[0])).image


def test_silent_calls_give_their_time_up_and_come_back_as_resumed_ones(start_shared, connect, patches):
    server, hog, other = start_shared(capacity_fps=40, idle_seconds=30)
    api = connect(server)
    silent = [api.open(key=hog, frame_rate=10) for _ in range(4)]

    with Client(server.address, key=hog) as client:
        eventually(lambda: client.info().granted_fps == 0)
    for stream in silent:
        stream.send(answers_read=0)  # so that none is ended as IDLE
    call = api.open(key=other, frame_rate=20)
    assert call.started.frame_rate == 20
    for stream in silent[:2]:
        assert call.ask(frame(0, patches[0])).image and stream.ask(frame(0, patches[0])).image
    for stream in (call, *silent[:2]):
        stream.send(frame=frame(1, patches[0]))
    with fails("AT_CAPACITY", says="silent"):
        silent[2].ask(frame(0, patches[0]))


def test_one_tenant_s_personal_models_leave_room_for_another_s(start_shared, connect, seed_store, personal_model):
    server, hog, other = start_shared(max_personal_models_per_worker=2, capacity_fps=1000, idle_seconds=600)
    seed_store(server.data_dir, "second", tenant="hog")
    for seed, (key, user) in enumerate([(hog, USER), (hog, "second"), (other, USER)]):
        with Client(server.address, key=key) as client:
            client.attach_model(user, personal_model(seed))
    api = connect(server)
    held = api.open(key=hog, model="unmask", delivery=COMPLETE)
    with fails("AT_CAPACITY"):
        api.open("second", key=hog, model="unmask", delivery=COMPLETE)
    for stream in (held, api.open(key=other, model="unmask", delivery=COMPLETE)):
        assert stream.started.portrait.personal_model


def test_an_outside_picture_is_admitted_as_three_frames(start_server, connect):
    assert connect(start_server(capacity_fps=60)).open(model="unmask").started.frame_rate == 20


def test_a_client_that_waits_for_its_turn_is_not_idle(start_server, connect, patches):
    server = start_server(idle_seconds=3)
    api, (worker,) = connect(server), server.children()
    waiting = api.open(delivery=COMPLETE)
    worker.suspend()
    waiting.send(frame=frame(0, patches[0]))
    for _ in range(2):  # so that twice idle_seconds pass
        with fails("IDLE"):
            Stream(api.channel).next()
    worker.resume()
    assert [answer.frame_id for answer in waiting.finish()] == [0]
