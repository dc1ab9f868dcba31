# docker build -t archive:1 examples/exec
FROM docker.io/library/busybox:1.37
WORKDIR /app
COPY job.sh .
USER 65532:65532
