# cudalayer build --for torch==2.8.0 --base python:3.12-slim -t cuda-torch --load
ARG BASE=cuda-torch
FROM $BASE
RUN python3 -m venv /venv
ENV PATH=/venv/bin:$PATH VIRTUAL_ENV=/venv
ARG TORCH=2.8.0
RUN pip install --no-cache-dir torch==$TORCH
CMD ["python3", "-c", "import torch; print(torch.backends.cudnn.version())"]
