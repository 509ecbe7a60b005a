"""Single options that several commands take. Those that make up a `Config` are in `shared`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from facesim.person import ExternalId

Fmr = Annotated[
    float | None,
    Option(
        "--fmr",
        metavar="RATE",
        help="The false match rate: how often a stranger may be accepted.  [default: the gallery's, or 0.001]",
    ),
]
Threshold = Annotated[
    float | None, Option("--threshold", metavar="COSINE", help="A fixed cosine threshold, to use instead of --fmr.")
]
Json = Annotated[bool, Option("--json", help="Print JSON Lines instead of text.")]
Yes = Annotated[bool, Option("--yes", "-y", help="Do not ask for confirmation.")]
Liveness = Annotated[bool, Option("--liveness", help="Accept only a live face, not a printed photo or a screen.")]
TrustCertificate = Annotated[
    bool, Option("--trust-certificate", help="Show the camera's TLS certificate, and then accept only that one.")
]
Aspect = Annotated[
    str | None,
    Option(metavar="W:H", help="The true aspect ratio of a squeezed picture, such as 16:9.  [default: auto]"),
]

Root = Annotated[
    Path | None,
    Option(metavar="DIR", help="The folder that the table's paths are relative to.  [default: the table's folder]"),
]
Sheet = Annotated[str | None, Option(metavar="NAME", help="The sheet of an .xlsx file.")]
Encoding = Annotated[str | None, Option(metavar="NAME", help="A CSV file's encoding, such as cp1251.")]
ActiveStatus = Annotated[
    list[str] | None, Option(metavar="TEXT", help="A status that means an active member. Repeat it for several.")
]
LeftStatus = Annotated[
    list[str] | None, Option(metavar="TEXT", help="A status that means a member has left. Repeat it for several.")
]
DateOrder = Annotated[Literal["dmy", "mdy"] | None, Option(help="Whether 01/02/2027 has its day or its month first.")]

Since = Annotated[
    str | None, Option(metavar="DATE", help="The start of the period, such as 2026-12-01 or 2026-12-01T08:30.")
]
Until = Annotated[str | None, Option(metavar="DATE", help="The end of the period. A date includes that whole day.")]
Timezone = Annotated[
    str | None, Option(metavar="ZONE", help="The time zone, such as Europe/Paris.  [default: this machine's]")
]
TableOut = Annotated[Path | None, Option("--out", metavar="FILE", help="Write the table to a .csv or .xlsx file.")]

ByExternalId = Annotated[
    bool, Option("--by-external-id", help="Treat each NAME as an external id, such as a badge number.")
]
Namesake = Annotated[bool, Option("--namesake", help="Let two people with different external ids share the name.")]


def who(name: str, by_external_id: bool) -> str | ExternalId:
    return ExternalId(name) if by_external_id else name
