# The slim worker: no embedded server, no simulated cloud, no shell.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath \
    -ldflags "-s -w -X github.com/interlock-ops/interlock/internal/version.stamped=$VERSION" \
    -o /interlock-worker ./cmd/interlock-worker

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /interlock-worker /src/LICENSE /
USER 65532:65532
ENTRYPOINT ["/interlock-worker"]
