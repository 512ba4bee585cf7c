FROM python:3.12-slim

# cpu, or cuda for a host with an NVIDIA GPU.
ARG DEVICE=cpu

RUN apt-get update \
    && apt-get install -y --no-install-recommends libgl1 libglib2.0-0 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 handspan \
    && install -d -o 1000 -g 1000 /workspace

WORKDIR /app
COPY requirements.txt .
# The usual torch for Linux brings several gigabytes of CUDA libraries, so the CPU image takes the build without.
# uv knows where that is.
RUN if [ "$DEVICE" = cpu ]; then export UV_TORCH_BACKEND=cpu; fi \
    && pip install --no-cache-dir uv \
    && uv pip install --python "$(command -v python)" --no-cache --compile-bytecode -r requirements.txt \
    && pip uninstall -y uv

COPY LICENSE Dockerfile ./
COPY core core
COPY apps apps
COPY models models
COPY data data

ENV PYTHONPATH=/app/core:/app/apps HANDSPAN_HOME=/workspace HOME=/home/handspan PYTHONUNBUFFERED=1
USER 1000
VOLUME /workspace
EXPOSE 7860
HEALTHCHECK --start-period=60s \
    CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:7860/dashboard/_stcore/health', timeout=10)"]
ENTRYPOINT ["python", "-m", "handspan_apps"]
CMD ["serve", "--host", "0.0.0.0", "--model", "asl-letters"]
