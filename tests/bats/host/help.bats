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

# The left column of a command's options: "-o, --output FILE".
synopses() {
	ringprof "$1" --help | sed -n 's/^  \(-[^ ]*\( [^ ]\+\)*\)  \+[^ ].*/\1/p'
}

@test "every option of --help is accepted, with a value or without as it says" {
	local count=0
	for command in "${commands[@]}"; do
		while read -r synopsis; do
			for option in ${synopsis//[,[]/ }; do
				[[ $option == -* ]] || continue
				if [[ $synopsis =~ \ [^-] ]]; then
					run -2 ringprof "$command" "$option"
					[[ $output == *"option '$option' needs a value"* ]]
				else
					run -0 ringprof "$command" "$option" --help
					[[ ${lines[0]} == "Usage: ringprof $command"* ]]
				fi
				count=$((count + 1))
			done
		done < <(synopses "$command")
	done
	((count >= 180))
}

@test "every option has a description, once, and is in the man page and in completion" {
	source "$ROOT/scripts/completion/ringprof"
	for command in "${commands[@]}"; do
		[ "$(synopses "$command" | wc -l)" -eq "$(ringprof "$command" --help | grep -c '^  -')" ]
		[ -z "$(synopses "$command" | grep -oE -- '(^| )--?[[:alnum:]-]+' | tr -d ' ' | sort | uniq -d)" ]
		page=$(LC_ALL=C MANWIDTH=200 man -l "$ROOT/build/man/ringprof-$command.1")
		COMP_WORDS=(ringprof "$command" -) COMP_CWORD=2
		_ringprof ringprof - "$command" || true
		while read -r synopsis; do
			[[ $page == *$'\n'"       $synopsis"[$' \n']* ]]
			[[ " ${COMPREPLY[*]} " == *" ${synopsis%%[ ,[]*} "* ]]
		done < <(synopses "$command")
	done
}

@test "the generated man pages format without a warning" {
	for name in ringprof "${commands[@]/#/ringprof-}"; do
		LC_ALL=C.UTF-8 MANWIDTH=80 run -0 --separate-stderr man --warnings -l "$ROOT/build/man/$name.1"
		[[ -z $stderr && $output == *SYNOPSIS*DESCRIPTION*EXAMPLES*'SEE ALSO'* ]]
	done
}

@test "a long option may be cut short, and a wrong one suggests the nearest" {
	run -2 ringprof record --freq many
	[[ $output == *"bad -F 'many'"* ]]
	run -2 ringprof record --sta 1
	[[ $output == *"unknown option '--sta': did you mean '--stack-size'?"* ]]
	run -2 ringprof report --json=yes
	[[ $output == *"option '--json' takes no value"* ]]
}

@test "export takes each format that its --help lists, and has no other" {
	listed=$(ringprof export --help | sed -n '/^Formats/,/^$/s/^  \([a-z]*\) .*/\1/p' | sort)
	run -2 ringprof export -f nonesuch
	known=${lines[0]#*there are }
	[ "$listed" = "$(sort <<<"${known//, /$'\n'}")" ]
}
