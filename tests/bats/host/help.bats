#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# What every command offers to someone who does not know it yet.

bats_require_minimum_version 1.5.0

setup() {
	mapfile -t commands < <(ringprof --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p')
	((${#commands[@]} >= 10))
}

@test "every command's --help has its usage and examples" {
	for command in "${commands[@]}"; do
		run -0 ringprof "$command" --help
		[[ ${lines[0]} == "Usage: ringprof $command"* ]]
		[[ $output == *$'\nExamples:\n'*"ringprof $command"* ]]
	done
}

@test "a mistyped command suggests the nearest" {
	for pair in recrod:record reprot:report anotate:annotate symbolise:symbolize inof:info; do
		run -2 ringprof "${pair%:*}"
		[[ $output == *"${pair%:*}"*"${pair#*:}"* ]]
	done
}

@test "the man pages of record, info and symbolize have every option of --help" {
	for command in record info symbolize; do
		for option in $(ringprof "$command" --help | grep -oE -- '--[a-z][a-z-]+' | sort -u); do
			grep -qF -- "${option//-/\\-}" "$ROOT/userspace/doc/man/ringprof-$command.1"
		done
	done
}
