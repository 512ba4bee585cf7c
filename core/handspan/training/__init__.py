"""Runs, and the models that they become. Reading them does not load torch; training does."""
