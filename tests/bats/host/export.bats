#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The export command and the shape of its files. tests/bats/consumers loads them in real viewers.

bats_require_minimum_version 1.5.0

FORMATS=(flamegraph svg folded pprof speedscope firefox chrome callgrind ctf syscap)

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	mkdir work && cd work || return
	set -o pipefail
	profile <"$ROOT/tests/profiles/service.txt"
}

profile() {
	"$TOOLS/make_profile" profile.rprof
}

@test "folded stacks have the thread, suffixes and weighted counts" {
	diff - <(ringprof export -f folded) <<-'END'
		kworker/0:1;ret_from_fork_[k];worker_thread_[k] 15
		shop;[truncated];libfoo.so+0x1234 4
		shop;_start;main;next_token 15
		shop;_start;main;parse 10
		shop;_start;main;parse;next_token_[i] 30
		shop;_start;main;walk;visit;walk;visit;walk 20
		shop;_start;main;write;do_syscall_64_[k];vfs_write_[k] 15
		worker;start_thread;shop::Cart<std::pair<int, long>>::total(std::vector<int> const&) const 25
		worker;start_thread;walk;render_[j] 16
	END
}

@test "folded stacks keep their depth and counts under hostile names" {
	profile <"$ROOT/tests/profiles/hostile.txt"
	[ "$(ringprof export -f folded | awk -F';' '{ n = split($NF, w, " "); print NF ":" w[n] }' | xargs)" = \
		'3:4 3:1 5:2 4:7 3:5 3:6 4:12' ]
}

@test "folded counts are microseconds for waits, and events for marks" {
	profile <"$ROOT/tests/profiles/events.txt"
	[ "$(ringprof export -f folded --event off-cpu)" = 'shop;main;wait_for_lock 40000' ]
	[ "$(ringprof export -f folded --event marker)" = 'shop;main;announce 1' ]
}

@test "fractions of a period add up instead of being rounded away" {
	printf 'weight=1400us main;f%s 1\n' {0..9} | profile
	[ "$(ringprof export -f folded | awk '{ sum += $NF } END { print sum }')" = 14 ]
	[ "$(ringprof export -f firefox | jq '.threads[0].samples.data | length')" = 14 ]
	ringprof export -f callgrind | grep -x 'summary: 14'
}

@test "filters apply, and files merge" {
	[ "$(ringprof export -f folded --comm 'kw*' profile.rprof - < <(cat profile.rprof))" = \
		'kworker/0:1;ret_from_fork_[k];worker_thread_[k] 30' ]
}

@test "the output's name decides the format, unless -f does" {
	for pair in flamegraph:a.html svg:a.svg folded:a.folded pprof:a.pb.gz pprof:a.pprof chrome:a.trace.json \
		speedscope:a.speedscope.json firefox:a.firefox.json callgrind:callgrind.out.1 \
		callgrind:a.callgrind ctf:a.ctf syscap:a.syscap; do
		ringprof export -o "./${pair#*:}"
		ringprof export -f "${pair%:*}" -o "${pair%:*}-named.html"
		diff -r "${pair#*:}" "${pair%:*}-named.html"
	done
}

@test "bad usage says what to do, and writes nothing" {
	run -2 ringprof export
	[[ $output == *'-f FORMAT'* ]]
	run -2 ringprof export -f flamegrph
	[[ $output == *"did you mean 'flamegraph'"* ]]
	run -2 ringprof export -f xml
	[[ $output == *'pprof, speedscope'* ]]
	run -2 ringprof export -o out.json
	[[ $output == *'firefox, chrome, speedscope or zipkin'* ]]
	run -2 ringprof export -o out.png
	run -2 ringprof export -f ctf
	run -2 ringprof export -f folded -o profile.rprof
	[[ $output == *'will not overwrite the profile'* ]]
	[ "$(ls -A)" = profile.rprof ]
}

@test "binary formats go to a pipe but not to a terminal" {
	in_terminal() {
		/usr/bin/python3 -c 'import os, pty, sys
sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))' "$@" </dev/null
	}
	for format in pprof syscap; do
		run -2 in_terminal ringprof export -f $format
		[[ $output == *'not for a terminal'* ]]
	done
	run -0 in_terminal ringprof export -f folded
	ringprof export -f pprof | gzip -d | grep -ac next_token
}

@test "a failed export leaves the old output, and nothing else" {
	echo precious >out.html
	run -1 ringprof export -o out.html missing.rprof
	run -1 bash -c 'ulimit -f 1; ringprof export -o out.html'
	[[ $output == 'ringprof: cannot write out.html: File too large'* ]]
	[ "$(<out.html)" = precious ]

	ringprof export -o old.ctf --comm worker
	before=$(cat old.ctf/* | cksum)
	run -1 bash -c 'ulimit -f 2; ringprof export -o old.ctf'
	run -1 bash -c 'ulimit -f 2; ringprof export -o new.ctf'
	[ "$(cat old.ctf/* | cksum)" = "$before" ]
	[ "$(find . -mindepth 1 | sort | xargs)" = \
		'./old.ctf ./old.ctf/metadata ./old.ctf/stream ./out.html ./profile.rprof' ]
}

@test "a place that cannot be written is an error" {
	run -1 ringprof export -o nowhere/out.html
	[[ $output == *'nowhere/out.html: No such file or directory'* ]]
	run -1 ringprof export -f folded -o /dev/full
	[[ $output == *'No space left'* ]]
	run -1 bash -c 'ringprof export -f folded >/dev/full'
	run -1 ringprof export -f ctf -o .
	[[ $output == *'holds other files'* ]]
}

@test "replacing an output keeps its mode and the link to it" {
	install -m 600 /dev/null real.folded
	ln -s real.folded link.folded
	ringprof export -o link.folded
	[ -L link.folded ]
	[ "$(stat -c %a real.folded) $(wc -l <real.folded)" = '600 9' ]
}

@test "a closed pipe is quiet" {
	"$TOOLS/make_profile" profile.rprof --synthetic 2000 1000
	for signal in '' "trap '' PIPE;"; do
		for command in 'export -f folded' 'export -f chrome' script; do
			run -0 --separate-stderr bash -c "$signal ringprof $command | head -c 1"
			[ -z "$stderr" ]
		done
	done
}

@test "every format takes hostile names, every kind of event, and an empty selection" {
	for name in hostile events server calls; do
		profile <"$ROOT/tests/profiles/$name.txt"
		for filter in --no-inline --pid=1; do
			for format in "${FORMATS[@]}"; do
				ringprof export -f "$format" -o "$format" $filter
			done
			jq -e . speedscope firefox chrome >/dev/null
			sed -n '/^<script id="data"/,/^<\/script>/p' flamegraph | sed '1d;$d' | jq -e .frames >/dev/null
			[ "$(grep -ci '</script' flamegraph)" = 2 ]
			run -1 grep -l $'\e' flamegraph folded speedscope firefox chrome callgrind ctf/metadata
			gzip -t <pprof
		done
	done
}

@test "a heavy sample is repeated in order where there are no weights, up to a limit" {
	profile <<-'END'
		weight=5ms main 1
		time=2ms main 1
	END
	[ "$(ringprof export -f firefox | jq -c '[.threads[0].samples.data[][1]]')" = '[0,0.4,0.8,1.2,1.6,2]' ]
	profile <<<'weight=1000h main 1'
	run -1 ringprof export -o out.syscap
	[[ $output == *'-f pprof'* ]]
}

@test "chrome joins jittered samples into one slice, and leaves real gaps" {
	profile <<-'END'
		time=500us main 1
		time=1100us main 1
		time=2900us main 1
		time=10ms main 1
	END
	[ "$(ringprof export -f chrome | jq -c '[.traceEvents[] | select(.ph == "X") | [.ts, .dur]]')" = \
		'[[500,3000],[10000,1000]]' ]
}

@test "programs that shared a pid keep their own timelines" {
	profile <<-'END'
		comm=sh main 1
		comm=cc1 exec=1ms main 5
	END
	[ "$(ringprof export -f chrome |
		jq -c '[.traceEvents[] | select(.name == "process_name") | [.args.name, .pid]]')" = \
		'[["cc1",100],["sh",10000000]]' ]
}

@test "wall time makes samples of waits, and a sum of short waits is no slice" {
	profile <"$ROOT/tests/profiles/server.txt"
	[ "$(ringprof export -f firefox --event wall | jq '[.threads[].samples.data[]] | length')" = 357 ]
	[ "$(ringprof export -f firefox | jq '[.threads[].samples.data[]] | length')" = 105 ]
	[ "$(ringprof export -f firefox --event 'sched:*' | jq '[.threads[].samples.data[]] | length')" = 3 ]
	[ "$(ringprof export -f speedscope --event wall | jq '[.profiles[].weights[]] | add')" = 357000000 ]
	[ "$(ringprof export -f chrome | jq -c '[.traceEvents[] | select(.cat == "off-cpu") | .args.state]')" = \
		'["io","sleep"]' ]
}

@test "spans and markers have their names in place of stacks" {
	profile <"$ROOT/tests/profiles/server.txt"
	[ "$(ringprof export -f folded --event span | paste -sd'|')" = \
		'client;ask 5000|server;GET / 30000|server;POST /save 200000|server;flush 150000' ]
	[ "$(ringprof export -f folded --event marker | paste -sd'|')" = \
		'machine;disk is slow 1|server;saved 1' ]
}

@test "zipkin has a trace for each outermost span, and refuses a profile without any" {
	run -1 ringprof export -o out.zipkin.json
	[[ $output == *RINGPROF_SPAN* && ! -e out.zipkin.json ]]
	profile <"$ROOT/tests/profiles/server.txt"
	[ "$(ringprof export -f zipkin | jq -c 'group_by(.traceId) | map(map(.name))')" = \
		'[["GET /"],["flush","POST /save"],["ask"]]' ]
	profile <"$ROOT/tests/profiles/calls.txt"
	[ "$(ringprof export -f zipkin --event call | jq -c '[(map(.id) | unique), map(.parentId // empty)] | map(length)')" = \
		'[9,7]' ]
}
