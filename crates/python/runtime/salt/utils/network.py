"""Addresses, as the built-in `network` functions find them."""

from __future__ import annotations

import ipaddress
import socket

from sylvite.dunders import Functions

_BUILTINS = Functions("modules", builtin=True)

interfaces = _BUILTINS["network.interfaces"]
ip_addrs = _BUILTINS["network.ip_addrs"]
ip_addrs6 = _BUILTINS["network.ip_addrs6"]
get_fqhostname = socket.getfqdn


def _version(address: object) -> int | None:
    try:
        return ipaddress.ip_address(str(address)).version
    except ValueError:
        return None


def is_ip(ip_addr: object) -> bool:
    return _version(ip_addr) is not None


def is_ipv4(ip_addr: object) -> bool:
    return _version(ip_addr) == 4


def is_ipv6(ip_addr: object) -> bool:
    return _version(ip_addr) == 6


def in_subnet(cidr: str, addr: str | list[str] | None = None) -> bool:
    """Whether any of the addresses, or else of this host's, is in the network."""
    addresses = [addr] if isinstance(addr, str) else addr or ip_addrs() + ip_addrs6()
    try:
        return any(ipaddress.ip_address(it) in ipaddress.ip_network(cidr) for it in addresses)
    except ValueError:
        return False
