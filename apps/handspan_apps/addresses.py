"""Web addresses: comparing them, and the one at which other people reach this server."""

import ipaddress
import socket
from urllib.parse import urlsplit

from handspan.errors import HandspanError

EVERY_ADDRESS = ("0.0.0.0", "::")
_DEFAULT_PORTS = {"http": 80, "https": 443}
# Interfaces that lead to containers, virtual machines and VPNs, where no phone is.
_VIRTUAL = ("docker", "br-", "bridge", "veth", "virbr", "vmnet", "vmware", "vbox", "virtualbox", "tun", "utun", "wg")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def bracketed(host: str) -> str:
    return f"[{host}]" if ":" in host else host


def origin_of(url: str) -> str | None:
    """As a browser sends it: the scheme, the host in lower case, and the port unless it is the usual one."""
    try:
        parts = urlsplit(url.strip())
        port = "" if parts.port in (None, _DEFAULT_PORTS.get(parts.scheme)) else f":{parts.port}"
        host = (parts.hostname or "").encode("idna").decode()
    except ValueError:
        return None
    return f"{parts.scheme}://{bracketed(host)}{port}" if parts.scheme and host else None


def checked_origin(url: str, option: str) -> str:
    origin = origin_of(url)
    if origin is None or "*" in origin:
        raise HandspanError(f"{option} needs a whole address such as https://signs.example.org, not {url!r}.")
    return origin


def checked_public_url(url: str) -> str:
    origin = checked_origin(url, "--public-url")
    if not origin.startswith(("http://", "https://")):
        raise HandspanError("--public-url must begin with https:// or http://.")
    if urlsplit(url.strip()).path.strip("/"):
        raise HandspanError(f"Handspan cannot be served under a path; give it a host name or port of its own: {origin}")
    return origin


def network_addresses() -> list[str]:
    """This machine's IPv4 addresses, the likeliest for a phone on the same Wi-Fi first. Nothing is sent to find out."""
    import psutil

    states = psutil.net_if_stats()
    found = [
        (interface.lower().startswith(_VIRTUAL), not ip.is_private, not str(ip).startswith("192.168."), str(ip))
        for interface, addresses in psutil.net_if_addrs().items()
        if interface in states and states[interface].isup
        for ip in (ipaddress.ip_address(entry.address) for entry in addresses if entry.family == socket.AF_INET)
        if not (ip.is_loopback or ip.is_link_local)
    ]
    return [address for *_, address in sorted(found)]


def public_address() -> str:
    """Where other people reach this server, with no slash at the end: the start of any link that is handed out."""
    from handspan_apps.access import ACCESS

    return ACCESS.address
