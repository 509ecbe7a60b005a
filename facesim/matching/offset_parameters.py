"""The numbers in the formulas of `offsets.py`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class OffsetParameters:
    """A pack's fit may set each of these. The defaults were tuned on SFace.

    Amounts are in Fisher z, and are multiplied by the pack's `scale`. Gains and clarities have no unit.
    """

    excess_gain: float = 1.7
    """Faces that score higher on average also spread wider, so the far tail rises by more than the mean does."""
    high_excess: float = 0.14
    """An excess impostor score that is typical of infants. Past it, strangers' scores rise faster still."""
    high_excess_gain: float = 2.0

    cohort_gain: float = 1.3
    """Like `excess_gain`, for the excess that the cohort shows."""
    cohort_slack: float = 0.08
    """Taken off the cohort's excess for chance, after it is divided by the root of the number of people."""
    cohort_caution: float = 0.08
    """Added to the cohort's excess in the same way, for its highest estimate."""
    relatives_stand_out: float = 0.15
    """A person who scores this far above the rest of the cohort is taken for a relative, or for a double name."""
    settling_lead: float = 0.2
    """In a clear photo, a first place that is this far ahead of the second settles the cohort's doubt."""
    share_above_cohort: float = 0.4
    """Without a curve, the threshold stays this share of the publisher's cosine above the cohort."""

    max_given_back: float = 0.04
    """The curve has a margin for groups whose people look alike. This much is given back where there is no need."""
    max_depth: float = 1.7
    """More is given back at stricter rates, but only as far as LFW can confirm: one comparison in a million."""

    spoiled_below: float = 0.89
    """A probe with less clarity counts as spoiled."""
    spoiled_gain: float = 0.3
    max_for_spoiled: float = 0.075

    doubted_among_few: float = 1.0
    """Two photos with less clarity than this raise a doubt in a small gallery."""
    doubted_among_many: float = 0.95
    """The same in a large gallery."""
    doubt_gain: float = 0.9
    max_doubt: float = 0.2

    for_both_obscured: float = 0.25
    """Added if both faces are visibly poor or covered."""

    usual_lens_share: float = 0.02
    """Two ordinary faces have up to this much of their cosine from one direction in which a lens moves a vector."""
    lens_gain: float = 1.5
