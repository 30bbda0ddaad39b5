#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Programs that use <ringprof/sdk.h>, recorded through perf events.

bats_require_minimum_version 1.5.0
load ../work
load ../sdk
load perf

setup_file() {
	probe_perf
}

setup() {
	needs_perf
	source=perf
	cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
	[[ -z ${waiter:-} ]] || kill "$waiter" 2>/dev/null || true
	[[ -z ${open_folder:-} ]] || rm -rf "$open_folder"
}

needs_root() {
	((EUID == 0)) || skip "needs root"
}

@test "sdk: every sort of marker arrives with its fields, from the first line of main" {
	listen -F 0 --markers -- "$speak" each
	diff <(each_note) <(notes)
	[[ $(count .lost) == 0 ]]
}

@test "sdk: a recorder of the whole machine takes nothing from another's command" {
	needs_root
	ringprof record --source perf -a -F 0 --markers -o all.rprof 2>/dev/null 3>&- &
	waiter=$!
	await test -e all.rprof
	for _ in 1 2 3 4 5; do
		listen -F 0 --markers -- "$speak" each
		diff <(each_note) <(notes)
		run ! grep 'no recorded program has markers' said
	done
}

@test "sdk: globs choose markers, and without --markers there are none" {
	listen -F 0 --markers='db.*,hello %s*' -- "$speak" each
	diff <(each_note | grep -E '=(db|hello)') <(notes)
	[[ $(listen -F 0 -- "$speak" active each) == active && $(notes) == '' ]]
	[[ $("$speak" active each) == inactive ]]
	[[ $(RINGPROF_SDK=off listen -F 0 --markers -- "$speak" active each) == inactive ]]
	grep -q 'no recorded program has markers' said
	run -2 ringprof record --markers=a,,b -- true
}

@test "sdk: threads and forked children are heard, each under its own id" {
	listen -F 0 --markers -- "$speak" family
	ringprof script -F pid,tid,event | awk '/marker/ { print $1 }' | sort | uniq -c >threads
	[[ $(grep -c '^ *100 ' threads) == 5 && $(wc -l <threads) == 5 ]]
	[[ $(sed 's|.* ||; s|/.*||' threads | sort -u | wc -l) == 2 ]]
}

@test "sdk: a plugin with its own copy can be loaded and unloaded" {
	listen --markers -- "$speak" plugin each
	diff <(printf 'marker: name=plugin ran\n%.0s' 1 2 && each_note) <(notes)
	read_back profile
	(($(samples profile ';plugin_run;in plugin_\[l\];work;burn') > 0))
}

@test "sdk: labels stand in their true place, and one that longjmp left behind does not show" {
	listen --symbols full -- "$speak" labels
	read_back profile
	nested=';main;labels;first_\[l\];second_\[l\];inlined_\[i\];third 3_\[l\];work;burn'
	(($(samples profile "$nested") > 0 && $(samples profile ';labels;leaf;leaf_\[l\]$') > 0))
	(($(samples profile ';labels;over_leftovers;work;burn') > 0))
	(($(samples profile ';labels;.*work;burn') ==
		$(samples profile "$nested|;labels;over_leftovers;work;burn")))
}

@test "sdk: C++ has it in templates and lambdas, and an exception ends scopes" {
	listen --markers -- "$PROGRAMS/sdk-scopes"
	diff - <(notes) <<-'END'
		marker: name=inline
		counter: name=template value=1
		counter: name=template value=2.5
		marker: name=computed size=8
		span: name=thrown
	END
	read_back profile
	(($(samples profile ';main;[^;]*thrower[^;]*;throwing_\[l\];burn') > 0))
	(($(samples profile ';main;burn') > 0))
}

@test "sdk: the server's labels cover its requests, and its stall has its stack" {
	listen -- "$PROGRAMS/sdk-server" 40
	read_back profile
	(($(samples profile ';handle;PUT_\[l\];burn') > 0))
	(($(samples profile ';handle;GET_\[l\];burn') > 0 && $(samples profile ';handle;burn') == 0))
	ringprof report --stalls -n 0 | grep -q 'running in burn < rebuild_index < serve'
}

@test "sdk: a full buffer drops and counts" {
	listen -F 0 --markers --buffer 64K -- "$speak" flood
	(($(count .events.marker) + $(count .lost_by_cause.program) == 50000))
	(($(count .lost) == $(count .lost_by_cause.program)))
}

@test "sdk: a program pauses and resumes its own recording, also under --paused" {
	for steps in '-- SPEAK pause unwanted resume wanted pause unwanted' \
		'--paused -- SPEAK unwanted resume wanted pause unwanted'; do
		read -ra words <<<"$steps"
		listen --markers "${words[@]/SPEAK/$speak}"
		read_back profile
		(($(samples profile ';wanted;work') > 0 && $(samples profile ';unwanted') == 0))
		[[ $(notes) == 'marker: name=wanted' ]]
	done
}

@test "sdk: ringprof_dump() has a flight recorder write what it has" {
	start_waiting ringprof record --source perf -F 0 --markers --last 600 -o last.rprof -- \
		"$speak" each dump await
	await compgen -G 'last?*.rprof'
	echo >go
	wait "$waiter"
	diff <(each_note) <(notes last?*.rprof)
}

@test "sdk: a running process shows its markers, and two recorders get what each asks for" {
	needs_root
	start_waiting "$speak" await each
	run -0 ringprof list -p "$waiter"
	grep -qx 'db.query  *span' <<<"$output"
	grep -qx 'hello %s %d  *marker' <<<"$output"
	[[ $(ringprof list -p "$waiter" db. | awk '{ print $2 }' | xargs) == 'span counter event' ]]
	for globs in '*' load; do
		ringprof record --source perf -F 0 --markers="$globs" -o "${#globs}.rprof" -p "$waiter" 3>&- &
		recorders+=($!)
		await test -e "${#globs}.rprof"
	done
	echo >go
	wait "${recorders[@]}"
	diff <(each_note) <(notes 1.rprof)
	[[ $(notes 4.rprof) == 'counter: name=load value=0.25' ]]

	run -1 ringprof list -p $$
	[[ $output == *'does not use the SDK'* ]]
}

@test "sdk: a user without privileges records a command's markers and calls" {
	needs_root
	(($(</proc/sys/kernel/perf_event_paranoid) <= 2)) || skip "perf events are for root only here"
	open_folder=$(mktemp -d /tmp/ringprof-test.XXXXXX)
	cp "$ROOT"/build/{ringprof,libringprof-calls.so} "$speak" "$PROGRAMS/sdk-counted" "$open_folder"
	chown -R 65534 "$open_folder"
	cd "$open_folder"
	setpriv --reuid 65534 --regid 65534 --clear-groups ./ringprof record --source perf -F 0 \
		--markers --calls -- sh -c './sdk-speak each; ./sdk-counted'
	diff <(each_note) <(notes)
	[[ $(calls fibonacci) == 1973 ]]
}

@test "sdk: ctl turns markers on and off" {
	start_waiting ringprof record --source perf -F 0 -- "$speak" await each
	await test -e profile.rprof
	ringprof ctl -p "$waiter" enable 'db.*'
	ringprof ctl -p "$waiter" disable db.row
	echo >go
	wait "$waiter"
	diff <(each_note | grep name=db.qu) <(notes)
}

@test "sdk: a program that scribbles over its buffers harms only its own markers" {
	listen -F 0 --markers -- "$speak" scribble
	grep -q 'sdk-speak ([0-9]*) has damaged a buffer' said
	(($(count .lost_by_cause.reader) >= 2))
	notes | grep -qx 'marker: name=after scribbling'
	listen -F 0 --markers -- sh -c "'$speak' scribble-board && '$speak' each"
	diff <(each_note) <(notes | tail -n 7)
}

@test "sdk: a program that dies while it writes leaves all that it had finished" {
	run -137 ringprof record --source perf -F 0 --markers -- "$speak" die-writing
	[[ $(notes) == $'span: name=fatal state=unfinished\nmarker: name=last words' ]]
	[[ $(count .lost) == 0 ]]
}

@test "sdk: RINGPROF_DISABLE leaves nothing behind, and no unused variable" {
	for source in server.c scopes.cc; do
		gcc -c -O0 -Wall -Wextra -Werror -DRINGPROF_DISABLE -I"$ROOT/userspace/sdk" \
			"$ROOT/tests/programs/sdk/$source" -o disabled.o
		run -1 grep -c -i ringprof_ disabled.o
	done
}
