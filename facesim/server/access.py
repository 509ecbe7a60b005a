"""What the environment says about who may come in: the two tokens, and the accepted host names."""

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


def _name_in(host: str) -> str:
    try:
        address = urlsplit(f"//{host}")
    except ValueError:
        return ""
    return (address.hostname or "") if address.netloc == host and "@" not in host else ""


@dataclass(frozen=True)
class Access:
    tokens: dict[Role, str] = field(repr=False)
    hosts: frozenset[str]
    """Accepted beside loopback."""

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
        return cls(tokens, frozenset(_name_in(host) or host for host in config.hosts))

    @property
    def is_open(self) -> bool:
        """Whether a request that brings no key is the owner's."""
        return "owner" not in self.tokens

    def accepts_host(self, host: str) -> bool:
        return is_loopback(_name_in(host)) or _name_in(host) in self.hosts

    def cautions(self, address: str) -> list[str]:
        """What whoever starts the app should know."""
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
