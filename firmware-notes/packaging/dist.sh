#!/bin/sh
# Usage: dist.sh VERSION, from the top of the repository; `make dist` does so.
# Writes a tarball and a .deb for each architecture, and their checksums, to dist/.
set -eu
umask 022

version=$1
here=firmware-notes/packaging
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# notices prints the licence files of Go and of each module linked into weir.
notices() {
	echo "weir $version contains the following software of others."
	{
		echo "Go $(go env GOVERSION) $(go env GOROOT)"
		CGO_ENABLED=0 GOOS=linux go list -deps \
			-f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}} {{.Dir}}{{end}}{{end}}' ./cmd/weir | sort -u
	} | while read -r module release dir; do
		[ -n "$module" ] || continue
		files=$(find -L "$dir" -maxdepth 1 -type f ! -name '*.go' \( -iname '*licen[cs]e*' -o -iname 'copying*' \
			-o -iname 'notice*' -o -iname 'patents*' -o -iname 'e[dp]l-v*' \) | sort)
		if [ -z "$files" ]; then
			echo "dist: $module has no licence file in $dir" >&2
			exit 1
		fi
		echo "$files" | while read -r file; do
			printf '\n\n======== %s %s: %s\n\n' "$module" "$release" "${file##*/}"
			cat "$file"
		done
	done
}

# package NAME GOARCH NFPM_ARCH builds one architecture.
package() {
	name=weir-$version-linux-$1
	stage=$work/$name
	mkdir "$stage"
	GOOS=linux GOARCH=$2 GOARM=7 make -s build VERSION="$version" OUT="$stage/weir"
	cp firmware-notes/weir.yaml firmware-notes/weir.service firmware-notes/weir.procd \
		"$work/THIRD-PARTY-NOTICES" "$stage"
	tar -C "$work" --owner=0 --group=0 --numeric-owner -czf "dist/$name.tar.gz" "$name"
	VERSION=$version ARCH=$3 STAGE=$stage "$work/nfpm" package -f $here/nfpm.yaml -p deb -t dist/
}

rm -rf dist
mkdir dist
notices >"$work/THIRD-PARTY-NOTICES"
GOBIN=$work CGO_ENABLED=0 go install github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.45.2
package amd64 amd64 amd64
package arm64 arm64 arm64
package armv7 arm arm7
(cd dist && sha256sum -- *.tar.gz *.deb >SHA256SUMS)
