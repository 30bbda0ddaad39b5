#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# What a server's processor has and the usual guest's lacks, so it takes a guest of its own.
# bats file_tags=core

# check_processor KERNEL. A whole free gigabyte is certain to be found only at boot, and only if the
# kernel has not put itself in a random one.
check_processor() {
	"$ROOT/scripts/guest" -k "$1" --features +pku,+xsave,+xsaveopt,+pdpe1gb,+la57 --memory 6G \
		--append "nokaslr hugepagesz=1G hugepages=1" \
		"$ROOT/scripts/lib/guest-bats" "$ROOT/tests/bats/server/pages.bats"
}

@test "protection keys, 1 GiB pages and five levels of page tables on Linux 6.1" {
	check_processor 6.1
}

@test "protection keys, 1 GiB pages and five levels of page tables on the newest kernel" {
	check_processor newest
}
