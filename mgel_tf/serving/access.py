"""Who may call: API keys, and the pages that may write corrections."""

import hmac
import ipaddress
from collections.abc import Collection, Mapping
from urllib.parse import urlsplit

from mgel_tf.serving.requests import Refusal


def has_key(keys: Collection[str], query: Mapping[str, str], headers: Mapping[str, str]) -> bool:
    """Without keys, anyone may call."""
    bearer = headers.get("authorization", "").partition(" ")[2].strip()
    given = query.get("key", ""), headers.get("x-goog-api-key", ""), bearer
    return not keys or any(hmac.compare_digest(g.encode(), k.encode()) for g in given for k in keys)


def require_key(
    keys: Collection[str], query: Mapping[str, str], headers: Mapping[str, str]
) -> None:
    if not has_key(keys, query, headers):
        raise Refusal("API key not valid. Please pass a valid API key.", 401, "API_KEY_INVALID")


def require_own_page(keys: Collection[str], headers: Mapping[str, str]) -> None:
    """A browser names the page's origin; other clients name none.

    Any site can point its own name at this server, so without keys the name must be an address.
    """
    if (origin := headers.get("origin")) is None:
        return
    try:
        page = urlsplit(origin)
        if not keys and page.hostname != "localhost":
            ipaddress.ip_address(page.hostname or "")
        if page.netloc == headers.get("host"):
            return
    except ValueError:
        pass
    raise Refusal("a page of another origin may not send corrections or files", 403)
