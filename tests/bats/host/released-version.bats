#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# What worked with the released version keeps working. One guest makes all the recordings.

bats_require_minimum_version 1.5.0
load ../sdk

COMMIT=7705186

setup_file() {
	git -C "$ROOT" cat-file -e "$COMMIT^{commit}" 2>/dev/null || return 0
	RELEASE=$("$ROOT/tests/released/build" $COMMIT)
	RECORDED=$(mktemp -d "$ROOT/build/recorded.XXXXXX")
	export RELEASE RECORDED
	"$ROOT/scripts/guest" tests/released/record "$RELEASE" "$RECORDED" 3>&-
}

teardown_file() {
	[[ -z ${RECORDED:-} ]] || rm -r "$RECORDED"
}

setup() {
	[[ -n ${RELEASE:-} ]] || skip "this checkout does not have commit $COMMIT"
	old=$RELEASE/build/ringprof
	cd "$RECORDED/released" || return
}

# weight PROFILE KIND PATTERN: of the stacks that match, according to the released reader.
weight() {
	"$old" export -f folded --event "$2" "$1.rprof" |
		PATTERN=$3 awk '$0 ~ ENVIRON["PATTERN"] { total += $NF } END { print total + 0 }'
}

MAIN=';_start;[^;]+;[^;]+;main'

@test "released reader, today's module: timer samples have whole stacks" {
	(($(weight cpu cpu "$MAIN;(first|middle|last);spin_\[i\]") >= 20))
	[[ $(weight cpu cpu 'truncated.*;(first|middle|last|scan)') == 0 ]]
	"$old" info --json cpu.rprof | jq -e '.source == "module" and .lost == 0'
}

@test "released reader, today's module: waits, their wakers, and a sleeping thread's stack" {
	(($(weight waits off-cpu ';go_through_phases;wait_on_mutex;.*futex_wait') > 0))
	"$old" script --event off-cpu -F trace --focus wait_on_mutex waits.rprof |
		grep -E "waker_stack=_start;.*;release_mutex;"
	(($(weight asleep off-cpu "$MAIN;asleep;wait_on_pipe;.*pipe_read") >= 200000))
	tr -d '\n' <../stacks | grep -E 'pipe_read.* wait_on_pipe .* asleep .* main .* _start '
}

@test "released reader, today's module: system calls, tracepoints, probes and counters" {
	"$old" info --json events.rprof | jq -e '.lost == 0 and .events.syscall == 12'
	for kind in 'uprobe:*' 'kprobe:*' syscalls:sys_enter_getppid; do
		[[ $(weight events "$kind" "$MAIN;calls;probed") == 12 ]]
	done
	(($(weight events syscall "$MAIN;calls;probed") > 0 && $(weight events page-faults .) > 0))
}

@test "released SDK, today's reader: markers, spans, counters, labels, stalls and calls" {
	cd ../today
	diff <(each_note) <(notes markers.rprof)
	ringprof export -f folded --event cpu server.rprof >"$BATS_TEST_TMPDIR/stacks"
	grep ';handle;GET_\[l\];burn' "$BATS_TEST_TMPDIR/stacks"
	grep ';handle;PUT_\[l\];burn' "$BATS_TEST_TMPDIR/stacks"
	[[ $(notes server.rprof | grep -c '^span: name=request') == 20 ]]
	ringprof report --stalls -n 0 server.rprof | grep rebuild_index
	ringprof report --event call --json calls.rprof |
		jq -e '.rows[] | select(.function == "fibonacci") | .calls == 1973'
}

# The first release blamed the wrong thread in its list of waits, and named no span in callgrind.
# Those outputs must still add up as they did, and are then left out of the comparison. So is
# the short list at the top of an annotation, which went by Self; the listing below it has every line.
expect_corrections() {
	local file sums='[.total, (.rows | map(.count) | add)]'
	for file in released/*--event\ {off-cpu,wall}\ --longest\ --json; do
		[[ $(grep -v ^status "$file" | jq -c "$sums") == "$(grep -v ^status "today/${file#*/}" | jq -c "$sums")" ]]
	done
	for file in released/*--event\ {span,marker,counter}\ -f\ callgrind; do
		[[ $(grep ^summary "$file") == "$(grep ^summary "today/${file#*/}")" ]]
	done
	sed -i '/Hottest \(lines\|instructions\)$/,/^$/d' {released,today}/*\ annotate\ *
	rm {released,today}/*--event\ {{off-cpu,wall}\ --longest*,{span,marker,counter}\ -f\ callgrind}
}

@test "released profiles: every view and export of every kind is the same" {
	cat rotated-*.rprof >segments.rprof
	(($(find . -name 'rotated-*' | wc -l) > 1 && $(find . -name 'flight-*' | wc -l) > 0))
	for kind in cpu off-cpu syscall sched:sched_process_exit kprobe:__x64_sys_getppid \
		"uprobe:$RELEASE/build/programs/waiting:probed" \
		page-faults marker span counter call stall; do
		"$old" info --json ./*.rprof | jq -e --arg kind "$kind" '.events[$kind] > 0' >/dev/null
	done

	local profiles=("$PWD"/{cpu,perf,private,waits,asleep,events,machine}.rprof
		"$PWD"/{markers,server,calls,flight,segments}.rprof)
	cd "$BATS_TEST_TMPDIR"
	"$ROOT/tests/released/outputs" "$old" released "${profiles[@]}"
	"$ROOT/tests/released/outputs" ringprof today "${profiles[@]}"
	expect_corrections
	# The first release gave some advice that could not help.
	diff -r -I '^ *what helps: ' released today | cut -c-300 | head -n 100 >differences
	cat differences
	[[ ! -s differences ]]

	# Equal refusals would prove nothing, so each view and format must have worked somewhere.
	grep -lax 'status 0' today/*\ * >succeeded
	for way in 'report.* --'{flat,graph,tree,callers,longest,processes,stalls} \
		'--by '{line,process,event} info script diff 'annotate --asm' \
		'-f '{folded,pprof,speedscope,callgrind,flamegraph,firefox,chrome,ctf,syscap,zipkin}; do
		grep -qe "$way" succeeded || { echo "never worked: $way" && false; }
	done
}

# json_keys READER PROFILE: the keys in what the commands print as JSON, but for those that depend
# on what happened during the recording.
json_keys() {
	local command
	for command in info 'annotate serve' "diff $2" 'report --'{flat,graph,tree,callers} \
		'report --'{processes,stalls,'longest --event span'}; do
		# shellcheck disable=SC2086 # it holds several words
		"$1" $command --json "$2" | jq -r --arg command "${command/ $2/}" '
			del((.events, .truncated, .truncated_in, .lost_by_cause, .rows[]?.during)[]?) | paths |
			"\($command): \(map(strings) | .[-2:] | join("."))"'
	done | sort -u
}

@test "released JSON keys: today's own recordings have them all" {
	json_keys "$old" server.rprof >"$BATS_TEST_TMPDIR/released"
	grep -x 'info: lost' "$BATS_TEST_TMPDIR/released"
	run -0 comm -23 "$BATS_TEST_TMPDIR/released" <(json_keys ringprof ../today/server.rprof)
	[[ $output == '' ]]
}

commands() {
	"$1" --help | sed -En '/^Commands:/,/^$/s/^  ([a-z]+) .*/\1/p' | sort
}

# options COMMAND: those that the released help lists, and those in the command's table.
options() {
	{
		"$old" "$1" --help | sed -En 's/^  (-\S*( \S+)*).*/ \1/p' | grep -oE ' --?[a-zA-Z][a-z-]*'
		sed -En 's/.*\{ "([a-z-]+)", [a-z]+_argument.*/ --\1/p' "$RELEASE/userspace/cli/$1.c"
	} | sort -u
}

# takes READER COMMAND OPTION: how it treats the option. No command line here gets to run.
takes() {
	local said
	if "$1" "$2" "$3" -h --no-such-option >/dev/null 2>&1; then
		[[ $3 != --* ]] || said=$("$1" "$2" "$3=1" -h 2>&1 >/dev/null || true)
		[[ $3 != --* || $said == *'takes no value'* ]] && echo 'no value' || echo 'perhaps a value'
	else
		"$1" "$2" "$3" 2>&1 | grep -o 'needs a value' || echo unknown
	fi
}

@test "released commands and options: all remain, and take a value or not as they did" {
	local command option checked=0 before now
	[[ $(commands "$old" | wc -l) == 14 ]]
	[[ $(comm -23 <(commands "$old") <(commands ringprof)) == '' ]]
	for command in $(commands "$old"); do
		ringprof "$command" --help >/dev/null
		ringprof "$command" -h >/dev/null
		for option in $(options "$command"); do
			before=$(takes "$old" "$command" "$option") now=$(takes ringprof "$command" "$option")
			[[ $before != unknown && $now == "$before" ]] ||
				{ echo "$command $option: $before, and now $now" && false; }
			checked=$((checked + 1))
		done
	done
	((checked == 193))
}
