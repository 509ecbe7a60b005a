"""Verification at its edges: held cards, bystanders, dark photos, photocopies, a fisheye lens, and `score_fmr`."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks.faces import lfw, lfw_held_out
from benchmarks.groups import AGES, fairface_groups, singles_without_repeats
from benchmarks.measuring import table
from benchmarks.populations import asking, pairs_matched, traits_of, vectors_of
from benchmarks.publishing import publish
from facesim import NoFaceError, Portrait, Reason, Recognizer, Verification
from facesim.evaluation.rates import percent
from facesim.matching.decision import match
from tests.support import assets, documents, webcams
from tests.support.lenses import through_a_fisheye

_PEOPLE = 200
_FISHEYE_PEOPLE = 700
_SAMPLED_PAIRS = 50_000


def _outcomes(title: str, verify: Callable[..., Verification], pairs: Iterable[tuple[object, object]]) -> list[str]:
    def outcome(pair: tuple[object, object]) -> str:
        try:
            result = verify(*pair)
        except NoFaceError:
            return "no face"
        return "match" if result else "uncertain" if result.uncertain else "no match"

    with ThreadPoolExecutor(2) as pool:
        counts = Counter(pool.map(outcome, pairs))
    return [title, *(percent(counts[kind] / counts.total()) for kind in ("match", "uncertain", "no match", "no face"))]


def _rows(recognizer: Recognizer) -> Iterator[list[str]]:
    alone = ([face for face in own if face.faces == 1] for own in lfw_held_out().values())
    people = [[cv2.imread(face.path) for face in own[:2]] for own in alone if len(own) > 1][:_PEOPLE]
    selfies = [first for first, _ in people]
    portraits = [second[20:240, 45:205] for _, second in people]
    cards = list(map(documents.plain_card, portraits))
    strangers = selfies[1:] + selfies[:1]
    against_a_document = partial(recognizer.verify_document, liveness=False)
    for title, scans in (
        ("A selfie and its card", cards),
        ("The card has a second, pale portrait", map(documents.card_with_a_ghost, portraits)),
        ("The card is a dithered scan", map(documents.dithered, cards)),
        ("The card is a halftone scan", map(documents.halftoned, cards)),
        ("The card is a scan without shades", map(documents.thresholded, cards)),
    ):
        yield _outcomes(title, against_a_document, zip(selfies, scans, strict=True))
    dark = (webcams.dim(0.15, selfie, None, np.random.default_rng(0)) for selfie in selfies)
    yield _outcomes("The selfie has 15 % of the light", against_a_document, zip(dark, cards, strict=True))
    for title, holders in (("The owner holds up the card", selfies), ("A stranger holds up the card", strangers)):
        yield _outcomes(title, recognizer.verify, zip(map(documents.holding, holders, cards), selfies, strict=True))


def _lost_to_bystanders(recognizer: Recognizer) -> float:
    """The share of LFW's standard same-person pairs."""
    rows = [line.split() for line in (assets.DATA / "lfw-pairs.txt").read_text().splitlines()]
    portraits = {Path(face.path).stem: face for own in lfw().values() for face in own}
    pairs = [[portraits[f"{row[0]}_{number.zfill(4)}"] for number in row[1:]] for row in rows if len(row) == 3]
    return float(np.mean([recognizer.verify(*pair).reason is Reason.SEVERAL_PEOPLE for pair in pairs]))


def _matched_through_a_fisheye(recognizer: Recognizer) -> float:
    """The share of strangers' pairs, at the worst of several places in the picture."""
    photos = [cv2.imread(own[0].path) for own in list(lfw_held_out().values())[:_FISHEYE_PEOPLE]]
    rates = []
    for place in ((95, 115), (-95, 115), (95, -115), (0, 150), (150, 0), (150, 150)):
        faces = recognizer.portrait_many(through_a_fisheye(photo, *place) for photo in photos)
        rates.append(pairs_matched(asking(0.001), [face for face in faces if isinstance(face, Portrait)]).value)
    return max(rates)


def _share_with_a_rate_under(rate: float, strangers: list[Portrait]) -> float:
    policy = asking(0.001)
    first, second = np.random.default_rng(0).integers(len(strangers), size=(2, _SAMPLED_PAIRS))
    first, second = first[first != second], second[first != second]
    vectors = vectors_of(strangers)
    traits = traits_of(policy, strangers)
    decisions = match(policy, (vectors[first] * vectors[second]).sum(axis=1), traits[first], traits[second], None)
    return float(np.mean([decisions[row].score_fmr < rate for row in range(len(first))]))


def run(scratch: Path) -> None:
    recognizer = Recognizer()
    table(["Pairs", "Match", "Uncertain", "No match", "No face"], _rows(recognizer), published_as="verification")
    in_lfw = _share_with_a_rate_under(0.01, [own[0] for own in lfw_held_out().values()])
    adults = (faces for name, faces in fairface_groups().items() if name not in AGES.values())
    by_group = [_share_with_a_rate_under(0.01, [own[0] for own in singles_without_repeats(faces)]) for faces in adults]
    publish(
        "score-fmr",
        f"- A bystander makes {percent(_lost_to_bystanders(recognizer))} of LFW's same-person pairs uncertain.",
        "- With both photos through a fisheye lens, and 1 in 1,000 asked, at most "
        f"{percent(_matched_through_a_fisheye(recognizer))} of strangers' pairs match.",
        f"- `score_fmr` is under 0.01 for {percent(in_lfw)} of strangers' pairs in LFW, and for "
        f"{percent(min(by_group))} to {percent(max(by_group))} within FairFace's groups of adults.",
    )
