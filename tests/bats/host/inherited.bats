#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# What ringprof is started with, and passes on: standard streams, signals and limits.
# shellcheck disable=SC2016

bats_require_minimum_version 1.5.0
load perf

setup_file() {
	probe_perf
}

setup() {
	needs_perf
	cd "$BATS_TEST_TMPDIR" || return
	record=(ringprof record --source perf --symbols table)
}

# closing FDS COMMAND...: runs it with those descriptors, such as "0 2", closed.
closing() (
	for fd in $1; do
		exec {fd}>&-
	done
	exec "${@:2}"
)

@test "with standard streams closed, no message goes into a profile" {
	for fds in 2 '1 2' '0 2' '0 1 2'; do
		for mode in '' '--rotate 1h' '--last 1'; do
			# The signal brings a warning, or the news of a dump.
			# shellcheck disable=SC2086
			closing "$fds" "${record[@]}" $mode -o p.rprof -- sh -c 'kill -USR2 $PPID; sleep 0.1'
			run -0 ringprof info p*.rprof
			[[ $output != *damaged* ]]
			run -1 grep -a 'ringprof: ' p*.rprof
			rm p*.rprof
		done
	done
}

@test "the command finds closed just those standard streams that were closed" {
	list='for fd in 0 1 2; do [ -e /proc/$$/fd/$fd ] || closed="$closed $fd"; done; echo $closed >seen'
	for fds in '' 0 1 2 '0 1 2'; do
		closing "$fds" "${record[@]}" -- sh -c "$list"
		[ "$(<seen)" = "$fds" ]
	done
	closing 2 "${record[@]}" -o - -- sh -c "$list" >piped.rprof
	[ "$(<seen)" = '1 2' ]
	ringprof info piped.rprof
}

@test "output to a closed stream is an error, and comes before the command runs" {
	"${record[@]}" -- true
	run -1 closing 1 "${record[@]}" -o - -- touch ran
	[[ $output == *'cannot write standard output: Bad file descriptor'* ]]
	[ ! -e ran ]
	run -1 closing 1 ringprof info
	[[ $output == *'cannot write to standard output: Bad file descriptor'* ]]
	run -1 closing 1 ringprof symbolize -o /dev/stdout
	run -1 closing 0 ringprof info -
	closing '1 2' ringprof symbolize -o named.rprof
	run -1 grep -a 'ringprof: ' named.rprof
}

@test "the command gets the ignored and blocked signals and the limits that ringprof got" {
	show=(grep -hE '^(Sig(Ign|Blk)|Max open)' /proc/self/status /proc/self/limits)
	ulimit -Sn 500
	for given in --default-signal --ignore-signal=CHLD --ignore-signal=PIPE,HUP,INT,XFSZ,USR2 \
		--block-signal=CHLD,TERM,USR1; do
		env "$given" "${show[@]}" >expected
		env "$given" "${record[@]}" -- "${show[@]}" | diff expected -
	done
	run -7 env --ignore-signal=CHLD "${record[@]}" -- sh -c 'exit 7'
}
