"""TLS and mutual TLS on a real server, and the refusal to go without them."""

import json

import pytest
from access.certificates import Authority
from servers import PATIENCE, USER

from unvisor.auth import AccessSettings, check_exposure, server_credentials
from unvisor.cli import main
from unvisor_client import Client, Frame, Tls, Unavailable
from unvisor_models.errors import InputError

TLS = {"tls_cert": "tls.crt", "tls_key": "tls.key"}


@pytest.fixture
def ours(tmp_path):
    return Authority(tmp_path / "ours")


@pytest.fixture
def theirs(tmp_path):
    return Authority(tmp_path / "theirs")


def gets_in(server, tls):
    with Client(server.address, tls=tls, timeout=PATIENCE) as client:
        try:
            return bool(client.info().version)
        except Unavailable:
            return False


def test_a_renewed_certificate_applies_at_once_and_cuts_no_stream(start_server, ours, theirs, tmp_path, patches):
    cert, key = ours.issue("server", tmp_path)
    server = start_server(tls_cert=cert, tls_key=key)
    assert [gets_in(server, tls) for tls in (ours.trusted(), theirs.trusted(), False)] == [True, False, False]

    with Client(server.address, tls=ours.trusted()) as client, client.stream(USER) as stream:
        cert.write_text("half of a renewal")
        assert gets_in(server, ours.trusted())
        theirs.issue("server", tmp_path)
        assert [gets_in(server, tls) for tls in (ours.trusted(), theirs.trusted())] == [False, True]
        stream.send(Frame(**patches[0]))
        assert stream.receive(PATIENCE).image and stream.resumes == 0


def test_mutual_tls_admits_only_our_certificates_and_names_them_in_the_audit_log(start_server, ours, theirs):
    cert, key = ours.issue("server")
    server = start_server(tls_cert=cert, tls_key=key, tls_client_ca=ours.file)
    assert not gets_in(server, ours.trusted())
    assert not gets_in(server, Tls(ours.file, *theirs.issue("stranger")))
    assert server.ready()  # probes need no certificate

    with Client(server.address, tls=Tls(ours.file, *ours.issue("backend")), timeout=PATIENCE) as client:
        client.delete_enrollment(USER)
    entry = json.loads((server.data_dir / "audit.jsonl").read_text().splitlines()[-1])
    assert (entry["audit"], entry["actor"]) == ("delete", "certificate:backend")


@pytest.mark.parametrize("host", ["0.0.0.0", "[::]", "192.0.2.1", "localhost.example", "127.0.0.1.example"])
@pytest.mark.parametrize(
    ("settings", "lacking"), [(TLS, "without authentication"), ({"keys_file": "k"}, "without TLS")]
)
def test_beyond_loopback_half_the_protection_is_refused(host, settings, lacking):
    with pytest.raises(InputError, match=lacking):
        check_exposure(f"{host}:50051", AccessSettings(**settings))


@pytest.mark.parametrize(
    ("host", "settings"),
    [
        *((host, {}) for host in ("127.0.0.1", "127.8.0.1", "[::1]", "localhost")),
        ("0.0.0.0", TLS | {"keys_file": "k"}),
        ("0.0.0.0", TLS | {"tls_client_ca": "ca"}),
        ("0.0.0.0", {"behind_proxy": True}),
    ],
)
def test_loopback_full_protection_or_a_proxy_is_allowed(host, settings):
    assert check_exposure(f"{host}:50051", AccessSettings(**settings)) is None


def test_serve_refuses_before_it_touches_anything(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("unvisor.replicas.configure_logs", lambda _: None)
    monkeypatch.setattr("unvisor.server.Server.run", lambda _: pytest.fail("it went on to listen"))
    assert main(["serve", "--listen", "0.0.0.0:0", "--data-dir", str(tmp_path / "data")]) == 1
    assert "Refusing to listen" in capsys.readouterr().err
    assert not (tmp_path / "data").exists()


def test_faulty_tls_files_are_named(ours, tmp_path):
    (cert, key), (_, other_key) = ours.issue("server"), ours.issue("other")
    for settings, complaint in [
        ({"tls_cert": cert}, "both tls_cert and tls_key"),
        ({"tls_client_ca": ours.file}, "both tls_cert and tls_key"),
        ({"tls_cert": cert, "tls_key": other_key}, "mismatch"),
        ({"tls_cert": cert, "tls_key": tmp_path / "absent"}, "No such file"),
        ({"tls_cert": cert, "tls_key": key, "tls_client_ca": key}, "cannot be used"),
    ]:
        with pytest.raises(InputError, match=complaint):
            server_credentials(AccessSettings(**settings))
