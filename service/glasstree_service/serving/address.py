"""Where the service listens."""

import ipaddress
import socket
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from glasstree_service.errors import Misconfigured


@dataclass(frozen=True, slots=True)
class Address:
    ip: ipaddress.IPv4Address | ipaddress.IPv6Address
    port: int

    @classmethod
    def free(cls, host: str, port: int) -> Self:
        """granian binds with SO_REUSEPORT, so it would silently share a port with another glasstree."""
        try:
            family, *_, place = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
            socket.create_server(place, family=family).close()
        except (OSError, UnicodeError) as error:
            why = getattr(error, "strerror", "That is no host's name").partition(" (while")[0]
            raise Misconfigured(
                f"Cannot listen on {host}, port {port}: {why}. Give another --port or --host."
            ) from None
        return cls(ipaddress.ip_address(place[0]), port)

    @property
    def url(self) -> str:
        host = f"[{self._reached_at}]" if self.ip.version == 6 else self._reached_at
        return f"http://{host}:{self.port}"

    def answers(self) -> bool:
        with suppress(OSError), socket.create_connection((self._reached_at, self.port), timeout=1):
            return True
        return False

    @property
    def _reached_at(self) -> str:
        return {4: "127.0.0.1", 6: "::1"}[self.ip.version] if self.ip.is_unspecified else str(self.ip)
