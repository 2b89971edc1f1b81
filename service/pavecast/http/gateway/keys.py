"""API keys."""

import hashlib
import hmac
from collections.abc import Iterable

from pavecast.errors import InputError
from pavecast.http.replies import HttpError
from pavecast.http.settings import Settings


def configured_keys(settings: Settings) -> list[str]:
    """A key setting that holds no key is refused, as it would leave the service open by mistake."""
    texts = [] if settings.api_keys is None else [settings.api_keys]
    if settings.api_keys_file is not None:
        try:
            texts.append(settings.api_keys_file.read_text("utf-8-sig"))
        except (OSError, UnicodeDecodeError):
            raise InputError(f"Cannot read {settings.api_keys_file} as a UTF-8 file of API keys") from None
    lines = [line for text in texts for line in text.splitlines() if not line.lstrip().startswith("#")]
    keys = [key.strip() for line in lines for key in line.split(",") if key.strip()]
    if settings.has_keys and not keys:
        raise InputError("The API key setting holds no key; give one, or remove the setting to serve without")
    return keys


class KeyCheck:
    def __init__(self, keys: Iterable[str]) -> None:
        # Comparing digests hides the keys' lengths too.
        self._digests = [hashlib.sha256(key.encode()).digest() for key in keys]

    def require(self, headers: dict[bytes, bytes]) -> None:
        scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
        offered = headers.get(b"x-api-key") or (token.strip() if scheme.lower() == b"bearer" else b"")
        digest = hashlib.sha256(offered).digest()
        if not sum(hmac.compare_digest(digest, known) for known in self._digests):
            raise HttpError(401, "Send a valid API key, as `Authorization: Bearer KEY` or `X-API-Key: KEY`")
