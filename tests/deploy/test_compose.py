"""The Compose file's commands and settings, run as plain processes with each volume a folder."""

import json
import os
import re
import subprocess
import sys
from contextlib import ExitStack

from deploy.tools import DEPLOY, ROOT, run, tool
from redis import Redis
from servers import eventually
from store.redis_server import PROGRAM

from unvisor.auth import check_console_exposure, check_exposure
from unvisor.replicas import settings_of_replicas
from unvisor.settings import Settings
from unvisor_client import Client, Frame, Tls


def services(*files):
    flags = [flag for name in files for flag in ("-f", DEPLOY / name)]
    return json.loads(run("docker-compose", *flags, "config", "--format", "json"))["services"]


def settings_of(environment):
    return Settings(**{name.removeprefix("UNVISOR_").lower(): value for name, value in environment.items()})


def test_mounted_files_and_build_targets_exist_and_only_loopback_is_published():
    stages = re.findall(r"^FROM \S+ AS (\S+)", (ROOT / "Dockerfile").read_text(), re.MULTILINE)
    with_gpu = services("compose.yaml", "compose.gpu.yaml")
    assert with_gpu["unvisor"]["environment"]["UNVISOR_DEVICE"] == "cuda"
    for service in with_gpu.values():
        assert service["build"]["target"] in stages if "build" in service else service["image"]
        assert all((DEPLOY / each["source"]).exists() for each in service["volumes"] if each["type"] == "bind")
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", []))


def test_the_gpu_image_is_built_under_a_name_of_its_own():
    cpu, gpu = (services("compose.yaml", *more)["unvisor"] for more in ([], ["compose.gpu.yaml"]))
    assert gpu.get("image") != cpu.get("image") and gpu["pull_policy"] == "build"


def test_the_console_is_published_where_its_links_point():
    service = services("compose.yaml", "compose.console.yaml")["unvisor"]
    given = settings_of(service["environment"])
    check_console_exposure(given.console_listen, given)
    assert (given.console_listen, given.console_url) == ("0.0.0.0:8443", "https://localhost:8443/")
    assert {(port["host_ip"], port["target"]) for port in service["ports"]} == {("127.0.0.1", n) for n in (8443, 50051)}


def test_every_replica_is_published_and_scraped():
    service = services("compose.yaml", "compose.replicas.yaml")["unvisor"]
    replicas = settings_of_replicas(settings_of(service["environment"]))
    assert {f"{port['host_ip']}:{port['target']}" for port in service["ports"]} == {each.listen for each in replicas}
    targets = (DEPLOY / "prometheus/prometheus.yml").read_text() + (DEPLOY / "compose.replicas.yaml").read_text()
    assert re.findall(r'"unvisor(:\d+)"', targets) == [each.metrics_listen[-5:] for each in replicas]


def test_the_services_start_together_and_restore_a_face(start_server, tmp_path_factory, photo, patches):
    composed, root = services("compose.yaml"), tmp_path_factory.mktemp("compose")  # short, for a socket's path
    launcher = root / "unvisor"
    launcher.write_text(f'#!/bin/sh\nexec "{sys.executable}" -m unvisor "$@"\n')
    launcher.chmod(0o700)

    def outside(name, text):
        for volume in composed[name]["volumes"]:
            place = root / volume["source"]
            if volume["type"] == "volume":
                place.mkdir(exist_ok=True)
            text = text.replace(volume["target"], str(place))
        return text

    def first_run():
        command = [outside("first-run", word) for word in composed["first-run"]["entrypoint"]]
        subprocess.run(command, env=os.environ | {"PATH": f"{root}:{os.environ['PATH']}"}, check=True)
        return {path.name: path.read_bytes() for path in (root / "secrets").iterdir()}

    assert first_run() == first_run()  # a second start must not replace the store's key
    environment = {name: outside("unvisor", value) for name, value in composed["unvisor"]["environment"].items()}
    settings = settings_of(environment)
    check_exposure("0.0.0.0:50051", settings)
    key = run(launcher, "keys", "create", "me", "--keys-file", settings.keys_file)

    with ExitStack() as stack:
        arguments = [outside("redis", word) for word in composed["redis"]["command"][1:]]
        redis = stack.enter_context(subprocess.Popen([tool(PROGRAM), *arguments], cwd=root / "enrolments"))
        stack.callback(redis.kill)
        eventually((root / "redis-socket/redis.sock").exists)
        with Redis(unix_socket_path=str(root / "redis-socket/redis.sock")) as store:
            assert int(store.config_get("maxmemory")["maxmemory"]) == 2 << 30
        server = start_server(env=environment, data_dir=root / "audit", capacity_fps=100)
        client = stack.enter_context(Client(server.address, key=key, tls=Tls(ca=settings.tls_cert)))
        client.enroll("ana", photo, consent_reference="signed on paper")
        (answer,) = client.stream("ana").restore([Frame(**patches[0])])
        assert answer.image

    stored = b"".join(path.read_bytes() for path in (root / "enrolments").glob("*/*.aof"))
    assert b"unvisor:row:" in stored and b"signed on paper" not in stored
