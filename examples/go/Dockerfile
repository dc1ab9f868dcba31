# From the repository's root: docker build -f examples/go/Dockerfile -t mailer:1 .
FROM docker.io/library/golang:1.26 AS build
WORKDIR /src
COPY . .
RUN CGO_ENABLED=0 go build -o /mailer ./examples/go

FROM gcr.io/distroless/static:nonroot
WORKDIR /app
COPY --from=build /mailer .
USER 65532:65532
