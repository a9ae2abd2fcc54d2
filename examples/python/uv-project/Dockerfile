# uv lock
# cudalayer build --for uv.lock --venv /venv --base python:3.12-slim -t cuda-app --load
ARG BASE=cuda-app
FROM $BASE
RUN pip install --no-cache-dir --prefix /opt/uv uv
WORKDIR /app
COPY pyproject.toml uv.lock ./
RUN /opt/uv/bin/uv sync --frozen --no-cache
CMD ["python", "-c", "import torch; print(torch.backends.cudnn.version())"]
