"""Invitations to the console. Each user has at most one, and the store never holds its secret."""

import base64
import hashlib
import hmac
import json
import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from unvisor.store.audit import AuditLog
from unvisor.store.backend import END_OF_TIME, Backend, InvitationRow, address_of
from unvisor.store.errors import BadLink, DamagedRecord, EnrolmentLimitReached, WrongKey
from unvisor.store.keyring import UNENCRYPTED, Keyring
from unvisor.store.records import time_of

_ADDRESS_BYTES, _SECRET_BYTES = 32, 25  # together a multiple of 3, so that a token has no padding
_TOKEN_LETTERS = (_ADDRESS_BYTES + _SECRET_BYTES) * 4 // 3
_ENDED = "This link has expired or was withdrawn. Ask whoever sent it for a new one."


@dataclass(frozen=True)
class Invitation:
    tenant: str
    user: str
    expires_at: datetime
    digest: str  # of its token
    signing_key: str = field(repr=False)  # for what the console hands to the browser and takes back
    may_delete: bool  # whether its maker could

    @property
    def id(self) -> str:
        """Names it in the audit log and in a consent reference."""
        return self.digest[:12]


class Invitations:
    """Every method blocks and is thread-safe. A token is its user's address in the store, and then the secret."""

    def __init__(
        self, backend: Backend, keyring: Keyring, audit: AuditLog, tenant_limit: int | None, clock: Callable[[], int]
    ) -> None:
        self._backend = backend
        self._keyring = keyring
        self._audit = audit
        self._tenant_limit = tenant_limit
        self._clock = clock

    def create(
        self, tenant: str, user: str, lifetime: timedelta, *, may_delete: bool, actor: str
    ) -> tuple[Invitation, str]:
        """Ends the user's earlier invitation. Returns the new one and its token."""
        address, expires = address_of(tenant, user), self._clock() + lifetime // timedelta(microseconds=1)
        token = base64.urlsafe_b64encode(bytes.fromhex(address) + secrets.token_bytes(_SECRET_BYTES)).decode()
        details = json.dumps({"digest": _digest(token), "signing_key": secrets.token_hex(), "may_delete": may_delete})
        sealed = self._keyring.seal(details.encode(), _context(tenant, user, expires))
        row = InvitationRow(tenant, user, expires, self._keyring.sealing_id, sealed)
        if not self._backend.write_invitation(row, self._tenant_limit):
            raise EnrolmentLimitReached(
                f"The tenant has its limit of {self._tenant_limit} invitations. "
                "Revoke some, or raise max_enrolments_per_tenant."
            )
        invitation = Invitation(tenant, user, time_of(expires), **json.loads(details))
        until = invitation.expires_at.isoformat(timespec="seconds")
        self._audit.record("invite", actor, tenant=tenant, user=user, invitation=invitation.id, expires=until)
        return invitation, token

    def redeem(self, token: str) -> Invitation:
        """Raises BadLink alike for a token that is wrong, expired, revoked or replaced."""
        invitation = self._open(self._backend.read_invitation(_address_in(token)))
        if invitation and hmac.compare_digest(invitation.digest, _digest(token)):
            return invitation
        raise BadLink(_ENDED)

    def confirm(self, invitation: Invitation) -> None:
        """Raises BadLink if it has ended since it was redeemed."""
        if self.of(invitation.tenant, invitation.user) != invitation:
            raise BadLink(_ENDED)

    def of(self, tenant: str, user: str) -> Invitation | None:
        return self._open(self._backend.read_invitation(address_of(tenant, user)))

    def page(self, tenant: str, size: int, after: str = "") -> tuple[list[Invitation], str]:
        """As `Store.page`."""
        rows = self._backend.page_invitations(tenant, after, size + 1)
        return [*filter(None, map(self._open, rows[:size]))], rows[size - 1].user if len(rows) > size else ""

    def revoke(self, tenant: str, user: str, *, actor: str) -> bool:
        """True if the user had an invitation."""
        if erased := self._backend.erase_invitation(address_of(tenant, user), END_OF_TIME):
            self._audit.record("revoke", actor, tenant=tenant, user=user)
        return erased

    def expire(self, enough: Callable[[], bool] = lambda: False) -> None:
        """As `Store.expire`."""
        now = self._clock()
        for address in self._backend.expired_invitations(now):
            if self._backend.erase_invitation(address, now) and enough():
                break

    def _open(self, row: InvitationRow | None) -> Invitation | None:
        if row is None or row.expires <= self._clock():
            return None
        # Or whoever can write to an encrypted store could invite themselves, and read a face through the console.
        if row.key_id == UNENCRYPTED and self._keyring.sealing_id != UNENCRYPTED:
            return None
        try:
            details = self._keyring.open(row.key_id, row.details, _context(row.tenant, row.user, row.expires))
            return Invitation(row.tenant, row.user, time_of(row.expires), **json.loads(details))
        except (WrongKey, DamagedRecord, ValueError, TypeError):
            return None


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def _context(tenant: str, user: str, expires: int) -> str:
    return json.dumps(["invitation", tenant, user, expires])


def _address_in(token: str) -> str:
    try:
        if len(token) == _TOKEN_LETTERS:
            return base64.urlsafe_b64decode(token)[:_ADDRESS_BYTES].hex()
    except ValueError:
        pass
    raise BadLink("This link is not complete. Open it again from the message that you were sent, or copy all of it.")
