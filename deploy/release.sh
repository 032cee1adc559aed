#!/usr/bin/env bash
# Builds an archive of the commit for each OS/ARCH that is given, or for all four, in dist.
# One commit and one version of Go are to give the same bytes, so no path or time gets in.
set -euo pipefail
cd "$(dirname "$0")/.."

if [[ -n $(git status --porcelain) ]]; then
	echo "An archive is of a commit, and the checkout has changes." >&2
	exit 2
fi
(($#)) || set -- linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
version=$(git describe --tags --always)
binaries=$(mktemp -d)
trap 'rm -r "$binaries"' EXIT
mkdir -p dist

for target; do
	name=interlock-$version-${target/\//-}
	# Nothing that this machine has set may reach the compiler.
	CGO_ENABLED=0 GOOS=${target%/*} GOARCH=${target#*/} GOAMD64=v1 GOARM64=v8.0 GOFLAGS=-mod=readonly go build -trimpath -gcflags=all=-dwarf=false \
		-ldflags "-s -w -X github.com/interlock-ops/interlock/internal/version.stamped=$version" -o "$binaries/" . ./cmd/interlock-worker
	# Git dates every file by the commit, and owns it to root.
	git -c tar.umask=022 archive --prefix="$name/" --add-file="$binaries/interlock" --add-file="$binaries/interlock-worker" \
		--output="dist/$name.tar.gz" HEAD LICENSE README.md CHANGELOG.md deploy docs examples
done
cd dist
shasum -a 256 interlock-"$version"-*.tar.gz | tee SHA256SUMS
