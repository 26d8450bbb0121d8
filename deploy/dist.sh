#!/bin/sh
# Builds the release archives and their checksums.
#
#   VERSION    default: what git describes
#   PLATFORMS  default: linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
#   DIST       the folder to write to; default: dist, at the top of the repository
set -eu

root=$(cd "$(dirname "$0")/.." && pwd)
mkdir -p "${DIST:=$root/dist}"
dist=$(cd "$DIST" && pwd)
cd "$root"

version=${VERSION:-$(git describe --tags --always --dirty 2>/dev/null || echo dev)}
commit=$(git rev-parse HEAD 2>/dev/null || true)
case $version in *[!A-Za-z0-9.+_-]*)
	echo "the version \"$version\" cannot be part of a file name: set VERSION" >&2
	exit 2
	;;
esac
build=github.com/nodefall/nodefall/internal/app/build

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
trap 'exit 1' HUP INT TERM
mkdir "$stage/files" "$stage/archives"
cp LICENSE README.md "$stage/files"

for platform in ${PLATFORMS:-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64}; do
	os=${platform%/*} arch=${platform#*/}
	echo "Building $platform" >&2
	CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build -trimpath -o "$stage/files/nodefall" \
		-ldflags "-s -w -X $build.version=$version -X $build.commit=$commit" ./cmd/nodefall
	# COPYFILE_DISABLE keeps the tar of macOS from adding ._ files.
	COPYFILE_DISABLE=1 tar -czf "$stage/archives/nodefall_${version}_${os}_$arch.tar.gz" -C "$stage/files" nodefall LICENSE README.md
done

cd "$stage/archives"
if command -v sha256sum >/dev/null; then
	sha256sum -- *.tar.gz >checksums.txt
else
	shasum -a 256 -- *.tar.gz >checksums.txt
fi
cat checksums.txt
mv -- * "$dist"
