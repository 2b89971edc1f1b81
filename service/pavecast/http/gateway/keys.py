"""API keys."""

import hashlib
import hmac
from collections.abc import Iterable
from typing import Any

from litestar.exceptions import NotAuthorizedException
from litestar.types import Guard

from pavecast.errors import InputError
from pavecast.http.settings import Settings

# Routes with this option need no key.
OPEN = {"open": True}


def configured_keys(settings: Settings) -> list[str]:
    """A key setting that holds no key is refused, as it would leave the service open by mistake."""
    texts = [] if settings.api_keys is None else [settings.api_keys]
    if settings.api_keys_file is not None:
        try:
            texts.append(settings.api_keys_file.read_text("utf-8-sig"))
        except OSError, UnicodeDecodeError:
            raise InputError(f"Cannot read {settings.api_keys_file} as a UTF-8 file of API keys") from None
    lines = [line for text in texts for line in text.splitlines() if not line.lstrip().startswith("#")]
    keys = [key.strip() for line in lines for key in line.split(",") if key.strip()]
    if settings.has_keys and not keys:
        raise InputError("The API key setting holds no key; give one, or remove the setting to serve without")
    return keys


def key_guard(keys: Iterable[str]) -> Guard:
    # Comparing digests hides the keys' lengths too.
    digests = [hashlib.sha256(key.encode()).digest() for key in keys]

    async def guard(connection: Any, handler: Any) -> None:
        headers = connection.scope["header_map"]
        scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
        offered = headers.get(b"x-api-key") or (token.strip() if scheme.lower() == b"bearer" else b"")
        digest = hashlib.sha256(offered).digest()
        if handler.opt != OPEN and not sum(hmac.compare_digest(digest, known) for known in digests):
            advice = "Send a valid API key, as `Authorization: Bearer KEY` or `X-API-Key: KEY`"
            raise NotAuthorizedException(advice, headers={"www-authenticate": "Bearer"})

    return guard
