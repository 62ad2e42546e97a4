"""Who may talk to the API: the host name, the origin and the token are checked first."""

import hashlib
import hmac
import socket
from urllib.parse import urlsplit

from flask import Flask, Response, request

from consift.service.addresses import as_address, is_loopback
from consift_api.context import service
from consift_api.problems import problem

# These hold no user data. The pages among them ask for the token and send it themselves.
_OPEN_BLUEPRINTS = {"dashboard", "docs", "health", "openapi"}


def guard(app: Flask) -> None:
    for check in (_check_host, _check_origin, _check_token):
        app.before_request(check)
    app.after_request(_add_headers)


def needs_token(blueprint: str | None) -> bool:
    return (blueprint or "").partition(".")[0] not in _OPEN_BLUEPRINTS


def _check_host() -> Response | None:
    """A page on another site can point its own name at this server, and so pass for same-origin."""
    settings, name = service().settings, _host_name(request.headers.get("Host", "localhost"))
    if is_loopback(name) or name in settings.allowed_hosts:
        return None
    our_names = (settings.host.lower(), socket.gethostname().lower())
    # An address, unlike a name, cannot be made to point here by somebody else.
    if not is_loopback(settings.host) and (as_address(name) or name in our_names):
        return None
    return problem(
        403, f"This server does not answer as {name[:100]!r}. Add the name to --allowed-hosts."
    )


def _check_origin() -> Response | None:
    headers = request.headers
    if origin := headers.get("Origin"):
        same = origin.lower().partition("://")[2] == headers.get("Host", "").lower()
    else:
        elsewhere = headers.get("Sec-Fetch-Site") in {"cross-site", "same-site"}
        followed_link = request.method == "GET" and headers.get("Sec-Fetch-Mode") == "navigate"
        same = not elsewhere or followed_link
    return None if same else problem(403, "Requests from a page of another origin are refused.")


def _check_token() -> Response | None:
    token = service().settings.token
    if not token or not needs_token(request.blueprint):
        return None
    scheme, _, given = request.headers.get("Authorization", "").partition(" ")
    # Hashing first makes the time of the comparison independent of the token's length too.
    digests = (
        hashlib.sha256(t).digest() for t in (given.strip().encode("latin-1"), token.encode())
    )
    if hmac.compare_digest(*digests) and scheme.lower() == "bearer":
        return None
    response = problem(401, "Send this server's token as `Authorization: Bearer TOKEN`.")
    response.headers["WWW-Authenticate"] = "Bearer"
    return response


def _add_headers(response: Response) -> Response:
    response.headers.setdefault("X-Content-Type-Options", "nosniff")
    response.headers.setdefault("X-Frame-Options", "SAMEORIGIN")
    if needs_token(request.blueprint):
        response.headers.setdefault("Cache-Control", "no-store")
    return response


def _host_name(header: str) -> str:
    try:
        return header if "@" in header else urlsplit(f"//{header}").hostname or header
    except ValueError:
        return header
