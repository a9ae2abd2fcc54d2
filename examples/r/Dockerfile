# cudalayer build 12.8 --components runtime,cudnn --with r --base rocker/r-ver:4.4 -t cuda-r:12.8 --load
ARG BASE=cuda-r:12.8
FROM $BASE
COPY paths.R /app/
CMD ["Rscript", "/app/paths.R"]
