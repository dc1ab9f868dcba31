# docker build -t invoices:1 examples/http
FROM docker.io/library/golang:1.26 AS build
WORKDIR /src
COPY main.go .
RUN go mod init invoices && CGO_ENABLED=0 go build -o /invoices .

FROM gcr.io/distroless/static:nonroot
COPY --from=build /invoices /
USER 65532:65532
ENTRYPOINT ["/invoices"]
