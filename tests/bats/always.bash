# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2154 # the test file sets $source_name
# For tests of a recorder that is left running. They run in a scratch folder.

# shellcheck source=tests/bats/await.bash
source "${BASH_SOURCE[0]%/*}/await.bash"

# Sets $spinner to a process that computes in main;spin;outer;hot_a until the teardown.
start_spinner() {
	"$PROGRAMS/work-a" spin busy 3600000 3>&- &
	spinner=$!
	await grep -qxE '=busy|between' "/proc/$spinner/comm"
}

# start_recorder OPTION...: sets $recorder, and returns once that answers.
start_recorder() {
	ringprof record --source "$source_name" --symbols table "$@" >>messages 2>&1 3>&- &
	recorder=$!
	await ctl status
}

stop_recorder() {
	local pid=$recorder
	recorder=''
	kill "$pid"
	wait "$pid"
}

stop_all() {
	local pid
	for pid in ${recorder:-} ${spinner:-} ${server:-}; do
		kill "$pid" || true
		wait "$pid" || true
	done
	cat messages 2>/dev/null || true
}

ctl() {
	ringprof ctl -p "$recorder" "$@"
}

status_of() {
	ctl status | sed -n "s/^$1  *//p"
}

# has_reached KEY NUMBER
has_reached() {
	(($(status_of "$1") >= $2))
}

# await_more KEY NUMBER: until that figure of `ctl status` has grown by so much.
await_more() {
	await has_reached "$1" $(($(status_of "$1") + $2))
}

# figure FILE KEY: a number from info --json.
figure() {
	ringprof info --json "$1" | sed -n "s/^  \"$2\": \\([0-9.]*\\),\$/\\1/p" | grep .
}

# sample_times FILE...: microseconds, in order.
sample_times() {
	ringprof script --event cpu -F time "$@" | tr -dc '0-9\n' | grep .
}

# holds CONDITION: arithmetic with fractions.
holds() {
	echo "$1"
	awk "BEGIN { exit !($1) }"
}

# expect_names FILE: it reads without a warning, and has the spinner's whole stack.
expect_names() {
	ringprof export -f folded "$1" >stacks 2>warnings
	grep -q ';main;spin;outer;hot_a' stacks
	! grep -q 'work-a+0x' stacks && ! grep -q damaged warnings
}

# Pauses and resumes around a known stretch of time, in which there must be no sample.
check_pause() {
	local paused resumed
	start_spinner
	start_recorder -p "$spinner" -F 200 --paused -o paused.rprof
	[ "$(status_of state)" = paused ]
	local began=${EPOCHREALTIME/./}
	ctl resume
	await_more samples 10
	ctl pause
	paused=${EPOCHREALTIME/./}
	sleep 0.3
	resumed=${EPOCHREALTIME/./}
	ctl resume
	[ "$(status_of state)" = recording ]
	await has_sample_after "$resumed"
	stop_recorder
	sample_times paused.rprof | awk -v began="$began" -v paused="$paused" -v resumed="$resumed" '
		{ n[$1 < began ? "early" : $1 <= paused ? "before" : $1 < resumed ? "in" : "after"]++ }
		END { for (key in n) print key, n[key]; exit n["early"] || n["in"] || !n["before"] }'
	holds "$(figure paused.rprof duration_s) < (${EPOCHREALTIME/./} - $began) / 1e6 - 0.3"
}

has_sample_after() {
	(($(sample_times paused.rprof | tail -1) > $1))
}
