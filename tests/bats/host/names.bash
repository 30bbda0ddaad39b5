# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# What the tests of naming share.

SOURCES=$ROOT/tests/programs/names

# address_of FILE SYMBOL
address_of() {
	nm "$1" | awk -v name="$2" '$3 == name { print $1 }' | grep .
}

build_id() {
	readelf -n "$1" | awk '/Build ID/ { print $3 }' | grep .
}

# line_of TEXT: the line of sample.c that holds it.
line_of() {
	grep -n -F "$1" "$SOURCES/sample.c" | cut -d: -f1
}

# sample OUT [FLAG..]: builds sample.c with $COMPILER and sets $probe.
sample() {
	"${COMPILER:-gcc}" -O2 -g -Wl,--build-id "$SOURCES/sample.c" -o "$@"
	# shellcheck disable=SC2034
	probe=$(address_of "$1" probe)
}

# split_debug FILE DEBUG_FILE: strips the first into the second.
split_debug() {
	mkdir -p "$(dirname "$2")"
	objcopy --only-keep-debug "$1" "$2"
	strip "$1"
}

# same ACTUAL EXPECTED
same() {
	[[ $1 == "$2" ]] || { printf 'is       %s\nexpected %s\n' "$1" "$2" && false; }
}
