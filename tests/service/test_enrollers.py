"""What an enroller process may take and know, and whose turn is next."""

import asyncio
import io
import re
from pathlib import Path

import pytest
from PIL import Image
from service.wire import fails

from unvisor.engine.enrollers import Enrollers
from unvisor.settings import Settings


def saved(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def peak_bytes(process):
    return 1024 * int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1])


def test_no_upload_takes_a_gigabyte(start_server, connect, photo):
    server = start_server()
    api, (enroller,) = connect(server), server.children("enroller")
    with fails("NO_USABLE_PHOTO", says="too much memory"):
        api.enroll("ada", saved(Image.new("LA", (10_900, 10_900)), "PNG", compress_level=1))
    with fails("NO_USABLE_PHOTO"):
        api.enroll("ada", saved(Image.new("1", (1, 20_000_000)), "PNG"))
    from_a_phone = saved(Image.open(io.BytesIO(photo)).resize((10_400, 10_400), Image.Resampling.BILINEAR), "JPEG")
    assert api.enroll("ada", from_a_phone)[-1].HasField("enrolled")
    assert peak_bytes(enroller) < 1e9


def test_children_are_told_no_password(start_server):
    secrets = {"PIP_INDEX_URL": "https://ada:hunter2@index.invalid", "REDIS_PASSWORD": "hunter2"}
    server = start_server(secrets | {"UNVISOR_LOG_LEVEL": "info"})
    children = server.children("enroller") + server.children("worker")
    assert len(children) == 2
    for child in children:
        assert not {*secrets, "UNVISOR_LOG_LEVEL"} & child.environ().keys()


@pytest.fixture
async def enrollers():
    async with (pool := Enrollers(Settings(cores=1), lambda: False)).running():
        yield pool


async def test_a_tenant_s_many_uploads_hold_up_another_s_by_one_turn(enrollers):
    finished = []

    async def upload(tenant):
        await enrollers.assess([b"not a photo"], False, tenant)
        finished.append(tenant)

    await asyncio.gather(*map(upload, ["roster"] * 20 + ["other"]))
    assert finished.index("other") == 1
