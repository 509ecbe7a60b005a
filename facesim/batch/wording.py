"""How the Batch page and the report describe a pair. The results file holds the same facts in short phrases."""

import re

import numpy as np

from facesim.batch.pairs import DIFFERENT, SAME
from facesim.batch.scoring import Scored
from facesim.gallery.mark import Mark
from facesim.reasons import Reason

_ABOUT_A_SIDE = re.compile(r"(.+) \(([ab])\)")
_SENTENCES = {reason.label: reason.message.removesuffix(reason.advice).strip() for reason in Reason} | {
    "near the threshold": "The score is close to the threshold.",
    "disagrees with its label": "The result differs from the known answer.",
    "should match, and does not": "This should be one person, but the faces do not match.",
    "same file on both sides": "Both photos are the same file.",
    "same picture on both sides": "One photo is a copy of the other.",
    "several faces": "It shows several faces, and another of them could change the result.",
    "poor quality": "The quality is poor.",
    Reason.ANOTHER_PERSON_MATCHES.label: "These two faces match, but the other photos do not confirm it.",
    "photo not found": "The photo was not found.",
    "unreadable photo": "The file cannot be read as a photo.",
    "not in the gallery": "No enrolled face was found to compare with.",
    "enrollment expired": "This person's enrollment has expired.",
    "this person has no photo": "This person has no photo.",
    "this person does not agree": "This person has not consented to face recognition.",
    "several people have this name, so use external ids": "Several people have this name. Use their IDs instead.",
    "folder not found": "Its folder was not found, so a photo with the same file name was used.",
    "another path leads to the same file": "Two different paths in the table would lead to the same file.",
    "several photos have this name": "Several different photos have this name. Add the folder to it in the table.",
    "not the photo's main face": "The face that was compared is not the main one.",
}
_KNOWN_ANSWERS = {SAME: "same person", DIFFERENT: "different people"}


def outcomes_of(result: Scored, rows: list[int]) -> list[str]:
    conditions = [~result.usable[rows], result.matches[rows], result.uncertain[rows]]
    outcomes: list[str] = np.select(conditions, ["not scored", "match", "uncertain"], "no match").tolist()
    return outcomes


def side_title(result: Scored, side: int) -> str:
    """Return the user's heading for a side of the pairs, or a title for it if the heading says nothing."""
    pairs = result.pairs
    heading = pairs.headings[side]
    if side == 0 and pairs.a_holds != "photo":
        return "Enrolled person"
    if heading not in ("a", "b"):
        return heading
    if pairs.has_documents:
        return ("Selfie", "Document")[side]
    if pairs.a_holds != "photo":
        return "Photo"
    return ("First photo", "Second photo")[side]


def side_caption(result: Scored, row: int, side: int) -> str:
    """Return the path of a side's photo, or the name and the ID of its enrolled person."""
    pairs = result.pairs
    cell = (pairs.a, pairs.b)[side][row]
    if cell and side == 0 and pairs.a_holds != "photo":
        as_typed = f"ID {cell}" if pairs.a_holds == "external_id" else cell
        return result.input_at(row, side).person_label or as_typed
    return cell


def reasons_to_review(result: Scored, row: int) -> list[str]:
    """Return a sentence for each phrase of the row's `review`."""
    sentences = []
    for phrase in filter(None, result.reviews[row].split("; ")):
        about_a_side = _ABOUT_A_SIDE.fullmatch(phrase)
        if about_a_side:
            side = "ab".index(about_a_side[2])
            trouble = about_a_side[1]
            flaw = result.input_at(row, side).flaw
            if trouble == "poor quality" and flaw:
                trouble = flaw.label
            sentences.append(f"{side_title(result, side)}: {_sentence_for(trouble)}")
        else:
            sentences.append(_sentence_for(phrase))
    # A flaw may be in the review twice: as the poor quality, and as what keeps the pair from matching.
    return list(dict.fromkeys(sentences))


def other_cells(result: Scored, row: int, max_length: int) -> list[str]:
    """Return the row's known answer, and then its other cells with their headings."""
    pairs = result.pairs
    answer = _KNOWN_ANSWERS.get(int(pairs.labels[row]))
    texts = [f"Known answer: {answer}"] if answer else []
    for heading, cells in pairs.others:
        cell = cells[row]
        is_the_answer = answer and heading == pairs.label_heading
        if cell and not is_the_answer:
            ellipsis = "…" if len(cell) > max_length else ""
            texts.append(f"{heading}: {cell[:max_length]}{ellipsis}")
    return texts


def _sentence_for(phrase: str) -> str:
    return _SENTENCES.get(phrase) or f"{phrase.capitalize()}."


def about_a_mark(mark: Mark, when: str) -> str:
    verdict = "the same person" if mark.verdict == "same" else "different people"
    # A text in brackets, such as "(by hand)", says how the mark was made and not by whom.
    is_a_name = mark.by and not mark.by.startswith("(")
    reviewer = f"by {mark.by}" if is_a_name else mark.by
    parts = (f"Marked as {verdict}", reviewer, when)
    sentence = " ".join(filter(None, parts)) + "."
    return f"{sentence} Reason: {mark.reason}" if mark.reason else sentence
