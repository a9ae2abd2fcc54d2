# poetry lock
# cudalayer build --for poetry.lock --venv /venv --base python:3.12-slim -t cuda-app --load
ARG BASE=cuda-app
FROM $BASE
RUN python -m venv /opt/poetry && /opt/poetry/bin/pip install --no-cache-dir poetry
WORKDIR /app
COPY pyproject.toml poetry.lock ./
RUN /opt/poetry/bin/poetry install --no-cache
CMD ["python", "-c", "import torch; print(torch.backends.cudnn.version())"]
