"""The enrolment store: records, encryption, limits, expiry and audit, over any backend."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from enum import Enum, auto

from unvisor.store import records
from unvisor.store.audit import AuditLog
from unvisor.store.backend import END_OF_TIME, Backend, History, Row, Write, address_of
from unvisor.store.errors import DamagedRecord, EnrolmentDeleted, EnrolmentLimitReached, NotEnrolled
from unvisor.store.invitations import Invitations
from unvisor.store.keyring import Keyring
from unvisor.store.lifetime import Lifetime
from unvisor.store.lineage import lineage_of
from unvisor.store.records import Enrolment, Summary
from unvisor.store.sealing import Sealer
from unvisor_models.enrolment.packing import PackedReference
from unvisor_models.errors import InputError
from unvisor_models.unmask.personal_file import version_of

MAX_USER_BYTES = 256
MAX_CONSENT_BYTES = 1024

log = logging.getLogger(__name__)


class Put(Enum):
    """When an enrolment may be stored."""

    ALWAYS = auto()
    UNLESS_DELETED = auto()
    REPLACING = auto()  # only in place of another, whose consent it takes over unless it brings its own


@dataclass(frozen=True)
class Damage:
    """A record that cannot be read. It names a user, so it is for an operator and not for a log."""

    tenant: str
    user: str
    problem: str


@dataclass(frozen=True)
class Tally:
    """How a pass over all the records went."""

    done: int
    damaged: list[Damage]


def check_user(user: str) -> None:
    """Any text is a user id, short of none and too much."""
    if not 0 < len(user.encode()) <= MAX_USER_BYTES:
        raise InputError(f"A user id must have 1 to {MAX_USER_BYTES} bytes of UTF-8; this has {len(user.encode())}.")


def _now() -> int:
    return time.time_ns() // 1000


class Store:
    """Every method blocks and is thread-safe. `actor` says who is asking, for the audit log.

    A change is made only if the user's history is still as it was read. If not, it is worked out again.
    """

    def __init__(
        self,
        backend: Backend,
        keyring: Keyring,
        audit: AuditLog,
        *,
        tenant_limit: int | None = None,
        lifetime: timedelta | None = None,
        clock: Callable[[], int] = _now,
    ) -> None:
        self.backend = backend
        self.keyring = keyring
        self.sealer = Sealer(keyring)
        self.audit = audit
        self.lifetime = lifetime
        self.invitations = Invitations(backend, keyring, audit, tenant_limit, clock)
        self._expiry = Lifetime(backend, lifetime, clock)
        self._tenant_limit = tenant_limit
        self._clock = clock

    def put(
        self,
        tenant: str,
        user: str,
        reference: PackedReference,
        *,
        actor: str,
        consent: str = "",
        score: float = 0.0,
        when: Put = Put.ALWAYS,
        check: Callable[[], None] = lambda: None,
    ) -> Enrolment:
        """Enrol or re-enrol. The enrolment is whole and durable on return; on failure an earlier one stays.

        `check` may raise to prevent it. No deletion can come between that and the write.
        """
        check_user(user)
        if len(consent.encode()) > MAX_CONSENT_BYTES:
            raise InputError(f"A consent reference may have at most {MAX_CONSENT_BYTES} bytes. Send an id or a URL.")
        self.check()  # a replica with the wrong key must not write what the others cannot read
        faces, origin = records.encode_faces(reference), lineage_of(self.backend)[0]
        written = Write.SUPERSEDED
        while written is Write.SUPERSEDED:
            seen = self.check_may_put(tenant, user, when)
            check()
            given = consent or (self._consent_in_force(tenant, user) if when is Put.REPLACING else "")
            revision = self._next_revision(seen)
            enrolment = Enrolment(
                user, revision, given, score, reference.expressions, len(reference.files), reference, origin=origin
            )
            written = self.backend.write(self.sealer.seal(tenant, enrolment, faces), seen, limit=self._tenant_limit)
        if written is Write.OVER_LIMIT:
            raise EnrolmentLimitReached(
                f"The tenant has its limit of {self._tenant_limit} enrolments. "
                "Delete some, or raise max_enrolments_per_tenant."
            )
        self.audit.record("enrol", actor, tenant=tenant, user=user, revision=revision, consent=given)
        return enrolment

    def check_may_put(self, tenant: str, user: str, when: Put) -> History:
        """Raises EnrolmentDeleted if `when` rules an enrolment out. Returns what it went by."""
        seen = self.backend.history(address_of(tenant, user))
        if when is Put.REPLACING and seen.held <= self._expiry.expired_up_to():
            raise _gone()
        if when is Put.UNLESS_DELETED and seen.deleted > max(seen.held, seen.expired):
            raise EnrolmentDeleted("The user was deleted, and was not enrolled again.")
        return seen

    def set_personal_model(self, tenant: str, user: str, model: bytes, *, actor: str) -> Summary:
        """Attach a personal model in place of any other, or with no bytes detach it."""
        self.check()
        stores = lineage_of(self.backend)
        while True:
            seen = self.backend.history(address_of(tenant, user))
            row = self._read(tenant, user, faces=True)
            if (summary := self.sealer.summarise(row)).personal_version == (version_of(model) if model else ""):
                return summary
            row = self.sealer.with_model(row, model)
            if self.backend.write(row, seen, shrinks=not model) is Write.DONE:
                action = "attach" if model else "detach"
                self.audit.record(action, actor, tenant=tenant, user=user, revision=row.revision, stores=stores)
                return self.sealer.summarise(row)
            if row.revision <= seen.deleted:  # a deletion that a kill cut short has barred the row, and left it
                raise _not_enrolled()

    def get(self, tenant: str, user: str) -> Enrolment:
        return self.sealer.enrolment(self._read(tenant, user, faces=True))

    def summary(self, tenant: str, user: str) -> Summary:
        return self.sealer.summarise(self._read(tenant, user, faces=False))

    def page(self, tenant: str, size: int, after: str = "") -> tuple[list[Summary], str]:
        """Up to `size` users in order of id, and the `after` of the next page, which is empty at the end."""
        rows = self.backend.page(tenant, after, size + 1)
        expired = self._expiry.expired_up_to()
        summaries = [self._listed(row) for row in rows[:size] if row.revision > expired]
        return summaries, rows[size - 1].user if len(rows) > size else ""

    def delete(self, tenant: str, user: str, *, actor: str, keep_invitation: bool = False) -> bool:
        """True if the user was enrolled. No backup of this store brings them back, even if they had expired.

        An id that the store has never held leaves nothing but the entry in the audit log.
        """
        check_user(user)
        if not keep_invitation:  # first, or its link could enrol them again in between
            self.invitations.revoke(tenant, user, actor=actor)
        address, stores = address_of(tenant, user), lineage_of(self.backend)
        while True:
            seen = self.backend.history(address)
            revision = self._next_revision(seen)
            erased = (seen.held > 0 or seen.expired > seen.deleted) and self.backend.erase(address, revision)
            if erased or not seen.held:
                self.audit.record("delete", actor, tenant=tenant, user=user, revision=revision, stores=stores)
                return erased

    def revisions(self, users: Sequence[tuple[str, str]]) -> list[int | None]:
        """The current revision of each (tenant, user), or None for one who is not enrolled."""
        expired = self._expiry.expired_up_to()
        found = self.backend.revisions([address_of(tenant, user) for tenant, user in users])
        return [revision if revision and revision > expired else None for revision in found]

    def count(self) -> int:
        """The enrolments of all tenants."""
        return sum(self.backend.rows_by_key().values())

    def check(self) -> None:
        """Raise WrongKey unless every record can be opened, or StoreUnavailable if that cannot be told."""
        self.keyring.require(self.backend.rows_by_key())

    def expire(self, enough: Callable[[], bool] = lambda: False) -> int:
        """Erase the enrolments that have outlived their lifetime, which reads already hide. Returns how many.

        `enough` is asked after each, and may leave the rest for another call.
        """
        erased = 0
        for row in self.rows(self._expiry.expired_up_to(), after=self._expiry.spared_up_to(), faces=False):
            if self.backend.erase(row.address, row.revision, expired=True):
                self.audit.record("expire", "unvisor", tenant=row.tenant, user=row.user, revision=row.revision)
                erased += 1
                if enough():
                    break
        if erased:
            log.info("Erased %d enrolments that had outlived enrolment_lifetime_days.", erased)
        return erased

    def rotate(self, *, actor: str, advance: Callable[[], None] = lambda: None) -> Tally:
        """Seal every record with the first key, while servers run. Counts those that needed it."""
        self.check()
        resealed, damaged = 0, []
        for row in self.rows():
            try:
                if row.key_id != self.keyring.sealing_id:
                    resealed += self.backend.write(self.sealer.reseal(row)) is Write.DONE
            except DamagedRecord as error:
                damaged.append(Damage(row.tenant, row.user, str(error)))
            advance()
        self.audit.record("rotate", actor, key=self.keyring.sealing_id, enrolments=resealed)
        return Tally(resealed, damaged)

    def rows(self, up_to: int = END_OF_TIME, *, after: int = 0, faces: bool = True) -> Iterator[Row]:
        """Every tenant's rows with revisions in this range, still sealed, read one at a time."""
        for address in self.backend.addresses(up_to, after):
            row = self.backend.read(address, faces=faces)
            if row and row.revision <= up_to:  # it may have been deleted or replaced since it was listed
                yield row

    def close(self) -> None:
        self.backend.close()

    def _read(self, tenant: str, user: str, *, faces: bool) -> Row:
        check_user(user)
        row = self.backend.read(address_of(tenant, user), faces=faces)
        if row is None or row.revision <= self._expiry.expired_up_to():
            raise _not_enrolled()
        return row

    def _consent_in_force(self, tenant: str, user: str) -> str:
        try:
            return self.summary(tenant, user).consent
        except NotEnrolled as error:
            raise _gone() from error

    def _next_revision(self, seen: History) -> int:
        # Never behind the last change, even when that came from a replica whose clock runs ahead.
        return max(self._clock(), seen.latest + 1)

    def _listed(self, row: Row) -> Summary:
        try:
            return self.sealer.summarise(row)
        except DamagedRecord as error:
            return Summary(row.user, row.revision, "", 0.0, (), 0, problem=str(error))


def _not_enrolled() -> NotEnrolled:
    return NotEnrolled("The user is not enrolled. Enrol them from a photo first.")


def _gone() -> EnrolmentDeleted:
    return EnrolmentDeleted("The user's enrolment was deleted, or has expired, so the photo was not stored.")
