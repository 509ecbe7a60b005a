"""The one check that every photo passes, and the one path by which it is stored, whoever brings it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePath

import numpy as np

from facesim.arrays import Floats
from facesim.errors import FacesimError, ForbiddenError, WrongEmbedderError, WrongPersonError
from facesim.gallery.enrollees import Enrollee, GalleryEntry, entry_of
from facesim.gallery.people import withdrawal_of
from facesim.gallery.sample import Sample
from facesim.gallery.store import Store
from facesim.images.photos import encode
from facesim.matching.belonging import Belonging, belonging
from facesim.matching.comparisons import COHORT_SIZE, Cohort
from facesim.matching.decision import match
from facesim.matching.thresholds import Rule
from facesim.matching.vectors import highest, template_of
from facesim.packs.catalog import Pack
from facesim.person import Person, has_expired, storable
from facesim.recognition.comparing import Comparison
from facesim.recognition.context import Context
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
    is_surplus: bool = False
    """Whether it is left out only because other photos were chosen."""
    owners: list["Owner"] = field(default_factory=list)

    @property
    def is_new(self) -> bool:
        return self.refusal is None and not (self.is_held or self.is_surplus)


@dataclass(frozen=True)
class Owner:
    """Somebody whose face a new photo shows."""

    id: int | None
    description: str


Review = Callable[[GalleryEntry, list[Verdict]], bool]
"""A last look at the verdicts, which it may change. It says whether anything is to be saved."""


class Enroller:
    """Serves one run of enrollments. As a `preview`, it judges the same and stores nothing."""

    def __init__(self, context: Context, store: Store, *, force: bool, preview: bool) -> None:
        self._context, self._store, self._force, self._preview = context, store, force, preview
        self._unstored: list[Owner] = []
        """The newcomers of a preview, whom a search does not find."""
        self._templates: Floats = np.empty((0, 0), np.float32)

    def enroll(
        self, enrollee: Enrollee, portraits: Sequence[Portrait], review: Review
    ) -> tuple[Person | None, Person | None, list[Verdict]]:
        """Judge and store one person's photos. Returns the person before and after, and a verdict on each photo."""
        pack = self._context.models.last_pack
        # Searching and encoding take time, so they are done before other writers have to wait.
        owners = self._owners(pack, portraits) if portraits else []
        faces = [] if self._preview else list(map(sample_of, portraits))
        with entry_of(self._store, enrollee, to_save=not self._preview) as entry:
            verdicts, person = self._verdicts(pack, entry, portraits, owners), entry.person
            is_to_be_saved = review(entry, verdicts)
            new = [row for row, verdict in enumerate(verdicts) if verdict.is_new]
            if is_to_be_saved and not self._preview:
                is_forced = any(verdicts[row].is_forced for row in new)
                person = entry.save(pack, [faces[row] for row in new], is_forced=is_forced)
        if self._preview and new and person is None:
            self._note_unstored(enrollee.name, [portraits[row] for row in new])
        return entry.person, person, verdicts

    def _owners(self, pack: Pack, portraits: Sequence[Portrait]) -> list[list[Owner]]:
        """Whom each face is already enrolled as."""
        if any(portrait.embedder != pack.embedder_id for portrait in portraits):
            raise WrongEmbedderError(f"This face was not embedded by {pack.name}, the gallery's pack. Take it again.")
        found = self._store.search(pack, [portrait.vector for portrait in portraits], _OWNERS_NAMED)
        policy, others, owners = self._context.policy(pack, found.settings, Rule()), self._unstored, []
        for portrait, current, expired in zip(portraits, found.current, found.expired, strict=True):
            traits, own = portrait.traits(policy), []
            for rank, (person, *_) in enumerate(current.neighbours):
                if not Comparison.with_current(policy, traits, current, expired, rank).decide(policy).resembles:
                    break
                own.append(Owner(person.id, f"already belongs to {person.name}"))
            if (
                expired.neighbours
                and Comparison.with_expired(policy, traits, current, expired).decide(policy).resembles
            ):
                person = expired.neighbours[0].person
                own.append(Owner(person.id, f"already belongs to {person.name}, who has expired"))
            if others:
                scores = np.einsum("ij,j->i", self._templates[: len(others)], portrait.vector)
                best, cohort = int(scores.argmax()), Cohort.of(highest(scores, 1 + COHORT_SIZE)[None, 1:], len(others))
                cohort = replace(cohort, gallery_size=found.people + len(others))
                if match(policy, scores[best], traits, policy.traits_of_bare(self._templates[best]), cohort)[
                    0
                ].resembles:
                    own.append(others[best])
            owners.append(own)
        return owners

    def _note_unstored(self, name: str, portraits: Sequence[Portrait]) -> None:
        """A preview stores nobody, but the same face under a second name must show in it."""
        others = self._unstored
        if len(others) == len(self._templates):
            self._templates = np.resize(self._templates, (2 * len(others) + 1, len(portraits[0].vector)))
        self._templates[len(others)] = template_of(np.array([portrait.vector for portrait in portraits]))
        others.append(Owner(None, f"is also about to be enrolled as {name}"))

    def _verdicts(
        self, pack: Pack, entry: GalleryEntry, portraits: Sequence[Portrait], owners: list[list[Owner]]
    ) -> list[Verdict]:
        verdicts, firsts, person = [Verdict(owners=own) for own in owners], dict[str, int](), entry.person
        if person and person.refuses and not entry.enrollee.renews_consent_of(person):
            return [Verdict(withdrawal_of(person)) for _ in portraits]
        for row, (portrait, verdict) in enumerate(zip(portraits, verdicts, strict=True)):
            verdict.is_held = entry.holds(portrait.content_hash)
            verdict.refusal = None if self._force or verdict.is_held else portrait.refusal
            if verdict.is_new:
                firsts.setdefault(portrait.content_hash, row)
        fresh = np.array([portraits[row].vector for row in firsts.values()])
        judged = belonging(pack.policy(Rule(), entry.settings.calibration), entry.vectors(), fresh)
        fits = dict(zip(firsts, judged, strict=True))
        name, expiry = (person or entry.enrollee).name, entry.enrollee.expiry_of(person)
        for row, (portrait, verdict) in enumerate(zip(portraits, verdicts, strict=True)):
            if not verdict.is_new:
                continue
            fit = fits[portrait.content_hash]
            objection = _objection(fit, name, "the photos that are enrolled for" if person else "the other photos of")
            verdict.is_forced = fit.verdict in ("somebody_else", "no_majority")
            if verdict.is_forced and not self._context.caller.has("owner"):
                refusal = ForbiddenError if self._force else WrongPersonError
                verdict.refusal = refusal(f"{objection} Only an owner can force it.")
            elif verdict.is_forced and not self._force:
                verdict.refusal = WrongPersonError(f"{objection} Force it if it is right all the same.")
            elif firsts[portrait.content_hash] != row:
                verdict.is_held = True
            else:
                others = (one for one in verdict.owners if not (person and one.id == person.id))
                verdict.warnings += filter(None, [objection, *(f"This face {one.description}." for one in others)])
                if person and person.refuses and entry.enrollee.may_renew_consent:
                    verdict.warnings.append(
                        f"{name} withdrew their consent on {person.refuses}. This records that they agree again."
                    )
                elif person and _gives_access_unchecked(person) and entry.enrollee.is_known_by_name_alone:
                    verdict.warnings.append(_about_a_first_photo(person))
                if person and has_expired(expiry):
                    verdict.warnings.append(f"{name} expired on {expiry}, and is not matched until they are renewed.")
        return verdicts


def _gives_access_unchecked(person: Person) -> bool:
    """Whether a face would get their id or their groups, with no photo to compare it with."""
    return not person.photos and bool(person.external_id or person.groups)


def _about_a_first_photo(person: Person) -> str:
    groups = f", in {', '.join(person.groups)}" if person.groups else ""
    return (
        f"{person.label} is already a member{groups}, and has no photo to check this one against. This face gets "
        "their entry. If it is somebody else, enroll them as a namesake."
    )


def _objection(fit: Belonging, name: str, photos: str) -> str | None:
    return {
        "belongs": None,
        "doubtful": f"This face may not be the same person as {photos} {name}: it scores only {fit.score:.2f}.",
        "somebody_else": f"This face is not the same person as {photos} {name}: it scores {fit.score:.2f}.",
        "no_majority": f"The photos of {name} are not of the same person, and it is not clear which are theirs.",
    }[fit.verdict]


def sample_of(portrait: Portrait) -> Sample:
    source = portrait.path and storable(PurePath(portrait.path).name)
    return Sample(
        portrait.vector,
        portrait.norm,
        encode(portrait.crop, ".png"),
        portrait.quality,
        source,
        portrait.content_hash,
        recipe=portrait.recipe,
    )
