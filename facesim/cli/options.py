"""Single options that several commands take. Those that make up a `Config` are in `shared`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from facesim.person import ExternalId

Fmr = Annotated[
    float | None,
    Option("--fmr", metavar="RATE", help="How often a stranger's photo may be accepted.  [default: saved, or 0.001]"),
]
Threshold = Annotated[float | None, Option("--threshold", metavar="COSINE", help="A fixed cosine, in place of --fmr.")]
Json = Annotated[bool, Option("--json", help="Print JSON Lines.")]
Yes = Annotated[bool, Option("--yes", "-y", help="Answer yes to any question.")]
Liveness = Annotated[bool, Option("--liveness", help="Accept only a live face, not a print or a screen.")]
TrustCertificate = Annotated[
    bool, Option("--trust-certificate", help="Show the camera's own certificate, and from then on accept only that.")
]
Aspect = Annotated[
    str | None, Option(metavar="W:H", help="The true shape of a squeezed picture, such as 16:9.  [default: auto]")
]

Root = Annotated[Path | None, Option(metavar="DIR", help="What paths are relative to.  [default: the table's folder]")]
Sheet = Annotated[str | None, Option(metavar="NAME", help="The sheet of an .xlsx file.")]
Encoding = Annotated[str | None, Option(metavar="NAME", help="A CSV file's encoding, such as cp1251.")]
ActiveStatus = Annotated[list[str] | None, Option(metavar="TEXT", help="A status that lets people in. Repeat it.")]
LeftStatus = Annotated[list[str] | None, Option(metavar="TEXT", help="A status that does not. Repeat it.")]
DateOrder = Annotated[Literal["dmy", "mdy"] | None, Option(help="Whether 01/02/2027 has its day or its month first.")]

Since = Annotated[str | None, Option(metavar="DATE", help="Such as 2026-12-01, or 2026-12-01T08:30.")]
Until = Annotated[str | None, Option(metavar="DATE", help="A day is included whole.")]
Timezone = Annotated[str | None, Option(metavar="ZONE", help="Such as Europe/Paris.  [default: this machine's]")]
TableOut = Annotated[Path | None, Option("--out", metavar="FILE", help="Write a .csv or an .xlsx.")]

ByExternalId = Annotated[bool, Option("--by-external-id", help="Take each NAME for an external id.")]
Namesake = Annotated[bool, Option("--namesake", help="Let two people with different external ids share the name.")]


def who(name: str, by_external_id: bool) -> str | ExternalId:
    return ExternalId(name) if by_external_id else name
