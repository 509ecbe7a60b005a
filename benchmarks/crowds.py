"""Galleries larger than any face collection: LFW's people, and made-up ones who are spread like them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.faces import lfw
from facesim import Recognizer
from facesim.matching.vectors import normalise
from tests.support.inside import rankings


def best_match(recognizer: Recognizer, probe: np.ndarray) -> str:
    return rankings(recognizer, [probe], 3)[0][0].name


@dataclass(frozen=True)
class Crowd:
    names: list[str]
    vectors: np.ndarray
    probes: np.ndarray
    """Second photos of 1,000 of the real people."""

    @classmethod
    def of(cls, size: int) -> "Crowd":
        real = np.array([own[0].vector for own in lfw().values()])
        noise = np.random.default_rng(size).standard_normal((size - len(real), real.shape[1]), np.float32)
        made_up = noise @ np.linalg.cholesky(np.cov(real.T)).T.astype(np.float32) + real.mean(axis=0)
        names = [*lfw(), *(f"made up {number:07}" for number in range(len(made_up)))]
        probes = [own[1].vector for own in lfw().values() if len(own) > 1][:1000]
        return cls(names, normalise(np.concatenate([real, made_up])), np.array(probes))

    def save(self, path: Path) -> Path:
        np.savez(path, names=np.array(self.names), vectors=self.vectors)
        return path

    def closest(self, probe: np.ndarray) -> str:
        return self.names[(self.vectors @ probe).argmax()]
