#!/bin/sh
# Prints the checkout's version in a form that dpkg sorts by age: 1.2.0 at the
# tag v1.2.0, 1.2.0+5.gabc1234 five commits later, and 0.0.0+… before any tag.
if tag=$(git describe --tags --match 'v[0-9]*' 2>/dev/null); then
	echo "$tag" | sed -E 's/^v//; s/-([0-9]+)-g/+\1.g/; s/-/~/'
elif count=$(git rev-list --count HEAD 2>/dev/null); then
	echo "0.0.0+$count.g$(git rev-parse --short HEAD)"
else
	echo 0.0.0
fi
