"""How the author of a change is shown to a reader. This module loads no database."""

from facesim import roles

_BUILT_IN = {
    roles.LOCAL.name: "command line or library",
    roles.WITHOUT_A_KEY.name: "owner, not signed in",
    roles.TOKEN.name: "owner, with FACESIM_TOKEN",
}


def author_of(key: str) -> str:
    """Return the name of a key, or a description of the caller if the change was made without a named key."""
    return _BUILT_IN.get(key, key)
