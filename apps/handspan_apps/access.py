"""Who may do what. On loopback the only visitor is the owner; anywhere else the owner has a token."""

import ipaddress
import os
import secrets
from dataclasses import dataclass, field


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


@dataclass
class Access:
    is_public: bool = True
    token: str = field(default_factory=lambda: os.environ.get("HANDSPAN_TOKEN") or secrets.token_urlsafe(18))
    _unlocked: set[str] = field(default_factory=set)

    def listen_on(self, host: str) -> None:
        self.is_public = not is_loopback(host) or "SPACE_ID" in os.environ

    def unlock(self, session: str, token: str) -> bool:
        if is_right := secrets.compare_digest(token.strip().encode(), self.token.strip().encode()):
            self._unlocked.add(session)
        return is_right

    def is_owner(self, session: str) -> bool:
        return not self.is_public or session in self._unlocked


# Streamlit runs its pages as scripts, so they can only find this as a global. It is locked until told otherwise.
ACCESS = Access()
