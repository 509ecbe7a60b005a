"""Getting the models ready: `recognizer.models`."""

from facesim.packs.catalog import ModelFile, Pack
from facesim.recognition.context import Engine


class Models:
    """Models load by themselves on first use. These calls are for a program that wants to load them earlier."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self.folder = engine, engine.models.folder

    @property
    def pack(self) -> Pack:
        """The description of the pack in use, with its files and its licence."""
        return self._engine.pack(refresh=True)

    def lacking(self) -> list[ModelFile]:
        """The pack's files that are missing or damaged."""
        return [file for file in self.pack.files if not self.folder.is_intact(file)]

    def load(self) -> None:
        self._engine.models.pipeline(self.pack)

    def load_liveness(self) -> None:
        self._engine.models.liveness()

    @property
    def dimension(self) -> int:
        return self._engine.pipeline().dimension

    @property
    def fingerprint(self) -> str:
        """A text that is the same for two recognizers only if they give the very same vectors."""
        return self._engine.pipeline().fingerprint
