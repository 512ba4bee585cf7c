"""Whether a study's claims hold. Each is tested strictly enough that all its verdicts together are 95% sure."""

import math
from itertools import permutations
from typing import Literal, NamedTuple

from handspan.studies.comparisons import Comparison
from handspan.studies.definitions import Claim
from handspan.studies.intervals import ALPHA, Interval, over_runs

COLLAPSED_ACCURACY = 0.25
MUCH_SLOWER = 0.3  # half of what was published

Verdict = Literal["holds", "overstated", "reversed", "not distinguishable"]
_TOO_FEW: tuple[Verdict, str] = "not distinguishable", "not enough finished runs"


class Judged(NamedTuple):
    claim: Claim
    verdict: Verdict
    evidence: str


def judge(comparison: Comparison) -> list[Judged]:
    claims = comparison.study.claims if comparison.scores else []
    return [Judged(claim, *_judge(comparison, claim, ALPHA / len(claims))) for claim in claims]


def sign(gap: Interval | None) -> Verdict:
    return "holds" if gap and gap.low > 0 else "reversed" if gap and gap.high < 0 else "not distinguishable"


def _judge(comparison: Comparison, claim: Claim, alpha: float) -> tuple[Verdict, str]:
    if len(comparison.runs) < 2 or not all(variant in comparison.runs for variant in claim.variants):
        return _TOO_FEW
    if claim.test == "beats":
        lead = comparison.lead(claim.variants[0], claim.variants[1], alpha)
        return (sign(lead), _points(lead)) if lead else _TOO_FEW
    if claim.test == "collapses":
        level = comparison.level(claim.variants[0], comparison.score, alpha)
        assert level
        evidence = (
            f"{level.mean:.1%} ({level.low:.1%} to {level.high:.1%}); under {COLLAPSED_ACCURACY:.0%} is a collapse"
        )
        return sign(-Interval(*(x - COLLAPSED_ACCURACY for x in level))), evidence
    if claim.test == "slower":
        return _judge_slower(_slowdown(comparison, claim.variants[0], claim.variants[1], alpha))
    return _judge_best(comparison, claim.variants[0], alpha) if claim.test == "best" else _judge_time(comparison, alpha)


def _slowdown(comparison: Comparison, slow: str, fast: str, alpha: float) -> Interval | None:
    own, other = comparison.values(slow, "seconds"), comparison.values(fast, "seconds")
    ratios = {cell: math.log(own[cell] / other[cell]) for cell in own if own[cell] and other.get(cell)}
    if not ratios:
        return None
    logs = over_runs(ratios, 0, alpha)
    return Interval(*(math.expm1(min(x, 20)) for x in (logs if logs.is_known else logs[:1])))


def _judge_slower(longer: Interval | None) -> tuple[Verdict, str]:
    """It is reversed only if it is in fact the faster."""
    if not longer:
        return _TOO_FEW
    verdict: Verdict = (
        "holds"
        if longer.low > MUCH_SLOWER
        else "reversed"
        if longer.high < 0
        else "overstated"
        if longer.high < MUCH_SLOWER
        else "not distinguishable"
    )
    return verdict, f"{_span(longer, '%')}; it holds above {MUCH_SLOWER:.0%}"


def _judge_best(comparison: Comparison, variant: str, alpha: float) -> tuple[Verdict, str]:
    """It must beat every rival. One rival beating it is enough, so that test allows for there being many."""
    rivals = [name for name in comparison.runs if name != variant]
    if not (leads := {rival: lead for rival in rivals if (lead := comparison.lead(variant, rival, alpha))}):
        return _TOO_FEW
    strict = {rival: lead for rival in leads if (lead := comparison.lead(variant, rival, alpha / len(rivals)))}
    winners = [rival for rival, lead in strict.items() if sign(lead) == "reversed"]
    closest = min(winners or leads, key=lambda rival: leads[rival].mean)
    if len(leads) == len(comparison.planned) - 1 and all(sign(lead) == "holds" for lead in leads.values()):
        return "holds", f"{_points(leads[closest])} against {closest}"
    return "reversed" if winners else "not distinguishable", f"{_points(strict[closest])} against {closest}"


def _judge_time(comparison: Comparison, alpha: float) -> tuple[Verdict, str]:
    """One variant that is clearly slower than another, and clearly less accurate, proves it."""
    pairs = list(permutations([row["name"] for row in reversed(comparison.rows) if row["runs"]], 2))
    strict, agreeing = 2 * alpha / len(pairs), 0
    for slow, fast in pairs:
        if sign(_slowdown(comparison, slow, fast, strict)) == "holds":
            verdict = sign(comparison.lead(fast, slow, strict))
            if verdict == "holds":
                return verdict, f"{slow} is slower than {fast}, and less accurate"
            agreeing += verdict == "reversed"
    if 2 * agreeing == len(pairs):
        return "reversed", "in every pair, the slower variant is the more accurate"
    return "not distinguishable", "no variant is clearly both slower and less accurate than another"


def _points(gap: Interval) -> str:
    return _span(gap, " points")


def _span(gap: Interval, unit: str) -> str:
    spread = f"{100 * gap.low:+z.1f} to {100 * gap.high:+z.1f}" if gap.is_known else "one run each; add folds or seeds"
    return f"{100 * gap.mean:+z.1f}{unit} ({spread})"
