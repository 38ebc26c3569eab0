"""Changes made through one replica reach the streams of another."""

import asyncio
from contextlib import suppress
from datetime import timedelta

from store.samples import at, enrol, reference, same, users

from unvisor.store import Watcher


async def changes_after_poll(watcher, changes):
    await watcher.poll()
    await asyncio.sleep(0)
    return changes


async def test_a_stream_hears_of_its_own_users_new_photo_and_deletion(place):
    here, there = place.open(), place.open()
    ana, bo = enrol(here, "ana", 1), enrol(here, "bo", 2)
    watcher, for_ana, for_bo = Watcher(here, poll_seconds=0.01), asyncio.Queue(), []
    running = asyncio.create_task(watcher.run())
    with (
        watcher.watch("acme", "ana", ana.revision, for_ana.put_nowait),
        watcher.watch("acme", "bo", bo.revision, for_bo.append),
    ):
        enrol(there, "ana", 3)
        assert same((await asyncio.wait_for(for_ana.get(), 60)).reference, reference(3))
        there.delete("acme", "ana", actor="test")
        assert await asyncio.wait_for(for_ana.get(), 60) is None
    running.cancel()
    with suppress(asyncio.CancelledError):
        await running
    assert for_ana.empty() and not for_bo


async def test_an_outage_disturbs_no_stream_and_hides_no_deletion(redis_place, redis_server):
    store = redis_place.open()
    watcher, changes = Watcher(store), []
    with watcher.watch("acme", "ana", enrol(store, "ana").revision, changes.append):
        redis_place.open().delete("acme", "ana", actor="test")
        redis_server.kill()
        await watcher.upkeep()
        assert (watcher.store_up, watcher.key_problem) == (False, None)
        assert await changes_after_poll(watcher, changes) == []

        redis_server.start()
        await watcher.upkeep()
        assert watcher.store_up
        assert await changes_after_poll(watcher, changes) == [None]


async def test_a_start_leaves_a_backlog_of_expired_users_hidden_and_erases_it_without_a_pause(place, monkeypatch):
    monkeypatch.setattr("unvisor.store.watcher._ERASING_SECONDS", 0)
    store = place.open(enrolment_lifetime_days=1)
    at(store, 1000).expire()
    for number in range(5):
        enrol(at(store, 1000), f"user {number}")
        at(store, 1000).invitations.create("acme", f"guest {number}", timedelta(days=1), may_delete=False, actor="test")
    watcher = Watcher(store, upkeep_seconds=3600)
    await watcher.upkeep()
    assert (watcher.enrolments, users(store)) == (4, [])

    running = asyncio.create_task(watcher.run())
    async with asyncio.timeout(60):
        while watcher.enrolments or store.backend.page_invitations("acme", "", 1):
            await asyncio.sleep(0.01)
    running.cancel()
    with suppress(asyncio.CancelledError):
        await running


async def test_upkeep_notices_a_wrong_key_and_its_cure(place, key_file):
    watcher, other = Watcher(place.open()), place.open(encryption_keys_file=key_file("other"))
    enrol(other, "ana")
    await watcher.upkeep()
    assert other.keyring.sealing_id in watcher.key_problem
    other.delete("acme", "ana", actor="test")
    await watcher.upkeep()
    assert watcher.key_problem is None
