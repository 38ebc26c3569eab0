"""Several replicas under one `unvisor serve`."""

import signal
import socket
from contextlib import ExitStack, suppress

import psutil
import pytest
from servers import PATIENCE, USER, Server, eventually

from unvisor.bench.usage import scrape
from unvisor.replicas import settings_of_replicas
from unvisor.settings import Settings
from unvisor_client import Client, Frame, ResourceExhausted
from unvisor_models.errors import InputError


def addresses(server, port="port"):
    def listening():
        return [f"127.0.0.1:{entry[port]}" for entry in server.logs() if entry["message"] == "Listening."]

    eventually(lambda: len(listening()) == 2)
    return listening()


def family(server):
    return psutil.Process(server.process.pid).children(recursive=True)


def have_ended(processes):
    def is_alive(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() != psutil.STATUS_ZOMBIE

    return not any(map(is_alive, processes))


def test_ports_count_up_cores_are_split_and_all_link_to_one_console():
    given = Settings(replicas=2, cores=6, listen="[::1]:7000", console_listen="127.0.0.1:0")
    first, second = settings_of_replicas(given)
    assert (second.listen, second.metrics_listen, second.cores) == ("[::1]:7001", "127.0.0.1:9465", 3)
    assert first.console_url == second.console_url == f"http://{first.console_listen}/"
    assert second.console_listen is None
    with pytest.raises(InputError, match="too few"):
        settings_of_replicas(Settings(replicas=2, listen="127.0.0.1:65535"))


def test_replicas_share_the_store_add_their_capacity_and_drain_together(start_server, photo, patches):
    server = start_server(replicas=2, capacity_fps=30, drain_seconds=600, idle_seconds=600)
    both = addresses(server)
    with Client(both[0]) as client:
        client.enroll("ana", photo)
    with Client(both) as client, ExitStack() as stack:
        streams = [stack.enter_context(client.stream("ana")) for _ in both]
        with pytest.raises(ResourceExhausted):
            stack.enter_context(client.stream(USER))
        for stream in streams:
            stream.send(Frame(**patches[0]))
            assert stream.receive().image
        assert scrape(",".join(addresses(server, "metrics_port")))["unvisor_frames_total"] == 2
    processes = family(server)
    server.process.send_signal(signal.SIGTERM)
    assert server.process.wait(PATIENCE) == 0
    assert [entry["message"] for entry in server.logs()].count("Stopped.") == 2
    eventually(lambda: have_ended(processes))


@pytest.mark.parametrize("victim", ["parent", "replica"])
def test_no_replica_outlives_a_crash(start_server, victim):
    server = start_server(replicas=2)
    addresses(server)
    processes = family(server)
    worker = next(each for each in processes if "unvisor.engine.worker" in each.cmdline())
    (server.process if victim == "parent" else worker.parent()).kill()
    assert server.process.wait(PATIENCE) != 0
    eventually(lambda: have_ended(processes))
    assert ("A replica has crashed" in server.output) == (victim == "replica")


def test_a_taken_port_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        server = Server(tmp_path, replicas=2, listen=address)
        assert server.process.wait(PATIENCE) == 1
    assert "Cannot listen on 127.0.0.1:" in server.output.splitlines()[-1]
