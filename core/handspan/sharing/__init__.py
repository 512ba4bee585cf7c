"""Taking models and datasets elsewhere: as archives that load again, and as ONNX."""
