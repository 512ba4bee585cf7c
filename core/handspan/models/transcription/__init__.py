"""From what a spelling reader sees at each step to letters and words."""

from handspan.models.transcription.steps import StepReader
from handspan.models.transcription.transcript import Letter, Transcript

__all__ = ["Letter", "StepReader", "Transcript"]
