"""Decoders turn a stream of frames into letters or words."""
