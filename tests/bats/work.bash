# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# For tests that record tests/programs/lifetimes/work.c. They run in a scratch folder.

# record NAME [OPTION...]: leaves NAME.rprof, NAME.folded and NAME.json.
record() {
	local name=$1
	shift
	ringprof record --source module --symbols table -o "$name.rprof" "$@"
	read_back "$name"
}

read_back() {
	ringprof export -f folded "$1.rprof" >"$1.folded"
	ringprof info --json "$1.rprof" >"$1.json"
}

# samples NAME PATTERN: how many samples have a folded stack that matches.
samples() {
	PATTERN=$2 awk '{ count = $NF; sub(/ [0-9]+$/, "") }
		$0 ~ ENVIRON["PATTERN"] { total += count } END { print total + 0 }' "$1.folded"
}

# expect_stacks NAME LABEL PATTERN: the thread =LABEL has samples, and all have those user frames.
expect_stacks() {
	LABEL=$2 PATTERN=$3 awk 'index($0, "=" ENVIRON["LABEL"] ";") == 1 {
			total += $NF
			if ($0 !~ "^[^;]*;" ENVIRON["PATTERN"] "(;| [0-9]+$)") { print "wrong: " $0; wrong++ }
		}
		END { print total + 0, "samples"; exit wrong || total < 20 }' "$1.folded"
}

# field NAME KEY: a number from info --json.
field() {
	sed -n "s/^  \"$2\": \\([0-9.]*\\),\$/\\1/p" "$1.json" | grep .
}

# within ACTUAL EXPECTED TOLERANCE
within() {
	echo "$1, expected $2 +- $3"
	(($1 >= $2 - $3 && $1 <= $2 + $3))
}

# start_waiting PROGRAM MODE LABEL...: sets $waiter once it runs. `echo >go` lets it work.
start_waiting() {
	rm -f go ready
	mkfifo go ready
	"$@" <>go >ready 3>&- &
	# shellcheck disable=SC2034
	waiter=$!
	read -r <ready
}

# A recording's file appears once sampling has begun.
wait_for_file() {
	until [[ -e $1 ]]; do sleep 0.1; done
}

# shellcheck disable=SC2034
MAIN='_start;[^;]+;[^;]+;main'
