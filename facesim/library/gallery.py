"""`recognizer.gallery`: the gallery's own calls, and those that also need the models."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import fields, replace
from datetime import tzinfo
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, Unpack, cast

import numpy as np

from facesim.arrays import Floats
from facesim.errors import GalleryError, InvalidInputError, ModelError, NotFoundError
from facesim.frontdesk import checkins, kiosk
from facesim.frontdesk.advice import advice_for
from facesim.gallery.directory import Directory
from facesim.gallery.log import Log
from facesim.gallery.maintenance import Upkeep, audit, checking, improving, screening, switching
from facesim.gallery.marks import Marks
from facesim.gallery.merging import Merge
from facesim.gallery.records import (
    AccessPolicy,
    Binding,
    Finding,
    Imported,
    OnConflict,
    SettingChanges,
    Settings,
    Visit,
)
from facesim.matching.belonging import belonging
from facesim.matching.thresholds import Rule
from facesim.packs.catalog import DIMENSIONS, Pack
from facesim.person import ExternalId, Person, Who
from facesim.recognition.admission import access_policy_of, require_admission
from facesim.recognition.context import Context
from facesim.spans import Moment, zone_of

if TYPE_CHECKING:
    from facesim.evaluation.calibration import Calibration
    from facesim.vision.pipeline import Pipeline


class Gallery(Directory, Log, Marks, Upkeep):
    def __init__(self, context: Context) -> None:
        self._context, self._models, self._store = context, context.models, context.store
        self.place = self._store.database.place
        """The folder, or the database's address without its password."""

    def advice(self, who: Who) -> list[str]:
        """Why this person may often be missed, and which photos would help."""
        return advice_for(self._context, self.person(who), self.photos(who), self.track_record(who))

    def check_in(
        self,
        who: Who,
        *,
        at: Moment | None = None,
        until: Moment | None = None,
        excused: bool = False,
        reason: str | None = None,
        zone: str | tzinfo | None = None,
    ) -> Visit:
        """Log a visit by hand, by default now, or excuse an absence of whole days. No event is sent."""
        period, door = (
            checkins.Period.of(at, until, zone_of(zone), excused=excused),
            access_policy_of(self._context, None),
        )
        return checkins.check_in(self._store, who, period, partial(require_admission, door), door.name, reason, None)

    def correct_visit(
        self,
        visit_id: int,
        *,
        who: Who | None = None,
        at: Moment | None = None,
        until: Moment | None = None,
        reason: str | None = None,
        zone: str | tzinfo | None = None,
    ) -> Visit:
        """Change what is given. If the visit goes to somebody else, any photo that was kept from it is erased."""
        door = AccessPolicy()
        # A camera that has been removed has no rules.
        with suppress(NotFoundError):
            door = access_policy_of(self._context, self.visit(visit_id).camera)
        admit = partial(require_admission, door)
        return checkins.correct(self._store, visit_id, who, (at, until), reason, zone_of(zone), admit)

    def remove(self, *who: Who) -> list[Person]:
        removed = super().remove(*who)
        self.blank_bystanders()
        self._context.lobby.forget({person.id for person in removed})
        return removed

    def withdraw(self, who: Who) -> Person:
        person = super().withdraw(who)
        self.blank_bystanders()
        self._context.lobby.forget({person.id})
        return person

    def export_file(
        self,
        target: str | os.PathLike[str] | BinaryIO,
        who: Who | list[Who] | None = None,
        *,
        passphrase: str | None = None,
    ) -> int:
        """Write an archive of everybody, of one person or of a list. Returns how many people it holds.

        With a `passphrase` it is encrypted, and only then holds the cameras' passwords and the keys.
        """
        if who is not None:
            self.blank_bystanders()
        return super().export_file(target, who, passphrase=passphrase)

    def blank_bystanders(self) -> None:
        """Blank other people's faces in the wider pictures that an earlier facesim stored.

        Without the models, or while the gallery cannot be written, it is left for the next time.
        """
        with suppress(ModelError, GalleryError):
            if screening.is_due(self._store) and not self._models.lacking():
                from facesim.recognition.bystanders import without_bystanders

                blank = partial(without_bystanders, self._models.pipeline())
                screening.screen(self._store, partial(self._context.on_every_core, blank))

    def preview_merge(self, source: Who, target: Who) -> Merge:
        """What `merge` would keep and lose. Nothing is changed."""
        going, staying = self.person(source), self.person(target)
        stored = np.array([photo.vector for photo in self.photos(staying.id)])
        theirs = self.template(going.id)[None] if going.is_matchable else np.empty(0, np.float32)
        fits = belonging(self._models.pack.policy(Rule(), self.settings.calibration), stored, theirs)
        faces_differ = any(one.verdict != "belongs" for one in fits)
        return replace(Merge.within_a_gallery(going, staying), faces_differ=faces_differ)

    def configure(self, **changes: Unpack[SettingChanges]) -> Settings:
        """A rate takes the place of a fixed threshold, and the other way round.

        `liveness` sets `liveness_everywhere` too, unless that is given.
        """
        if unknown := sorted(set(changes) - {field.name for field in fields(Settings)}):
            raise InvalidInputError(f"A gallery has no setting {unknown[0]!r}.")
        for name in ("log_days", "history_days", "fmr", "threshold"):
            if isinstance(value := changes.get(name), bool):
                raise InvalidInputError(f"The setting {name} is a number, not {value}.")
        if "kiosk_messages" in changes:
            changes["kiosk_messages"] = kiosk.checked(changes["kiosk_messages"])
        if isinstance(hours := changes.get("open"), str):
            changes["open"] = " ".join(hours.split()) or None
        if "liveness" in changes:
            changes.setdefault("liveness_everywhere", changes["liveness"])
        if rule := Rule(changes.get("fmr"), changes.get("threshold")):
            changes |= cast(SettingChanges, vars(rule))
            # This refuses an error rate for a pack without a curve.
            self._context.policy(self._models.pack, replace(self.settings, **changes), rule)
        return self._change_settings(changes)

    def apply(self, result: "Calibration", *, fmr: float | None = None, threshold: float | None = None) -> Settings:
        """Decide by this calibration from now on, in every front end."""
        from facesim.evaluation.calibration import ENOUGH_PEOPLE

        rule, pack = Rule(fmr, threshold), self._models.pack
        if result.curve is None:
            raise InvalidInputError(f"There is nothing to apply: it takes {ENOUGH_PEOPLE} people to make a curve.")
        if pack.embedder_id != result.embedder:
            raise InvalidInputError("This calibration was made with another embedder than the gallery's. Run it again.")
        changes = vars(rule) if rule else {"threshold": None} if result.people >= ENOUGH_PEOPLE else {}
        # A curve belongs to one embedder, so it binds a gallery that has no face yet.
        dimension = (self._store.binding() or self._models.pipeline_of(pack)).dimension
        binding = Binding(pack.name, pack.embedder_id, dimension)
        return self._change_settings(changes | {"calibration": result.curve}, binding)

    def audit(self, *, with_dismissed: bool = False) -> list[Finding]:
        """Look for wrong photos, and for one person under two names. The worst finding comes first."""
        from facesim.recognition.calibration import audit_thresholds

        pack = self._models.pack
        findings = audit.audit(self._store, pack, partial(audit_thresholds, pack, self.settings))
        return [finding for finding in findings if with_dismissed or not finding.dismissed]

    def check(self, *, repair: bool = False) -> list[str]:
        """List the gallery's faults. With `repair`, mend what can be mended, and list what remains."""
        if repair:
            pack = self._models.pack
            self._store.settings(pack)  # Refuses another embedder than the gallery's.
            checking.repair(self._store, partial(self._embed, pack))
        problems = checking.problems(self._store, lambda: self._models.pack.threshold)
        if repair and not problems:
            self.prepare_search()
        return problems

    def import_file(
        self,
        source: str | os.PathLike[str] | BinaryIO,
        *,
        on_conflict: OnConflict = "stop",
        passphrase: str | None = None,
        people: Sequence[str | ExternalId] | str | ExternalId = (),
        dry_run: bool = False,
    ) -> Imported:
        """Import an archive or, if the recognizer was given its `pack`, an .npz of `names` and `vectors`.

        Whoever was erased from this gallery is left out, unless they are among `people`. With `people`, nobody else is
        imported. A `dry_run` gives the same result and changes nothing.
        """
        from facesim.backup.importer import ImportOptions
        from facesim.backup.importing import import_file

        only = [people] if isinstance(people, str | ExternalId) else list(people)
        options = ImportOptions(on_conflict, only, dry_run)
        label = os.fspath(source) if isinstance(source, str | os.PathLike) else "the file"
        try:
            with ExitStack() as stack:
                file = stack.enter_context(Path(source).open("rb")) if isinstance(source, str | os.PathLike) else source
                imported = import_file(file, label, self._store, self._chosen_embedder, options, DIMENSIONS, passphrase)
        except OSError as error:
            raise InvalidInputError(f"Cannot import {label}: {error.strerror or 'it is damaged'}.") from error
        if not dry_run:
            self.prepare_search()
            self.blank_bystanders()
        return imported

    def use_pack(self, name: str, progress: Callable[[int, int], None] = lambda done, total: None) -> None:
        """Embed every stored crop again with another pack. Until that ends, the gallery works as it was."""
        pipeline = self._models.pipeline_of(self._models.folder.pack(name))
        if self._store.binding() != _binding_of(pipeline) or not self._models.reproduces_stored_vectors(pipeline):
            switching.switch(self._store, _binding_of(pipeline), partial(self._embed, pipeline.pack), progress)
            self._models.follow_the_gallery()
            self.prepare_search()

    def improvable(self) -> int:
        """How many photos an earlier facesim aligned less well than `improve` would."""
        return improving.count(self._store) if self._models.pack.mesh else 0

    def improve(self, progress: Callable[[int, int], None] = lambda done, total: None) -> int:
        """Align and embed those photos again, while the gallery is in use. Returns how many there were."""

        def work(pipeline: "Pipeline") -> int:
            from facesim.recognition.portraits import or_its_error, realigned

            remake = partial(self._context.on_every_core, partial(or_its_error, realigned, pipeline))
            return improving.improve(self._store, pipeline.pack, remake, progress) if pipeline.pack.mesh else 0

        self.blank_bystanders()
        return self._models.run(work) if self.improvable() else 0

    def _chosen_embedder(self) -> tuple[Binding, float]:
        if not self._context.config.pack:
            raise InvalidInputError("say with --pack which embedder made these vectors")
        pipeline = self._models.pipeline()
        return _binding_of(pipeline), pipeline.pack.threshold

    def _embed(self, pack: Pack, crops: Iterable[bytes]) -> Iterator[tuple[Floats, float]]:
        return self._context.on_every_core(lambda crop: self._models.pipeline_of(pack).embed_stored(crop), crops)


def _binding_of(pipeline: "Pipeline") -> Binding:
    return Binding(pipeline.pack.name, pipeline.pack.embedder_id, pipeline.dimension)
