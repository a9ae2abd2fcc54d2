# An image of the tool itself, from the package that `cpack` writes.
FROM debian:12-slim
COPY cudalayer_*.deb /tmp/
RUN apt-get update && apt-get install -y --no-install-recommends /tmp/cudalayer_*.deb && rm -r /var/lib/apt/lists
ENTRYPOINT ["cudalayer"]
