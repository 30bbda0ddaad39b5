#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Each export is loaded by the program that it is meant for, whose figures must be report's.
# A function NAME_rows prints what that program says, as lines of: function, self, total.
# bats file_tags=core

bats_require_minimum_version 1.5.0
load ../await

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	for name in service hostile events server calls; do
		"$TOOLS/make_profile" $name.rprof <"$ROOT/tests/profiles/$name.txt"
	done
	cat service.rprof hostile.rprof >both.rprof
}

setup() {
	cd "$BATS_FILE_TMPDIR" || return
	VIEWERS=$ROOT/tests/viewers
	OUT=$BATS_TEST_TMPDIR/out
	# A socket's path must be short.
	PROFILER_CLI_SESSION_DIR=$(mktemp -d /tmp/ringprof-test.XXXXXX)
	export PROFILER_CLI_SESSION_DIR PROFILER_CLI_NO_SYMBOLICATE=1
	set -o pipefail
}

teardown() {
	[[ ! -v FIREFOX ]] || node "$FIREFOX" stop --all
	rm -r "$PROFILER_CLI_SESSION_DIR"
}

# Adds up the rows of each function.
add_rows() {
	awk -F'\t' '{ self[$1] += $2; total[$1] += $3 }
		END { for (f in self) printf "%s\t%.0f\t%.0f\n", f, self[f], total[f] }' | LC_ALL=C sort
}

report_rows() {
	ringprof report --flat --json --limit 0 --min-percent 0 "$@" |
		jq -r '.rows[] | "\(.function)\t\(.self)\t\(.total)"'
}

# Turns lines of a count and then frames, the innermost first, into rows.
rows_of_stacks() {
	awk -F'\t' '{ delete seen; for (i = 2; i <= NF; i++)
		if (!seen[$i]++) print $i "\t" (i == 2 ? $1 : 0) "\t" $1 }'
}

# agrees COMMAND...: its rows are report's for both.rprof.
agrees() {
	report_rows both.rprof | add_rows >"$OUT.report"
	"$@" | add_rows >"$OUT.viewer"
	grep -qx $'main\t0\t127' "$OUT.report"
	diff "$OUT.report" "$OUT.viewer"
}

@test "svg: an XML parser finds report's totals, in boxes of those widths" {
	svg_stacks() {
		/usr/bin/python3 "$VIEWERS/svg.py" "$OUT.svg" | rows_of_stacks
	}
	ringprof export -o "$OUT.svg" both.rprof
	agrees svg_stacks
	ringprof diff --flamegraph "$OUT.svg" service.rprof both.rprof
	grep -q '<title>all (150 ms → 187 ms)' "$OUT.svg"
}

@test "folded: flamegraph.pl has report's totals" {
	ringprof export -f folded both.rprof >"$OUT"
	perl "$(dpkg -L libdevel-nytprof-perl | grep '/flamegraph.pl$')" --minwidth 0 "$OUT" \
		>"$OUT.svg" 2>"$OUT.errors"
	[ ! -s "$OUT.errors" ]
	grep -q '<title>all (187 samples' "$OUT.svg"

	# It draws each call path apart, so recursion would count twice. It spells <> as ().
	sed -n 's/.*<title>\(.*\) (\([0-9]*\) samples\?, .*<\/title>.*/\1\t0\t\2/p' "$OUT.svg" |
		sed 's/_\[[ijk]\]\t/\t/; s/&quot;/"/g; s/&amp;/\&/g' |
		add_rows >"$OUT.viewer"
	report_rows both.rprof | awk -F'\t' '$1 !~ /^(walk|visit)$/ { print $1 "\t0\t" $3 }' |
		sed 'y/;<>/:()/; s/ends in 12/ends in_12/' | add_rows >"$OUT.report"
	[ "$(wc -l <"$OUT.report")" -gt 20 ]
	LC_ALL=C comm -12 "$OUT.report" "$OUT.viewer" | diff "$OUT.report" -
}

pprof() {
	go tool pprof -symbolize=none -nodefraction=0 "$@"
}

pprof_rows() {
	pprof -top "$@" | sed -nE 's/ \((partial-)?inline\)$//
		s/^ *([0-9]+)(ms)? +[0-9.]+% +[0-9.]+% +([0-9]+)(ms)? +[0-9.]+%  (.*)/\5\t\1\t\3/p'
}

@test "pprof: go tool pprof has report's totals, in samples and in time" {
	ringprof export -o "$OUT.pb.gz" both.rprof
	agrees pprof_rows -sample_index=samples "$OUT.pb.gz"
	agrees pprof_rows -unit=ms "$OUT.pb.gz"
}

@test "pprof: labels, lines and waits arrive" {
	ringprof export -o "$OUT.pb.gz" service.rprof
	run -0 pprof -raw "$OUT.pb.gz"
	for label in 'host:[testhost]' 'kernel:[6.1.0-test]' 'env:[test]' 'zone:[a]' 'thread:[worker]' \
		'cgroup:[/system.slice/shop.service]' 'pid:[200' 'next_token src/token.h:5' \
		'/usr/bin/shop 0123abcd'; do
		[[ $output == *"$label"* ]]
	done
	pprof_rows -sample_index=samples -tagfocus thread=worker "$OUT.pb.gz" | grep -x $'walk\t0\t16'

	"$TOOLS/make_profile" "$OUT.rprof" <<<'tags=host=web1 main 1'
	ringprof export -o "$OUT.pb.gz" "$OUT.rprof"
	pprof -raw "$OUT.pb.gz" | grep -F 'host:[web1]'

	ringprof export --event off-cpu -o "$OUT.pb.gz" events.rprof
	pprof_rows -unit=ms "$OUT.pb.gz" | grep -x $'wait_for_lock\t40\t40'
	ringprof export --event span -o "$OUT.pb.gz" server.rprof
	pprof_rows -unit=ms "$OUT.pb.gz" | grep -x $'flush\t150\t150'
}

@test "speedscope: its table has report's totals" {
	ringprof export -o "$OUT.speedscope.json" both.rprof
	agrees node "$VIEWERS/speedscope.js" "$OUT.speedscope.json"
}

@test "speedscope: calls and spans are slices" {
	ringprof export -o "$OUT.speedscope.json" calls.rprof
	diff <(node "$VIEWERS/speedscope.js" "$OUT.speedscope.json" | add_rows) \
		<(printf '%s\t%s\t%s\n' fib 9 10 main 6 20 next 9 9 parse 1 4)
	ringprof export -o "$OUT.speedscope.json" --event span,syscall server.rprof
	node "$VIEWERS/speedscope.js" "$OUT.speedscope.json" | add_rows >"$OUT"
	grep -x $'POST /save\t50\t200' "$OUT"
	grep -x $'sys_fsync\t151\t151' "$OUT"
}

firefox() {
	node "$FIREFOX" "$@" --session test --json
}

# On a busy machine `load` gives up on its daemon, which then starts all the same.
firefox_load() {
	FIREFOX=$("$ROOT/scripts/setup-viewers" firefox)/dist/profiler-cli.js
	node "$FIREFOX" load "$1" --session test 3>&- || true
	await firefox thread list
	firefox thread list --limit 0 >"$OUT.threads"
}

firefox_rows() {
	firefox thread functions --limit 0 \
		--thread "$(jq -r '[.threads[].threadHandle] | join(",")' "$OUT.threads")" |
		jq -r '.functions[] | "\(.name)\t\(.selfSamples)\t\(.totalSamples)"'
}

@test "firefox: the Firefox Profiler has report's totals" {
	ringprof export -o "$OUT.firefox.json" both.rprof
	firefox_load "$OUT.firefox.json"
	agrees firefox_rows
	jq -e '.threads[] | select(.name == "worker") | .tid == 101 and .pid == "100"' "$OUT.threads"
}

@test "firefox: waits, calls and marks are markers with stacks, and counters arrive" {
	ringprof export -o "$OUT.firefox.json" events.rprof
	firefox_load "$OUT.firefox.json"
	firefox thread markers --thread t-0 | jq -r '.byType[] |
		"\(.markerName) \(.count) \(.durationStats.max) \(.topMarkers[0].hasStack)"' |
		LC_ALL=C sort >"$OUT"
	diff - "$OUT" <<-'END'
		inner 1 3 true
		off-cpu 2 20 true
		outer 1 8 true
		say "hi" 1 null true
		straddler 1 5 true
	END
	firefox counter list | jq -e '.counters[0] | .name == "queue" and (.graph | max) == 12'
}

@test "firefox: wall time is in the call tree" {
	ringprof export --event wall -o "$OUT.firefox.json" server.rprof
	firefox_load "$OUT.firefox.json"
	firefox_rows >"$OUT"
	grep -x $'POST\t0\t210' "$OUT"
	grep -x $'epoll_wait\t100\t100' "$OUT"
}

@test "script: the Firefox Profiler reads it as perf's" {
	"$TOOLS/make_profile" "$OUT.rprof" < <(grep -hv -e '^weight=' -e anonymous \
		"$ROOT"/tests/profiles/{service,hostile}.txt)
	ringprof script "$OUT.rprof" >"$OUT.txt"
	firefox_load "$OUT.txt"
	# It takes the offset off any name.
	diff <(report_rows "$OUT.rprof" | sed 's/+0x1234//' | add_rows) <(firefox_rows | add_rows)
}

callgrind_rows() {
	local row='^ *([0-9]+) +(\( *[0-9.]+%\))? +[^:]*:(.*) \[[^[]*(\[[a-z]*\])?\]$'
	callgrind_annotate --auto=no --threshold=100 "$1" | sed -nE "s/$row/\3\t\1\t0/p"
	callgrind_annotate --auto=no --threshold=100 --inclusive=yes "$1" | sed -nE "s/$row/\3\t0\t\1/p"
}

@test "callgrind: callgrind_annotate has report's totals" {
	without_threads() {
		callgrind_rows "$1" | grep -v '^\[thread '
	}
	ringprof export -o "$OUT.callgrind" both.rprof
	agrees without_threads "$OUT.callgrind"
	run -0 --separate-stderr callgrind_annotate --auto=no "$OUT.callgrind"
	[[ $output == *'187 (100.0%)  PROGRAM TOTALS'* && -z $stderr ]]
}

@test "callgrind: callgrind_annotate has the number of calls from each caller" {
	ringprof export -o "$OUT.callgrind" calls.rprof
	callgrind_annotate --auto=no --threshold=100 --tree=calling "$OUT.callgrind" | awk '
		/ \* / { caller = $(NF - 1) }
		/ > / && caller ~ /:/ { print caller, $(NF - 2), $(NF - 1) }' |
		sed 's,/usr/bin/demo:,,g' | LC_ALL=C sort >"$OUT"
	diff - "$OUT" <<-'END'
		fib fib (2x)
		fib next (1x)
		main fib (1x)
		main parse (1x)
		parse next (2x)
	END
}

perfetto_setup() {
	run --separate-stderr "$ROOT/scripts/setup-viewers" perfetto
	((status != 77)) || skip "$stderr"
	((status == 0))
	PERFETTO=$output
}

perfetto() {
	node "$VIEWERS/perfetto.js" "$PERFETTO" "$@"
}

PERFETTO_COMPLAINTS="select name from stats where value > 0 and severity != 'info'"

@test "chrome: Perfetto's slices add up to report's totals" {
	perfetto_setup
	ringprof export -o "$OUT.trace.json" both.rprof
	agrees perfetto "$OUT.trace.json" "$PERFETTO_COMPLAINTS" "
		select name || char(9) ||
			((dur - ifnull((select sum(dur) from slice where parent_id = s.id), 0)) / 1e6) ||
			char(9) ||
			iif(name in (select name from ancestor_slice(s.id)), 0, dur / 1e6)
		from slice s"
}

@test "chrome: Perfetto nests calls, and has waits, marks and counters" {
	perfetto_setup
	ringprof export -o "$OUT.trace.json" events.rprof
	perfetto "$OUT.trace.json" "$PERFETTO_COMPLAINTS" "
		select printf('%s %s %d %d %s', category, name, depth, dur / 1000000,
			ifnull(extract_arg(arg_set_id, 'args.stack'), '-'))
		from slice order by category, ts, depth" "
		select printf('%s %d', name, value)
		from counter join counter_track on track_id = counter_track.id order by ts" >"$OUT"
	diff - "$OUT" <<-'END'
		call outer 0 8 -
		call inner 1 3 -
		call straddler 0 5 -
		marker say "hi" 2 0 main;announce
		off-cpu off-cpu 0 20 main;wait_for_lock
		off-cpu off-cpu 0 20 main;wait_for_lock
		user main 0 10 -
		user work 1 10 -
		queue value 5
		queue value 12
		queue value 3
	END
}

@test "chrome: Perfetto has spans, system calls, and the machine's counter and log" {
	perfetto_setup
	ringprof export -o "$OUT.trace.json" --event span,syscall,counter,marker \
		--tid 0,100 --time 0.1, server.rprof
	perfetto "$OUT.trace.json" "$PERFETTO_COMPLAINTS" "
		select printf('%s %s %d %d', category, name, depth, dur / 1000000)
		from slice order by category, ts" "
		select printf('%s: %s %d', process.name, track.name, value) from counter
		join process_counter_track track on track_id = track.id join process using (upid)" >"$OUT"
	diff - "$OUT" <<-'END'
		marker saved 0 0
		marker disk is slow 0 0
		span POST /save 0 200
		span flush 1 150
		syscall fsync 0 151
		machine: memory used value 5000
	END
}

ctf_rows() {
	babeltrace2 "$1" | perl -nE '
		my @frames = map { s/\\(.)/$1/gr } /\[\d+\] = "((?:[^"\\]|\\.)*)"/g;
		say join "\t", (/weight = (\d+)/)[0] / 1e6, @frames' | rows_of_stacks
}

@test "ctf: babeltrace2's events add up to report's totals" {
	ringprof export -o "$OUT.ctf" both.rprof
	agrees ctf_rows "$OUT.ctf"
}

@test "ctf: every kind arrives with its time and fields" {
	ringprof export -o "$OUT.ctf" events.rprof
	run -0 babeltrace2 --clock-seconds --no-delta "$OUT.ctf"
	[ ${#lines[@]} = 19 ]
	grep -F '[1700000000.005000000] marker:' <<<"$output" |
		grep -F '{ name = "say \"hi\"", struct = 7, a_b = 1, a_b_ = 2 }'
	[ "$(grep -c 'off-cpu: .* weight = 20000000, .*{ state = "sleep" }' <<<"$output")" = 2 ]
}

@test "ctf: typed fields keep their types" {
	ringprof export -o "$OUT.ctf" server.rprof
	babeltrace2 "$OUT.ctf" >"$OUT"
	grep -F '{ name = "saved", bytes = 4096, delta = -3, ratio = 0.25, flags = 0x10, user = "ann" }' "$OUT"
	[ "$(grep -c 'sched:sched_switch: .*{ prev_comm = "server", next_comm = "client" }' "$OUT")" = 3 ]
}

@test "zipkin: Jaeger has the spans, their parents and their markers" {
	run --separate-stderr "$ROOT/scripts/setup-viewers" jaeger
	((status != 77)) || skip "$stderr"
	((status == 0))
	unshare -rn true || skip 'Jaeger needs a network namespace to itself'
	ringprof export -o "$OUT.zipkin.json" server.rprof
	unshare -rn "$VIEWERS/jaeger.py" "$output/jaeger-all-in-one" "$OUT.zipkin.json" 3>&- >"$OUT"
	diff - "$OUT" <<-'END'
		server|GET /|1700000000000000|30000||
		server|POST /save|1700000000100000|200000||
		server|ask|1700000000120000|5000||
		server|flush|1700000000150000|150000|POST /save|saved
	END
}

sysprof_rows() {
	"$VIEWERS/sysprof.py" "$1" | sed -n 's/^sample/1/p' | rows_of_stacks
}

@test "syscap: Sysprof's library names samples that add up to report's totals" {
	ringprof export -o "$OUT.syscap" both.rprof
	agrees sysprof_rows "$OUT.syscap"
}

@test "syscap: other events are marks and counters" {
	ringprof export -o "$OUT.syscap" events.rprof
	"$VIEWERS/sysprof.py" "$OUT.syscap" | grep -v ^sample | tr '\t' '|' | LC_ALL=C sort >"$OUT"
	diff - "$OUT" <<-'END'
		counter|queue|12.0
		counter|queue|3.0
		counter|queue|5.0
		mark|call|inner|3000000|name=inner
		mark|call|outer|8000000|name=outer
		mark|call|straddler|5000000|name=straddler
		mark|marker|say "hi"|0|name=say "hi" struct=7 a-b=1 a_b=2
		mark|off-cpu|off-cpu|20000000|state=sleep
		mark|off-cpu|off-cpu|20000000|state=sleep
		process|shop
	END
}
