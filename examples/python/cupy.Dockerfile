# cudalayer build --for 'cupy-cuda12x[ctk]==14.3.0' --base python:3.12-slim -t cuda-cupy --load
ARG BASE=cuda-cupy
FROM $BASE
RUN python3 -m venv /venv
ENV PATH=/venv/bin:$PATH VIRTUAL_ENV=/venv
RUN pip install --no-cache-dir 'cupy-cuda12x[ctk]==14.3.0'
CMD ["python3", "-c", "import cupy; print(cupy.arange(4).sum())"]
