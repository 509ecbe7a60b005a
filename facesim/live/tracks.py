"""When a face on live video gets a name, and how long it keeps it. Only ever decided on single frames."""

from dataclasses import dataclass

from facesim.arrays import Floats
from facesim.matching.candidates import Candidate
from facesim.recognizer.recognition import passing
from facesim.vision.detectors import Detection

FRAMES_TO_ACQUIRE = 3
_FRAMES_TO_DOUBT = 3


@dataclass(frozen=True)
class Bars:
    """The cosines that one frame is held against."""

    threshold: float
    steady: float
    """To the frame before, for it to count as the same face."""
    floor: float
    """To the held person: below it a slow drift has ended at somebody else."""

    @classmethod
    def around(cls, threshold: float, one_to_one: float) -> "Bars":
        """`one_to_one` is the pack's usual threshold, so that a loose slider cannot make strangers look steady."""
        return cls(threshold, one_to_one + (1 - one_to_one) / 3, min(one_to_one / 2, threshold))


@dataclass
class Track:
    number: int
    detection: Detection
    vector: Floats
    seen_at: float
    held: int | None = None
    """The id of the person whose name it carries."""
    _last_pass: float = -1.0
    _contender: int | None = None
    _passes: int = 0
    _spoofed: int = 0

    @property
    def is_acquiring(self) -> bool:
        return self._contender not in (None, self.held)

    def continues_with(self, vector: Floats, ranking: list[Candidate], bars: Bars) -> bool:
        """After a jump the face is a new one, unless it passes by itself as the person who was being followed."""
        best = passing(ranking, bars.threshold)
        return float(self.vector @ vector) >= bars.steady or (
            best is not None and best.id in (self.held, self._contender)
        )

    def advance(self, ranking: list[Candidate], bars: Bars, *, trusted: bool) -> Candidate | None:
        """Take one more frame of the same face. `trusted` is False if it failed the liveness check."""
        best = passing(ranking, bars.threshold) if trusted else None
        self._passes = self._passes + 1 if best and best.id == self._contender else int(best is not None)
        self._contender = best.id if best else None
        self._spoofed = 0 if trusted else self._spoofed + 1
        if best and (best.id == self.held or self._passes >= FRAMES_TO_ACQUIRE):
            self.held, self._last_pass = best.id, best.score
            return best
        held = next((candidate for candidate in ranking if candidate.id == self.held), None)
        # A threshold that is raised past the last passing score takes the name away at once.
        if not held or held.score < bars.floor or self._last_pass < bars.threshold or self._spoofed >= _FRAMES_TO_DOUBT:
            self.held = None
        return held if self.held else None
