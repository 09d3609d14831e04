"""Sealing (encrypting) credentials before they are stored."""

import hmac
import secrets
from base64 import urlsafe_b64encode
from dataclasses import dataclass, field

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from filelock import FileLock

from diffproof.domain.errors import DiffproofError
from diffproof.domain.settings import Settings
from diffproof.store.home import Home

MIN_KEY_LENGTH = 16
_HOW_TO_SET_A_KEY = (
    "set DIFFPROOF_SECRET_KEY, the same in every process, to the output of `openssl rand -hex 32`"
)


@dataclass(frozen=True)
class Vault:
    keys: tuple[str, ...] = field(repr=False)
    """The first key encrypts. Any of them decrypts, so that keys can be rotated."""

    @classmethod
    def open(cls, settings: Settings, home: Home, *, is_shared: bool) -> "Vault":
        """Use the operator's keys or, on a single machine, a key generated in the state folder."""
        if settings.secret_key:
            keys = tuple(map(str.strip, settings.secret_key.get_secret_value().split(",")))
            if min(map(len, keys)) < MIN_KEY_LENGTH:
                raise DiffproofError(f"That key is too short to be safe; {_HOW_TO_SET_A_KEY}.")
            return cls(keys)
        if is_shared:
            return cls(())
        file = home.private_file("secret.key")
        with FileLock(f"{file}.lock"):
            if not file.read_text().strip():
                file.write_text(secrets.token_hex(32))
        return cls((file.read_text().strip(),))

    def seal(self, secret: str) -> str:
        return self._build_fernet().encrypt(secret.encode(errors="replace")).decode()

    def unseal(self, sealed: str) -> str:
        try:
            return self._build_fernet().decrypt(sealed).decode()
        except InvalidToken:
            raise DiffproofError(
                "A credential was sealed with another key; add that to DIFFPROOF_SECRET_KEY, "
                "or enter the credential again."
            ) from None

    def derive_key(self, purpose: str) -> str:
        """Derive a key for another purpose. It reveals nothing about the vault's own key."""
        return _derive(self._require_keys()[0], purpose).hex()

    def _build_fernet(self) -> MultiFernet:
        return MultiFernet(
            [Fernet(urlsafe_b64encode(_derive(key, "sealing"))) for key in self._require_keys()]
        )

    def _require_keys(self) -> tuple[str, ...]:
        if not self.keys:
            raise DiffproofError(f"This needs a key to seal with; {_HOW_TO_SET_A_KEY}.")
        return self.keys


def _derive(key: str, purpose: str) -> bytes:
    return hmac.digest(key.encode(), purpose.encode(), "sha256")
