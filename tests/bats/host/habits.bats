#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# What perf's users type works, or is answered with our spelling. guest/record.bats has -t, -u and fp.

load views
load perf

setup_file() {
	probe_perf
}

@test "report takes perf's spellings" {
	describe shop.rprof <"$ROOT/tests/profiles/service.txt"
	while IFS='|' read -r theirs ours; do
		# shellcheck disable=SC2086
		same "$(ringprof $theirs -i shop.rprof)" "$(ringprof $ours shop.rprof | grep '')"
	done <<-'END'
		report --stdio --no-children|report
		report --children|report --sort total
		report --children --tree|report --tree
		report --sort comm,dso,sym|report --by comm,module,function
		report -s overhead,symbol --children|report --sort total
		report --sort=srcline|report --by line
		report --dsos libc.so.6,[kernel.kallsyms]|report --module libc,kernel
		annotate --stdio parse|annotate parse
		script|script
		info|info
		export -f folded|export -f folded
	END
	run -1 cmp -s <(ringprof report shop.rprof) <(ringprof report --children shop.rprof)
}

@test "the rest is answered with our spelling" {
	while IFS='|' read -r typed advice; do
		# shellcheck disable=SC2086
		run -2 ringprof $typed
		[[ $output == *"$advice"* ]] || { echo "$typed: $output" && false; }
	done <<-'END'
		stat -e cycles true|keep 'perf stat'
		probe vfs_read|kprobe:FUNCTION
		lock contention|report --locks
		kmem record|kmem:kmalloc
		archive|just copy it
		record -G web|--cgroup PATH
		record -gm 64|--buffer SIZE
		record -c 1000|period=N
		record -e cycles:u|--user-only
		record -e cpu-clock:pppH|leave ':pppH' out
		record -e cpu-clock/period=5/|-F HZ
		record --call-graph lbr|dwarf,SIZE
		record -t 1 -p 1|choose one
		record -u no-such-user|no such user
		report --header-only|ringprof info
		report -g graph|--callers
		report --percent-limit=1|--min-percent
		report --sort weight|comm, dso and sym
		trace -s|--summary
	END
	run -1 ringprof record --source perf -t 4194303
	[[ $output == *'no such thread'* ]]
}

@test "record takes -g, --call-graph, -q and -e cpu-clock" {
	needs_perf
	# whole OPTION..: prints the percentage of whole stacks, of a deep recursion in a program without frame pointers.
	whole() {
		run -0 ringprof record --source perf --symbols table -q "$@" "$PROGRAMS/stacks-plain" 100 deep
		[[ $output != *samples,* ]]
		ringprof info --json | jq -e '(.events | keys) == ["cpu"] and .samples > 30' >/dev/null
		ringprof report --json | jq '100 - 100 * .truncated / .total | floor'
	}
	(($(whole -g -e cpu-clock) > 80))
	(($(whole --call-graph dwarf -F 0 -e cpu-clock) > 80))
	(($(whole --call-graph dwarf,4096) < 20))
}
