"""Telling this machine from the network. Names are never looked up, as the answer can change."""

from ipaddress import IPv4Address, IPv6Address, ip_address


def as_address(host: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(host)
    except ValueError:
        return None


def is_loopback(host: str) -> bool:
    address = as_address(host)
    return host.lower() == "localhost" if address is None else address.is_loopback
