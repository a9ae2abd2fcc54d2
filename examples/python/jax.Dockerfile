# cudalayer build --for 'jax[cuda12]==0.10.2' --base python:3.12-slim -t cuda-jax --load
ARG BASE=cuda-jax
FROM $BASE
RUN python3 -m venv /venv
ENV PATH=/venv/bin:$PATH VIRTUAL_ENV=/venv
RUN pip install --no-cache-dir 'jax[cuda12]==0.10.2'
CMD ["python3", "-c", "import jax; print(jax.devices())"]
