# cudalayer build --for 'onnxruntime-gpu[cuda,cudnn]==1.32.0' --base python:3.12-slim -t cuda-onnxruntime --load
ARG BASE=cuda-onnxruntime
FROM $BASE
RUN python3 -m venv /venv
ENV PATH=/venv/bin:$PATH VIRTUAL_ENV=/venv
RUN pip install --no-cache-dir 'onnxruntime-gpu[cuda,cudnn]==1.32.0'
CMD ["python3", "-c", "import onnxruntime; print(onnxruntime.get_available_providers())"]
