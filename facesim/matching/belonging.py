"""Whether new photos belong to the person whom they are added to."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from facesim.arrays import Floats
from facesim.matching.comparisons import Comparisons
from facesim.matching.decision import decide
from facesim.matching.policy import Policy
from facesim.matching.thresholds import DEFAULT_FMR, Rule
from facesim.matching.vectors import template_of

# All but this share of strangers score below the refusal, and under one in a hundred of a person's own photos do.
_STRANGERS_NOT_REFUSED = 0.02
_SHARE_OF_PUBLISHERS_COSINE = 0.75


@dataclass(frozen=True)
class Belonging:
    verdict: Literal["belongs", "doubtful", "somebody_else", "no_majority"]
    score: float = 1.0


def belonging(policy: Policy, stored: Floats, fresh: Floats) -> list[Belonging]:
    """Judge each fresh vector against the person's stored ones or, for a newcomer, against most of the others.

    The user's own threshold plays no part, so that a strict or a loose one does not change what is enrolled.
    """
    if policy.curve:
        refusal = Policy.fixed((policy.pack_curve or policy.curve).cosine_at(_STRANGERS_NOT_REFUSED))
        doubt = replace(policy, rule=Rule(fmr=DEFAULT_FMR))
    else:
        doubt = replace(policy, rule=Rule())
        refusal = Policy.fixed(_SHARE_OF_PUBLISHERS_COSINE * doubt.threshold(1).cosine)

    def judged(vector: Floats, references: Floats) -> Belonging:
        if not len(references):
            return Belonging("belongs")
        template = template_of(references)
        score = float(vector @ template)
        comparison = Comparisons(score, 1, doubt.traits(vector), doubt.traits(template))
        if not decide(refusal, comparison)[0].matches:
            return Belonging("somebody_else", score)
        return Belonging("belongs" if decide(doubt, comparison)[0].matches else "doubtful", score)

    if len(stored) or len(fresh) < 2:
        return [judged(vector, stored) for vector in fresh]
    scores = fresh @ fresh.T
    agree = decide(refusal, Comparisons(scores.ravel())).matches.reshape(scores.shape)
    majority = agree[np.lexsort((scores.sum(axis=1), agree.sum(axis=1)))[-1]]
    if agree[~majority][:, ~majority].sum(axis=1).max(initial=0) >= majority.sum():
        return [Belonging("no_majority")] * len(fresh)
    return [judged(vector, fresh[majority & (np.arange(len(fresh)) != row)]) for row, vector in enumerate(fresh)]
