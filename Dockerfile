# Two static, non-root images: build with --target operator or --target worker.
# The compiler runs on the build machine's own platform, so other platforms need no emulation.
FROM --platform=$BUILDPLATFORM docker.io/library/golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -gcflags=all=-dwarf=false -o /out/ \
    -ldflags "-s -w -X github.com/drover-queue/drover/internal/version.release=$VERSION" \
    ./cmd/drover ./cmd/drover-operator ./cmd/drover-worker

FROM gcr.io/distroless/static:nonroot AS operator
# The CLI serves the dashboard in the cluster.
COPY --from=build /out/drover-operator /out/drover /
USER 65532:65532
ENTRYPOINT ["/drover-operator"]

FROM gcr.io/distroless/static:nonroot AS worker
COPY --from=build /out/drover-worker /
USER 65532:65532
ENTRYPOINT ["/drover-worker"]
