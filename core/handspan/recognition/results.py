"""What recognition returns."""

import heapq
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from handspan.landmarks import ADVICE, Landmarks, Points, Problem

Top = list[tuple[str, float]]  # the five best guesses and their probabilities

# Below this confidence a sign is more likely wrong than right, and is shown as a doubt.
DOUBTFUL = 0.5


def best_five(probabilities: dict[str, float]) -> Top:
    return heapq.nlargest(5, probabilities.items(), key=lambda item: item[1])


class Match(NamedTuple):
    """One sign, by its likeliest word."""

    label: str
    confidence: float
    same_sign: tuple[str, ...]  # the other words that are made with it


@dataclass(frozen=True)
class Guess:
    """One still or one clip."""

    probabilities: dict[str, float]
    is_known: bool
    descriptor: np.ndarray  # (alternatives, size), for comparing it with another guess
    is_taught: bool = False
    same_sign: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    def best(self, count: int = 10) -> list[Match]:
        """The likeliest signs, each once, however many words share it."""
        matches: list[Match] = []
        for label in sorted(self.probabilities, key=self.probabilities.__getitem__, reverse=True):
            if len(matches) == count:
                break
            if not any(label in match.same_sign for match in matches):
                matches.append(Match(label, self.probabilities[label], self.same_sign.get(label, ())))
        return matches

    @property
    def top(self) -> Top:
        return best_five(self.probabilities)

    @property
    def label(self) -> str | None:
        return max(self.probabilities, key=self.probabilities.__getitem__) if self.is_known else None

    @property
    def confidence(self) -> float:
        return max(self.probabilities.values()) if self.is_known else 0.0

    def distance(self, other: "Guess") -> float:
        if self.descriptor.shape[1] != other.descriptor.shape[1]:
            return np.inf  # one hand against two
        return float(np.linalg.norm(self.descriptor - other.descriptor[0], axis=1).min())


@dataclass(frozen=True)
class Segment:
    """A sign that was written. Times are seconds."""

    label: str
    start: float
    end: float
    confidence: float
    top: Top
    starts_word: bool = True


def text_of(segments: Sequence[Segment]) -> str:
    return "".join(" " * segment.starts_word + segment.label for segment in segments).strip()


class Status(NamedTuple):
    """A stream after one frame."""

    points: Points
    state: Literal["no hand", "resting", "unknown", "signing", "written"]
    guess: Guess | None = None
    progress: float = 0  # of the hold that writes a letter
    hand: Points | None = None  # the one being read, if it is only one
    sign: Landmarks | None = None  # a moving sign, in the frame that closes it
    problem: Problem | None = None  # why the tracker cannot see; landmarks.ADVICE has a sentence for each


@dataclass(frozen=True)
class Reading:
    """A whole picture or video."""

    text: str = ""
    label: str | None = None
    confidence: float = 0.0
    top: Top = field(default_factory=list)
    segments: list[Segment] = field(default_factory=list)
    duration: float | None = None  # None for a picture
    points: Points | None = None  # only for a picture
    same_sign: list[str] = field(default_factory=list)  # the other words that are made with the sign of `label`
    suggestions: dict[str, list[str]] = field(default_factory=dict)  # for spelled words that are in no word list
    problem: Problem | None = None  # why the tracker could not see, for most of a video
    remarks: list[str] = field(default_factory=list)  # sentences: advice on that, or that the file ends early

    def with_problem(self, problem: Problem | None) -> "Reading":
        return replace(self, problem=problem, remarks=[*self.remarks, ADVICE[problem]]) if problem else self

    def to_json(self) -> dict[str, Any]:
        return {
            "text": self.text,
            "label": self.label,
            "confidence": round(self.confidence, 4),
            "same_sign": self.same_sign,
            "suggestions": self.suggestions,
            "problem": self.problem,
            "remarks": self.remarks,
            "top": [{"label": label, "p": round(p, 4)} for label, p in self.top],
            "segments": [
                {
                    "label": s.label,
                    "start": round(s.start, 3),
                    "end": round(s.end, 3),
                    "confidence": round(s.confidence, 4),
                }
                for s in self.segments
            ],
        }
