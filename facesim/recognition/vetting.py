"""The one check that every enrollment passes, whichever front end it comes from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date

import numpy as np

from facesim.arrays import Floats
from facesim.errors import FacesimError, ForbiddenError, WrongEmbedderError, WrongPersonError
from facesim.gallery import samples
from facesim.gallery.database.transaction import Transaction
from facesim.gallery.enrollees import Enrollee
from facesim.gallery.person import Person
from facesim.matching.belonging import Belonging, belonging
from facesim.matching.comparisons import COHORT_SIZE, Cohort, Comparisons, highest
from facesim.matching.decision import decide
from facesim.matching.thresholds import Rule
from facesim.matching.vectors import template_of
from facesim.recognition.context import Engine
from facesim.recognition.results import Portrait

_OWNERS_NAMED = 3


@dataclass
class Verdict:
    refusal: FacesimError | None = None
    is_held: bool = False
    """Whether the person has this very photo already."""
    warnings: list[str] = field(default_factory=list)
    is_forced: bool = False
    """Whether it is taken although it seems to be somebody else."""

    @property
    def is_new(self) -> bool:
        return self.refusal is None and not self.is_held


@dataclass(frozen=True)
class Owner:
    """Somebody whose face a new photo shows."""

    id: int | None
    description: str


class Vetting:
    """Serves one run of enrollments."""

    def __init__(self, engine: Engine, *, force: bool) -> None:
        self._engine, self._force = engine, force
        self._unstored: list[Owner] = []
        """The newcomers of a preview, whom a search does not find."""
        self._templates: Floats = np.empty((0, 0), np.float32)

    def owners(self, portraits: Sequence[Portrait]) -> list[list[Owner]]:
        """Whom each face is already enrolled as. This searches, so it is called outside any transaction."""
        pack = self._engine.pack()
        if any(portrait.embedder != pack.embedder_id for portrait in portraits):
            raise WrongEmbedderError(f"This face was not embedded by {pack.name}, the gallery's pack. Take it again.")
        found = self._engine.store.search(pack, [portrait.vector for portrait in portraits], _OWNERS_NAMED)
        policy, others = self._engine.policy(pack, found.settings, Rule()), self._unstored
        owners = []
        for row, (portrait, ranking) in enumerate(zip(portraits, found.rankings, strict=True)):
            traits, own = portrait.traits(policy), []
            for rank, candidate in enumerate(ranking):
                if not decide(policy, found.comparison(policy, row, traits, rank))[0].resembles:
                    break
                own.append(Owner(candidate.id, f"already belongs to {candidate.name}"))
            with_expired = found.among_the_expired(policy, row, traits)
            if found.expired and with_expired and decide(policy, with_expired)[0].resembles:
                closest = found.expired.rankings[row][0]
                own.append(Owner(closest.id, f"already belongs to {closest.name}, who has expired"))
            if others:
                templates = self._templates[: len(others)]
                scores = np.einsum("ij,j->i", templates, portrait.vector)
                best, cohort = int(scores.argmax()), Cohort(highest(scores, 1 + COHORT_SIZE)[None, 1:], len(others))
                comparison = Comparisons(
                    scores[best], found.people + len(others), traits, policy.traits(templates[best]), cohort
                )
                if decide(policy, comparison)[0].resembles:
                    own.append(others[best])
            owners.append(own)
        return owners

    def note_unstored(self, name: str, portraits: Sequence[Portrait]) -> None:
        """A preview stores nobody, but the same face under a second name must show in it."""
        others = self._unstored
        if len(others) == len(self._templates):
            self._templates = np.resize(self._templates, (2 * len(others) + 1, len(portraits[0].vector)))
        self._templates[len(others)] = template_of(np.array([portrait.vector for portrait in portraits]))
        others.append(Owner(None, f"is also about to be enrolled as {name}"))

    def verdicts(
        self,
        transaction: Transaction,
        enrollee: Enrollee,
        person: Person | None,
        portraits: Sequence[Portrait],
        owners: Iterable[list[Owner]],
    ) -> list[Verdict]:
        """Judge one person's photos, in the transaction that will store them."""
        verdicts = [Verdict(None if self._force else portrait.refusal) for portrait in portraits]
        firsts: dict[str, int] = {}
        for row, (portrait, verdict) in enumerate(zip(portraits, verdicts, strict=True)):
            if person and samples.holds(transaction, person.id, portrait.content_hash):
                verdict.refusal, verdict.is_held = None, True
            elif verdict.refusal is None:
                firsts.setdefault(portrait.content_hash, row)
        policy = self._engine.pack().policy(Rule(), transaction.settings.calibration)
        stored = samples.vectors_of(transaction, person.id) if person else np.empty(0, np.float32)
        judged = belonging(policy, stored, np.array([portraits[row].vector for row in firsts.values()]))
        by_hash = dict(zip(firsts, judged, strict=True))
        name, expiry = (
            person.name if person else enrollee.name,
            enrollee.details.get("expiry", person and person.expiry),
        )
        for row, (portrait, verdict, own) in enumerate(zip(portraits, verdicts, owners, strict=True)):
            if not verdict.is_new:
                continue
            fit = by_hash[portrait.content_hash]
            objection = _objection(fit, name, "the photos that are enrolled for" if person else "the other photos of")
            verdict.is_forced = fit.verdict in ("somebody_else", "no_majority")
            if verdict.is_forced and not transaction.caller.has("owner"):
                refusal = ForbiddenError if self._force else WrongPersonError
                verdict.refusal = refusal(f"{objection} Only an owner can force it.")
            elif verdict.is_forced and not self._force:
                verdict.refusal = WrongPersonError(f"{objection} Force it if it is right all the same.")
            elif firsts[portrait.content_hash] != row:
                verdict.is_held = True
            else:
                verdict.warnings += filter(None, [objection])
                verdict.warnings += [
                    f"This face {one.description}." for one in own if not (person and one.id == person.id)
                ]
                if person and expiry and expiry < date.today():
                    verdict.warnings.append(f"{name} expired on {expiry}, and is not matched until they are renewed.")
        return verdicts


def _objection(fit: Belonging, name: str, photos: str) -> str | None:
    return {
        "belongs": None,
        "doubtful": f"This face may not be the same person as {photos} {name}: it scores only {fit.score:.2f}.",
        "somebody_else": f"This face is not the same person as {photos} {name}: it scores {fit.score:.2f}.",
        "no_majority": f"The photos of {name} are not of the same person, and it is not clear which are theirs.",
    }[fit.verdict]
