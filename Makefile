# mediapipe 0.10.14 has no wheels for later Pythons. A pyenv shim may exist without working, so each is tried.
PYTHON ?= $(shell for python in python3 python3.12 python3.11; do \
	$$python -c 'import sys; sys.exit(sys.version_info[:2] not in ((3, 11), (3, 12)))' 2>/dev/null \
	&& echo $$python && break; done)
BIN := .venv/bin

.PHONY: run setup test test-docs lint benchmark

run: setup
	$(BIN)/handspan serve

setup: .venv/installed

# In the order of their names, so that the slow browser tests start first, and short files fill the end.
test: .venv/installed-for-tests
	$(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder

test-docs: .venv/installed-for-tests
	$(BIN)/pytest -n 2 -m docs tests/test_docs.py

lint: .venv/installed-for-tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmark: .venv/installed-for-tests
	$(BIN)/python -m benchmarks

.venv/installed: pyproject.toml requirements.txt
	@test -n "$(PYTHON)" || { echo "Handspan needs Python 3.11 or 3.12. The README shows how uv can fetch one."; exit 1; }
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -r requirements.txt -e .
	@$(BIN)/python -c "import cv2" 2>/dev/null \
		|| { echo "OpenCV needs two system libraries: sudo apt install libgl1 libglib2.0-0"; exit 1; }
	@touch $@

.venv/installed-for-tests: .venv/installed
	$(BIN)/pip install -r requirements.txt -e ".[onnx,pose,ray,test]"
	@touch $@
