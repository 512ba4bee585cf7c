"""What the API takes and gives, from which its OpenAPI description is made."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from handspan.landmarks.tracker import Problem
from handspan_apps import limits

MODEL_HELP = "A name from /api/models; by default the one that the server opens with."
VOCABULARY_HELP = "Words with commas or line breaks between: the only signs to read, or with letters, words to suggest."


class Failure(BaseModel):
    error: str = Field(description="One sentence that names the cause.")


class Alternative(BaseModel):
    label: str
    p: float


class Segment(BaseModel):
    model_config = ConfigDict(extra="allow")

    label: str
    start: float = Field(description="Seconds.")
    end: float
    confidence: float


class Reading(BaseModel):
    """A line of `handspan recognize --json`."""

    model_config = ConfigDict(extra="allow")

    file: str | None = Field(description="The upload's name.")
    text: str
    label: str | None = Field(description="The surest sign; null if there is no hand, or no sign that the model knows.")
    confidence: float = Field(description="Under 0.5, the label is more likely wrong than right.")
    same_sign: list[str] = Field(description="The other words that are made with the sign of `label`.")
    suggestions: dict[str, list[str]] = Field(description="Likely words for each spelled one that is not in the list.")
    problem: Problem | None = Field(description="Why the tracker could not see.")
    remarks: list[str] = Field(description="Sentences for a person: advice on that, or that the file ends early.")
    top: list[Alternative] = Field(description="The best guesses; empty if no hand was found.")
    segments: list[Segment] = Field(description="Each sign of a video.")
    error: None


class ModelSummary(BaseModel):
    name: str
    is_default: bool
    reads_pictures: bool = Field(description="False for a model of moving signs, which needs a video.")
    reads_landmarks: bool = Field(description="False for a model that needs the pixels.")
    labels: list[str]


class Models(BaseModel):
    models: list[ModelSummary]


class Frame(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    time: float = Field(description="Seconds, on any clock that only goes forward.")
    result: dict[str, Any] = Field(description="What MediaPipe returned for this frame; {} if it found nothing.")


class Landmarks(BaseModel):
    """Either `result`, for one picture, or `frames`, for a video."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    aspect: float = Field(description="The picture's width divided by its height.")
    mirrored: bool = Field(False, description="Whether MediaPipe was shown a mirror image.")
    result: dict[str, Any] | None = Field(None, description="What MediaPipe returned for the picture.")
    frames: list[Frame] | None = Field(None, min_length=1, max_length=limits.MAX_VIDEO_FRAMES, fail_fast=True)
    model: str | None = Field(None, description=MODEL_HELP)
    vocabulary: list[str] | str | None = Field(None, description=VOCABULARY_HELP)

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.result is None) == (self.frames is None):
            raise ValueError("give either `result` for one picture or `frames` for a video")
        return self
