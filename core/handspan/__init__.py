"""Recognise fingerspelling and single signs."""
