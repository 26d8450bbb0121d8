# Build from the top of the repository: docker build -f deploy/Dockerfile .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
ARG VERSION=dev
ARG COMMIT
RUN --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -o /nodefall \
    -ldflags "-s -w -X github.com/nodefall/nodefall/internal/app/build.version=$VERSION -X github.com/nodefall/nodefall/internal/app/build.commit=$COMMIT" \
    ./cmd/nodefall

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /src/LICENSE /usr/share/doc/nodefall/
COPY --from=build /nodefall /usr/local/bin/
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/nodefall"]
