"""One browser's batch: its files and its choices. Widgets only show these, so nothing is lost with one."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

from facesim.batch.folders import FolderJob, about_a_guess, likely_job, pairs_by_subfolder
from facesim.batch.journal import JournalInMemory
from facesim.batch.pairs import pairs_in_table
from facesim.batch.scoring import Dismissal, Scored, find_duplicates, score_pairs
from facesim.batch.summary import Summary
from facesim.gallery.mark import Mark
from facesim.tables.locating import UploadedPhotos, check_first_paths
from facesim.tables.reading import Sheets, Table, parse_table, sheets_in
from facesim.ui import backend, uploads
from facesim.ui.jobs import Progress
from facesim.ui.strictness import Draft

JOB = "batch"


@dataclass(frozen=True)
class TableFile:
    name: str
    content: bytes
    sheet: str = ""
    encoding: str = ""

    @cached_property
    def parsed(self) -> Table:
        return parse_table(self.content, self.name, self.sheet or None, self.encoding or None)

    @cached_property
    def sheets(self) -> Sheets | None:
        return sheets_in(self.content, self.name)


@dataclass(frozen=True, eq=False)
class Namesake:
    """An uploaded photo that has the name of earlier, different ones."""

    path: str
    content: bytes
    earlier: list[str]


@dataclass(frozen=True, eq=False)
class Run:
    result: Scored
    summary: Summary
    photos: UploadedPhotos
    source: str
    crops: dict[int, bytes | str] = field(default_factory=dict)
    """The faces that the page has shown of repeated people, by their place in the result's inputs."""


@dataclass
class BatchState:
    """The inputs and the choices of one browser's batch."""

    table: TableFile | None = None
    photos: dict[str, bytes] = field(default_factory=dict)
    namesakes: tuple[Namesake, ...] = ()
    """The uploads that wait for the user to say whether they replace a photo."""
    skipped: str = ""
    """A message that says which files of a folder were skipped."""
    columns: dict[str, str] = field(default_factory=dict)
    """The headings that the user chose. It is empty for as long as the recognised ones are right."""
    group_by: str | None = None
    checks_liveness: bool = True
    """Whether the selfies are checked for liveness, in a table of selfies and documents."""
    job: FolderJob | None = None
    """What to do without a table, if the user has chosen."""
    edition: int = 0
    """A counter of changes to the fields above, which tells whether a run is still up to date."""
    own_marks: dict[str, Mark] = field(default_factory=dict)
    """The marks that were made in this browser, by their photos' hashes. Only these can be amended here."""
    dismissals: frozenset[Dismissal] = frozenset()
    draft: Draft = field(default_factory=Draft)
    faces_in_report: bool = True
    reviewer: str = ""
    positions: dict[str, int] = field(default_factory=dict)
    """The reviewer's position in each list of pairs, by the list's name."""
    is_an_example: bool = False
    """An example stores nothing, so its pairs cannot be marked."""
    _journals: dict[str, JournalInMemory] = field(default_factory=dict)

    def change(self, **fields: object) -> None:
        """Set input fields, which makes any earlier run out of date."""
        # A single update keeps the threads of the browser's other tabs from seeing half of the change.
        vars(self).update(fields, edition=self.edition + 1, positions={})

    def use_table(self, table: TableFile | None) -> None:
        self.change(table=table, columns={}, group_by=None)

    def add_photos(self, files: list[tuple[str, bytes]], skipped: str) -> None:
        """Add the photos, but hold back those that may be meant to replace one."""
        UploadedPhotos.of(files)  # Refuses two different photos of one name.
        uploaded = UploadedPhotos(self.photos)
        photos = dict(self.photos)
        namesakes = {namesake.path: namesake for namesake in self.namesakes}
        for path, content in files:
            namesakes.pop(path, None)
            if earlier := uploaded.namesakes_of(path, content):
                namesakes[path] = Namesake(path, content, earlier)
            else:
                photos[path] = content
        self._use_photos(photos, namesakes=tuple(namesakes.values()), skipped=skipped)

    def settle(self, namesakes: list[Namesake], photos: dict[str, bytes]) -> None:
        """Stop holding back the `namesakes`, and store the `photos` that the user chose to keep of them."""
        settled = set(namesakes)
        waiting = tuple(namesake for namesake in self.namesakes if namesake not in settled)
        self._use_photos(self.photos | photos, namesakes=waiting)

    def _use_photos(self, photos: dict[str, bytes], **fields: object) -> None:
        # A photo that was replaced must not keep its embedding.
        replaced = {path for path, content in self.photos.items() if photos[path] != content}
        journals = {models: journal.without(replaced) for models, journal in self._journals.items()}
        self.change(photos=photos, _journals=journals, **fields)

    def remove_photos(self) -> None:
        # The journals go too: other photos may come under the same names, and must not get the old embeddings.
        self.change(photos={}, namesakes=(), skipped="", job=None, dismissals=frozenset(), _journals={})

    def reviewed(self, result: Scored) -> Scored:
        """Return the result with the latest marks and dismissals."""
        return result.with_marks(backend.gallery().marks()).with_dismissals(self.dismissals)

    @property
    def folder_job(self) -> FolderJob:
        return self.job or likely_job([uploads.path_in_folder(path) for path in self.photos])

    def work(self) -> Callable[[Progress], Run]:
        """Return a function that runs the batch in another thread, on the inputs as they are now."""
        recognizer = backend.recognizer()
        rule = self.draft.rule
        table = self.table
        photos = UploadedPhotos(self.photos)
        paths = sorted(self.photos)
        columns = dict(self.columns)
        group_by = self.group_by
        job = self.folder_job
        paths_in_folder = [uploads.path_in_folder(path) for path in paths]
        checks_liveness = self.checks_liveness
        notes = []
        is_a_guess = not (table or self.job) and any("/" in path for path in paths_in_folder)
        if is_a_guess:
            notes.append(f"{about_a_guess(job)} That is a guess. You can change it above, under the table upload.")
        fingerprint = recognizer.models.pipeline().fingerprint
        journal = self._journals.setdefault(fingerprint, JournalInMemory())

        def score(progress: Progress) -> Scored:
            if table:
                pairs = replace(pairs_in_table(table.parsed, columns, group_by), checks_liveness=checks_liveness)
            elif job == "repeats":
                return find_duplicates(recognizer, paths, photos, progress, journal, rule)
            else:
                pairs = pairs_by_subfolder(list(zip(paths_in_folder, paths, strict=True)))
            check_first_paths(pairs.paths, photos)
            return score_pairs(recognizer, pairs, photos, progress, journal, rule)

        def run(progress: Progress) -> Run:
            result = score(progress).noting(*notes)
            return Run(result, Summary.of(result), photos, table.name if table else "A folder")

        return run
