#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Profiles with so many events that they are summed while they are read. The totals must be those
# of `script`, which reads every event, or of the files one by one, which are too small to be summed.

bats_require_minimum_version 1.5.0

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	for minute in {0..7}; do
		"$TOOLS/make_profile" "$minute.rprof" --minute "$minute" 60000 300
	done
	"$TOOLS/make_profile" calls.rprof <<-'END'
		kind=syscall weight=100us
		field=name:nanosleep main;nap 200000
		field=name:write comm=writer pid=7 main;write 100000
		field=name:write weight=9s main;stall 1
	END
}

setup() {
	cd "$BATS_FILE_TMPDIR" || return
}

# Adds up lines that end in a number.
add_up() {
	awk '{ count = $NF; $NF = ""; sums[$0] += count } END { for (key in sums) print key sums[key] }' |
		sort
}

one_by_one() {
	for file in [0-7].rprof; do
		"$@" "$file"
	done | add_up
}

self_by() {
	ringprof report --json --by "$@" | jq -r --arg key "$1" '.rows[] | select(.self > 0) |
		"\(.[$key]) \(.self)"'
}

@test "folded stacks are those of the files one by one, also through a pipe" {
	expected=$(one_by_one ringprof export -f folded)
	(($(wc -l <<<"$expected") == 300))
	[[ $(ringprof export -f folded [0-7].rprof | sort) == "$expected" ]]
	[[ $(cat [0-7].rprof | ringprof export -f folded - | sort) == "$expected" ]]
}

@test "reports by function, thread and CPU are those of the files one by one" {
	for key in function tid cpu comm; do
		[[ $(self_by "$key" [0-7].rprof | sort) == "$(one_by_one self_by "$key")" ]]
	done
}

@test "filters on threads and CPUs keep what they keep of the files one by one" {
	for filter in --tid=103 --cpu=2; do
		expected=$(one_by_one ringprof export -f folded "$filter")
		[[ $expected && $(ringprof export -f folded "$filter" [0-7].rprof | sort) == "$expected" ]]
	done
}

@test "--time counts from the first file, in whatever order they come" {
	[[ $(ringprof export -f folded --time 300,360 {7..0}.rprof) == \
		"$(ringprof export -f folded 5.rprof)" ]]
	ringprof report --time 300,360 {7..0}.rprof | grep -F 'the filters keep 12.5%'
	run -0 ringprof report --time 900, [0-7].rprof
	[[ $output == *"none of the profile's 480,000 events"* ]]
}

@test "system calls keep their number, and one that a time range cuts keeps its part" {
	ringprof report --json --by name calls.rprof | jq -e '[.rows[] | [.name, .self, .count]] ==
		[["nanosleep", 20000000, 200000], ["write", 19000000, 100001]]'
	run -0 ringprof export -f folded --time 29,32 calls.rprof
	[[ $output == $'demo;main;stall 2000000\nwriter;main;write 1000000' ]]
}

@test "diff knows the noise of summed samples: it marks 3% more of 150,000, and not 0.1%" {
	printf 'main;grown 150000\nmain;same 150000\n' | "$TOOLS/make_profile" old.all
	printf 'main;grown 154500\nmain;same 150150\n' | "$TOOLS/make_profile" new.all
	ringprof diff --json old.all new.all | jq -e '[.rows[] | select(.significant).function] == ["grown"]'
}

@test "a flame graph of too many samples has all of them, in steps of time" {
	"$TOOLS/make_profile" timed.all --synthetic 1200000 300
	ringprof export -o long.html timed.all
	grep -E '"subtitle": ?"cpu, [^"]*, in steps of [0-9.]+ m?s"' long.html >/dev/null
	python3 - <<-'END'
		import base64, gzip, json, re
		page = json.loads(re.search(r'(?s)application/json">(.*?)</script>', open("long.html").read())[1])
		numbers = [sum((byte & 127) << 7 * at for at, byte in enumerate(number)) for number in
		           re.findall(rb"[\x80-\xff]*[\x00-\x7f]", gzip.decompress(base64.b64decode(page["packed"])))]
		[cpu] = page["headings"]
		events = numbers[page["stacks"] + page["stackFrames"]:][:4 * cpu["events"]]
		assert cpu["events"] < 1_000_000 and sum(events[3::4]) == 1_200_000 * cpu["perUnit"]
		assert all(delay % page["step"] == 0 for delay in events[4::4])
	END
}

@test "a stall that is written after its samples were summed is still explained" {
	printf 'main;other 298000\nmain;culprit 2000\n' | "$TOOLS/make_profile" before.all
	echo 'kind=stall time=298s weight=2s - 1' | "$TOOLS/make_profile" stall.all
	ringprof report before.all stall.all | grep -E '2\.00 s +running +in culprit'
}

@test "--comm takes no other process for one that a later file renames" {
	echo 'pid=1 comm=filler main;fill 300000' | "$TOOLS/make_profile" first.all
	printf 'pid=2 comm=pool process=idle main;own 10\npid=3 comm=pool process=other main;foreign 50\n' |
		"$TOOLS/make_profile" second.all
	echo 'pid=2 comm=pool process=worker main;own 5' | "$TOOLS/make_profile" third.all
	run -0 ringprof export -f folded --comm worker {first,second,third}.all
	[[ $output == 'pool;main;own 15' ]]
}

@test "waits before a time range stay out of it, however much they add up to" {
	echo 'kind=off-cpu weight=1ms main;nap 300000' | "$TOOLS/make_profile" early.all
	for thread in {1..300}; do
		echo "kind=off-cpu tid=$thread time=0s weight=7000000s main;sleep 1"
	done | "$TOOLS/make_profile" long.all
	echo 'kind=off-cpu time=7500000s weight=1s main;late 1' | "$TOOLS/make_profile" late.all
	run -0 ringprof export -f folded --time 7400000, {long,early,late}.all
	[[ $output == 'demo;main;late 1000000' ]]
}
