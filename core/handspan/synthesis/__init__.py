"""Spelling in motion, made from still hands: to train a reader on, and to show to a learner."""

from handspan.synthesis.demonstration import Spelled, spell

__all__ = ["Spelled", "spell"]
