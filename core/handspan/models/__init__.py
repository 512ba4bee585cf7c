"""A trained model: its config, weights and calibration; finding, loading and publishing one."""
