FROM gcr.io/distroless/static:nonroot
COPY goapp /
USER 65532:65532
