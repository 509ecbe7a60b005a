"""The server's access settings from the environment: the two tokens, and the accepted host names."""

from dataclasses import dataclass, field
from ipaddress import ip_address
from urllib.parse import urlsplit

from facesim.config import Config
from facesim.errors import InvalidInputError
from facesim.roles import Role


def is_loopback(name: str) -> bool:
    try:
        return name == "localhost" or ip_address(name).is_loopback
    except ValueError:
        return False


def is_an_ip_address(host: str) -> bool:
    """Return whether a Host header holds an address and not a name."""
    try:
        ip_address(_host_name(host))
    except ValueError:
        return False
    return True


def _host_name(host: str) -> str:
    """Return the name in a Host header without its port, or "" if the header is malformed."""
    try:
        address = urlsplit(f"//{host}")
    except ValueError:
        return ""
    if address.netloc != host or "@" in host:
        return ""
    return address.hostname or ""


@dataclass(frozen=True)
class Access:
    tokens: dict[Role, str] = field(repr=False)
    hosts: frozenset[str]
    """The host names that are accepted in addition to loopback."""
    hosts_with_ports: frozenset[str] = frozenset()
    """Those that were listed with a port, as `name:port`."""

    @classmethod
    def for_address(cls, address: str, config: Config) -> "Access":
        given: dict[Role, str] = {"owner": config.token, "kiosk": config.kiosk_token}
        tokens = {role: token for role, token in given.items() if token}
        if "owner" not in tokens and not is_loopback(address):
            raise InvalidInputError(
                f"Serving on {address} would open the gallery to the network. Set FACESIM_TOKEN first."
            )
        if len(set(tokens.values())) < len(tokens):
            raise InvalidInputError("FACESIM_KIOSK_TOKEN must differ from FACESIM_TOKEN.")
        names = frozenset(_host_name(host) or host for host in config.hosts)
        return cls(tokens, names, frozenset(host.lower() for host in config.hosts) - names)

    @property
    def is_open(self) -> bool:
        """Whether a request without a key is treated as the owner's."""
        return "owner" not in self.tokens

    def accepts_host(self, host: str) -> bool:
        name = _host_name(host)
        return is_loopback(name) or name in self.hosts

    def host_with_its_port(self, host: str, origin: str) -> str:
        """Return the Host header with the port that a proxy has dropped from it, as nginx usually does.

        The port is taken from the Origin header, but only if it was listed. A page on another port is another site.
        """
        _, _, origin_host = origin.partition("://")
        is_listed = origin_host in self.hosts_with_ports
        return origin_host if is_listed and origin_host.rpartition(":")[0] == host else host

    def cautions(self, address: str) -> list[str]:
        """Return the warnings to print when the app starts on this address."""
        cautions = []
        if not is_loopback(address) and not self.hosts:
            cautions.append("Only localhost is accepted as this machine's name. List its other names in FACESIM_HOSTS.")
        if self.is_open and self.hosts:
            cautions.append(
                "FACESIM_HOSTS is set and FACESIM_TOKEN is not: whoever reaches those names can use the gallery."
            )
        if self.is_open and "kiosk" in self.tokens:
            cautions.append(
                "Warning: FACESIM_KIOSK_TOKEN is set and FACESIM_TOKEN is not. A signed-in kiosk is kept to its view, "
                "but a browser that does not sign in can do everything. Set FACESIM_TOKEN too."
            )
        return cautions
