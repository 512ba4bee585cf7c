"""Who may do what. On loopback the only visitor is the owner; anywhere else the owner has a token."""

import os
import secrets
from collections.abc import Iterable
from dataclasses import dataclass, field

from handspan_apps import addresses


@dataclass
class Access:
    is_public: bool = True
    token: str = field(default_factory=lambda: os.environ.get("HANDSPAN_TOKEN") or secrets.token_urlsafe(18))
    address: str = "http://localhost:7860"  # at which others reach the server
    public_url: str | None = None  # a proxy's address
    allowed_origins: tuple[str, ...] = ()  # other sites whose pages may use the API and the socket
    _unlocked: set[str] = field(default_factory=set)

    @property
    def reaches_phones(self) -> bool:
        """Whether a browser on another device can open `address`, and will give it the camera."""
        return self.is_public and self.address.startswith("https://")

    def listen_on(
        self, host: str, port: int, *, https: bool = False, public_url: str | None = None, origins: Iterable[str] = ()
    ) -> None:
        self.public_url = addresses.checked_public_url(public_url) if public_url else None
        self.allowed_origins = tuple(o if o == "*" else addresses.checked_origin(o, "--allow-origin") for o in origins)
        self.is_public = not addresses.is_loopback(host) or "SPACE_ID" in os.environ or bool(public_url)
        if host in addresses.EVERY_ADDRESS:
            host = next(iter(addresses.network_addresses()), "localhost")
        space = os.environ.get("SPACE_HOST", "").split(",")[0]
        own = f"{'https' if https else 'http'}://{addresses.bracketed(host)}:{port}"
        self.address = self.public_url or (f"https://{space}" if space else own)

    def unlock(self, session: str, token: str) -> bool:
        if is_right := secrets.compare_digest(token.strip().encode(), self.token.strip().encode()):
            self._unlocked.add(session)
        return is_right

    def is_owner(self, session: str) -> bool:
        return not self.is_public or session in self._unlocked


# Streamlit runs its pages as scripts, so they can only find this as a global. It is locked until told otherwise.
ACCESS = Access()
