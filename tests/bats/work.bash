# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# For tests that record tests/programs/lifetimes/work.c. They run in a scratch folder.

# shellcheck source=tests/bats/await.bash
source "${BASH_SOURCE[0]%/*}/await.bash"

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

# record_kind KIND NAME [OPTION...]: the same, with that kind of event in NAME.folded.
record_kind() {
	# The default ring for events is slow to allocate in a guest, and not needed here.
	ringprof record --source module --symbols table --buffer 4M -o "$2.rprof" "${@:3}"
	ringprof info --json "$2.rprof" >"$2.json"
	read_kind "$1" "$2"
}

read_kind() {
	ringprof export -f folded --event "$1" "$2.rprof" >"$2.folded"
	cut -c-400 "$2.folded" >&2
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
			if ($0 !~ "^[^;]*;" ENVIRON["PATTERN"] "(;| [0-9]+$)") { if (wrong++ < 5) print "wrong: " $0 }
		}
		END { print total + 0, "samples,", wrong + 0, "wrong stacks"; exit wrong || total < 20 }' "$1.folded"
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

# is_asleep PID [NAME...]: threads with those names exist, and all wait for good.
is_asleep() {
	local name before
	for name in "${@:2}"; do
		grep -qx "$name" "/proc/$1"/task/*/comm || return
	done
	before=$(sleepers "$1")
	sleep 0.1
	[[ $before != *running* && $before == "$(sleepers "$1")" ]]
}

# The state and the context switches of each thread but "busy".
sleepers() {
	awk '/^Name/ { name = $2 } name != "busy" && /^State|ctxt/' "/proc/$1"/task/*/status
}

# has_taken_signals PID: none is pending, so the next one will not merge with the last.
has_taken_signals() {
	! grep -q '^ShdPnd:.*[1-9a-f]' "/proc/$1/status"
}

# shellcheck disable=SC2034
MAIN='_start;[^;]+;[^;]+;main'
