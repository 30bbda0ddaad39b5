# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Runs suites that speak TAP, and keeps the score.

passed=0 failed=0 skipped=0
failures=()

note_failure() {
	failures+=("$1")
	failed=$((failed + 1))
}

# tap_score NAME LOG STATUS: a suite fails if it dies, whatever its tests said before.
tap_score() {
	local name=$1 log=$2 status=$3 line planned='' ran=0 failed_before=$failed
	local plan='^1\.\.([0-9]+)' skip='^ok .*# *(skip|SKIP)'

	while IFS= read -r line; do
		if [[ $line =~ $plan ]]; then
			planned=$((${planned:-0} + BASH_REMATCH[1]))
			continue
		elif [[ $line =~ $skip ]]; then
			skipped=$((skipped + 1))
		elif [[ $line == "ok "* ]]; then
			passed=$((passed + 1))
		elif [[ $line == "not ok "* ]]; then
			note_failure "$name: $line"
		else
			continue
		fi
		ran=$((ran + 1))
	done <"$log"

	if [[ -z $planned ]] || ((planned == 0)); then
		note_failure "$name: planned no tests (exit status $status)"
	elif ((ran != planned)); then
		note_failure "$name: ran $ran of $planned tests (exit status $status)"
	elif ((status != 0 && failed == failed_before)); then
		note_failure "$name: exit status $status"
	fi
}

# run_logged NAME COMMAND...: shows the output and keeps it in $LOGS. Sets $log and $status.
run_logged() {
	local name=$1 started=$SECONDS
	shift
	log=$LOGS/${name//[ \/]/-}.log status=0
	echo "=== $name"
	"$@" </dev/null 2>&1 | tee "$log" || status=$?
	((SECONDS - started < 5)) || echo "=== $name took $((SECONDS - started)) s"
}

# tap_suite NAME COMMAND...
tap_suite() {
	local log status
	run_logged "$@"
	tap_score "$1" "$log" "$status"
}

# tap_command NAME COMMAND...: one test, judged by its status, unless it prints a plan.
tap_command() {
	local log status
	run_logged "$@"
	if grep -aq '^1\.\.[0-9]' "$log"; then
		tap_score "$1" "$log" "$status"
	elif ((status == 0)); then
		passed=$((passed + 1))
	else
		note_failure "$1: exit status $status"
	fi
}

tap_summary() {
	echo
	((failed == 0)) || printf 'FAILED %s\n' "${failures[@]}"
	echo "$passed passed, $failed failed, $skipped skipped"
	((failed == 0 && passed > 0))
}
