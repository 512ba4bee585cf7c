"""A study is variants x splits x folds x seeds: many runs, and which differences between them are real."""
