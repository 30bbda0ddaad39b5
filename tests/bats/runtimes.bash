# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# For tests that record tests/programs/runtimes/. They run in a scratch folder.

# shellcheck source=tests/bats/work.bash
source "${BASH_SOURCE[0]%/*}/work.bash"

CASES=$ROOT/tests/programs/runtimes
DEBIAN_JDK=/usr/lib/jvm/java-17-openjdk-amd64
on_x86 || DEBIAN_JDK=/usr/lib/jvm/java-17-openjdk-arm64

# needs_runtime PACKAGE=VERSION: sets $runtime to its folder.
needs_runtime() {
	local status=0
	runtime=$("$ROOT/scripts/setup-runtime" "$1") || status=$?
	((status != 77)) || skip "$1 comes from conda-forge, and micromamba is not installed"
	((status == 0))
}

# record_with NAME OPTION...: on the host, and without the maps that it leaves.
record_with() {
	ringprof record --source perf --symbols table -o "$1.rprof" "${@:2}" 2>"$1.err"
	read_back "$1"
	ringprof report --processes --json "$1.rprof" |
		jq -r '.. | .pid? // empty | "/tmp/perf-\(.).map /tmp/jit-\(.).dump"' |
		xargs rm -f
}

# own_frames NAME: leaves NAME-own.folded, with only the runtime's frames and without their marks.
own_frames() {
	awk '{
		count = $NF; sub(/ [0-9]+$/, "")
		depth = split($0, frames, ";")
		for (i = 2; i <= depth; i++)
			if (sub(/_\[j\]$/, "", frames[i]) || frames[i] == "[truncated]" ||
			    (frames[i] ~ /^(Cases|java\.)/ && sub(/_\[i\]$/, "", frames[i])))
				frames[1] = frames[1] ";" frames[i]
		print frames[1], count
	}' "$1.folded" >"$1-own.folded"
}

# expect_own NAME LABEL PATTERN: the thread =LABEL has samples, and all have just those frames.
expect_own() {
	expect_share "$1-own" "$2" 100 "$3\$" ||
		{ grep "^=$2;\[truncated" "$1.folded" | head && cat "$1.json" && false; }
}

# expect_share NAME LABEL PERCENT PATTERN: at least that share of the thread's samples match.
expect_share() {
	local all matching
	all=$(samples "$1" "^=$2;") matching=$(samples "$1" "^=$2;$4")
	echo "$2: $matching of $all samples match $4"
	((all >= 20 && matching * 100 >= all * $3)) || { grep "^=$2;" "$1.folded" | head && false; }
}

# line_of FILE TEXT
line_of() {
	grep -n -F "$2" "$CASES/$1" | cut -d: -f1
}

# expect_line NAME FILE TEXT: the thread =chain has a frame at the line with that text.
expect_line() {
	ringprof report --json --by line --comm =chain "$1.rprof" |
		jq -e --arg file "$2" --argjson line "$(line_of "$2" "$3")" \
			'any(.rows[]; (.file | endswith($file)) and .line == $line)'
}

# check_python COMMAND...: records every case under that interpreter, and checks its stacks.
check_python() {
	record python -- "$@" -S "$CASES/cases.py" chain method init callback generator coroutine \
		throw fork threads deep names reuse hostile
	check_python_profile
}

check_python_profile() {
	local number
	own_frames python
	expect_own python chain '<module>;chain;middle;hot'
	expect_own python method '<module>;method;Cart.total;Cart.total.<locals>.nested;hot'
	expect_own python init '<module>;init;Order.__init__;hot'
	expect_own python callback '<module>;callback;by_price;hot'
	expect_own python generator '<module>;generator;pages;rows;hot'
	expect_own python coroutine '<module>;coroutine;serve;fetch;hot'
	expect_own python throw '<module>;throw;relay;catch;hot'
	expect_own python with-gil 'worker;hot'
	expect_own python without-gil 'worker;hot(;threads.<locals>.<lambda>)?'
	expect_own python fork '<module>;fork;hot'
	expect_own python names '<module>;names;café;数える;𠮷;hot'
	expect_own python deep '<module>;deep;(down;)+hot'
	[[ $(grep -m1 '^=deep;' python-own.folded | grep -o 'down;' | wc -l) == 600 ]]
	for number in 0 1 2 3 4 5; do
		expect_own python "reuse-$number" "<module>;reuse;Made$number.run;hot"
	done
	for number in circle unmapped kernel junk cut; do
		expect_own python "$number" '\[truncated\];damage;hot'
	done
	jq -e '.truncated | .["runtime-changed"] >= 60 and .["runtime-unreadable"] >= 20' python.json

	# C stands around the frames and between them, and the evaluation loop is left out.
	expect_share python chain 100 '_start;.*;Py_BytesMain;.*;<module>_\[j\];chain_\[j\];middle'
	expect_share python callback 100 '.*;callback_\[j\];[^]]+;by_price_\[j\]'
	expect_share python without-gil 80 '.*<lambda>_\[j\];.*;deflate[;_]'
	[[ $(samples python '^=.*_PyEval_EvalFrameDefault') == 0 ]]

	expect_line python cases.py "middle's call"
	ringprof annotate --json --comm =chain cases.py python.rprof >annotated.json
	jq -e --argjson line "$(line_of cases.py 'the hot line')" \
		'.lines[] | select(.line == $line) | .total_percent > 50' annotated.json
}

# check_java JDK: records every case under that JDK, in each of its modes, and checks the stacks.
check_java() {
	local mode number thread='[^[]*clone[^[]*;call_stub_\[j\];java.lang.Thread.run_'
	local java=("$1/bin/java" -cp "$PROGRAMS/runtimes-java" "-Dlibrary=$PROGRAMS/runtimes-jni.so")
	local run='call_stub;java.lang.Thread.run;(java.lang.Thread.runWith;)?Cases[^;]*Lambda[^;]*.run'
	local spin='Cases.spin;Cases.middle;Cases.hot$'

	for mode in -Xint -XX:TieredStopAtLevel=1 -XX:-TieredCompilation -Xmixed; do
		ringprof record --symbols table -o java.rprof -- "${java[@]}" "$mode" Cases \
			chain deep calls copy throw jni halt
		read_back java
		own_frames java
		expect_share java chain 98 "$thread"
		expect_share java-own chain 90 "$run;Cases.lambda[^;]*;$spin"
		expect_share java-own deep 90 "$run;Cases.lambda[^;]*;(Cases.down;)+$spin"
		[[ $(grep -m1 '^=deep;call.*spin' java-own.folded | grep -o 'down;' | wc -l) == 600 ]]
		expect_share java-own calls 97 "$run;Cases.calls(;|\$)"
		expect_share java-own copy 97 "$run;Cases.copy(;|\$)"
		expect_share java-own throw 75 "$run;Cases.throwing(;|\$)"
		expect_share java jni 97 '.*;Cases.fromC_\[j\];Java_Cases_fromC;.*;Cases.calledBack_\[j\]'
		expect_share java-own halt 90 "$run;Cases.lambda[^;]*;$spin"
		# A step that went wrong would have left out the caller.
		[[ $(samples java-own '^=calls;call_stub.*Lambda[^;]*area') == \
			$(samples java-own '^=calls;call_stub.*;Cases.calls;[^;]*Lambda[^;]*area') ]]
	done
	expect_share java chain 1 '.*;Cases.hot_\[i\]'
	expect_line java Cases.java 'the hot line'
	expect_line java Cases.java "middle's call"

	# The round in which a class takes another's place names neither. That is up to 0.1 s at each
	# end of a class's life, so each lives for 1.5 s.
	for mode in -Xint -Xmixed; do
		ringprof record --symbols table -o java.rprof -- "${java[@]}" "$mode" -Dmillis=3000 Cases unload
		read_back java
		for number in 1 2 3 4 5; do
			expect_share java "unload-$number" 80 ".*;Cases.Made$number.run_"
			[[ $(samples java "^=unload-$number;.*Made[^$number]") == 0 ]]
		done
	done
}
