#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Folded stacks as input, and what is said of files that are neither those nor profiles.

load views
load perf

CLEAN='main;parse;next_[i] 30
main;parse 10
main;write;vfs_write_[k] 15
main;café (app.py:12);render_[j] 5
'
ROWS='[["next",30,30],["vfs_write",15,15],["parse",10,40],["render",5,5],["main",0,60],["write",0,15],["café (app.py:12)",0,5]]'

setup_file() {
	probe_perf
}

rows() {
	ringprof report --json "$@" | jq -c '.rows | map([.function, .self, .total])'
}

@test "every frame is a function, the suffixes keep their meanings, and no time is made up" {
	printf %s "$CLEAN" >a.folded
	same "$(rows a.folded)" "$ROWS"
	same "$(rows - <a.folded)" "$ROWS"
	same "$(ringprof report a.folded | head -n 1)" 'folded stacks: 60 samples'
	same "$(rows --no-inline --user-only -n 2 a.folded)" '[["parse",40,40],["write",15,15]]'
	same "$(rows -n 1 a.folded a.folded)" '[["next",60,60]]'
	ringprof report --json a.folded | jq -e '.duration_s == 0 and .unit == "samples" and (has("unit_ns") | not)'
}

@test "what export folded, it reads and folds alike, and every format takes it" {
	describe <"$ROOT/tests/profiles/service.txt"
	ringprof export -o a.folded
	ringprof export -f folded a.folded | cmp - a.folded
	for format in flamegraph svg pprof callgrind speedscope firefox chrome syscap; do
		ringprof export -f $format a.folded | zcat -f | grep -aq next_token || { echo $format && false; }
	done
}

@test "the ways in which files are saved give the same result" {
	printf %s "$CLEAN" >clean
	for edit in 's/$/\r/' '1s/^/\xef\xbb\xbf/' 's/^/\xef\xbb\xbf/' 's/ \([0-9]*\)$/\t\1/' 's/$/ \t/' 's/^/  /' G \
		's/ [0-9]*$/  &.0/' 's/ [0-9]*$/;&/' '1i# made by hand, version 2' '1i#comment' 's/ 30$/ 3e1/' \
		'2{s/10/4/p;s/4/6/}' '$amain;never 0'; do
		sed "$edit" clean >edited
		same "$edit: $(rows edited 2>&1)" "$edit: $ROWS"
	done
	same "$(tr '\n' '\r' <clean | rows -)" "$ROWS"
	same "$(head -c -1 clean | rows -)" "$ROWS"
}

@test "anything else is refused by its line or its kind, and other bytes are pointed out" {
	refused() {
		run -1 ringprof report bad
		[[ $output == *"$1"* ]] || { echo "$output" && false; }
	}
	for count in '' ' 1,234' ' -3' ',12' ' nan' ' 0x10'; do
		printf 'a;b 1\r\n\r\na;c%s\r\n' "$count" >bad
		refused 'line 3 does not end in a blank and a count'
	done
	printf 'a 1e400\n' >bad && refused 'line 1 passes the limit'
	{ yes 'a;' | head -n 9000 | tr -d '\n' && echo ' 1'; } >bad && refused '8,192 frames'
	printf 'a;b 1 2\na;c 3 0\n' >bad && refused 'two counts'
	printf %s "$CLEAN" | iconv -t UTF-16 >bad && refused UTF-16
	printf %s "$CLEAN" | gzip >bad && refused gunzip
	printf '\n\n' >bad && refused 'no folded stacks'
	run -1 timeout 10 ringprof report /dev/zero
	printf %s "$CLEAN" | iconv -t LATIN1 >latin
	run -0 ringprof report latin
	[[ $output == *'line 4: bytes that are not printable UTF-8'*'caf? '* ]]
}

@test "what needs times, threads or addresses refuses them" {
	printf %s "$CLEAN" >a.folded
	describe <<<'main 1'
	for words in info script 'annotate main' 'symbolize -o a.folded' 'report --timeline' 'report --processes' \
		'report --time 0,1' 'report --comm main' 'report profile.rprof'; do
		# shellcheck disable=SC2086
		run -1 ringprof $words a.folded
		[[ $output == *'folded stacks have only names and counts'* ]]
	done
	same "$(<a.folded)" "${CLEAN%?}"
}

@test "diff compares their samples, also with a profile's, and knows noise from change" {
	printf 'main;same 1000\nmain;slower 1000\n' >old.folded
	printf 'main;same 1020\nmain;slower 1500\n' >new.folded
	describe <<<$'rate=99\nmain;same 1020\nmain;slower 1500'
	for new in new.folded profile.rprof; do
		same "$(ringprof diff --json old.folded $new | jq -c '[.unit, (.rows[] | [.function, .old, .new, .significant])]')" \
			'["samples",["slower",1000,1500,true],["same",1000,1020,false]]'
	done
	ringprof diff old.folded profile.rprof | grep -q 'do not state their rate.*--shares'
}

@test "a perf.data is recognised, and the pipeline in the error keeps every sample" {
	needs_perf
	for stacks in '--call-graph dwarf' ''; do
		# shellcheck disable=SC2086
		perf record -q -e cpu-clock -F 499 $stacks -o 'my perf.data' "$PROGRAMS/work-a" spin w 200
		run -1 ringprof report 'my perf.data'
		[[ $output == *'recorded by perf'* ]]
		sh -c "${lines[1]#*: }"
		same "$(ringprof report --json perf.folded | jq -c '[.total, .rows[0].function]')" \
			"[$(perf script -i 'my perf.data' -F tid -G | wc -l),\"hot_a\"]"
		[[ -z $stacks ]] || grep -q ';main;spin;outer;hot_a 1$' perf.folded
	done
}
