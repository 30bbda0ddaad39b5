# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Runs suites that speak TAP. Their results gather in $LOGS/results, a line for each test, so that
# several can run at once.

GUEST_FAULT=125 # see scripts/guest

note() {
	echo "$*" >>"$LOGS/results"
}

# explain NAME <OUTPUT: keeps its start, where bats names the failed line, and its end.
explain() {
	local text
	text=$(cut -c -200 | awk '{ line[NR] = $0 }
		END { for (i = 1; i <= NR; i++) if (i <= 5 || i > NR - 20) print line[i] }')
	printf '%s\n' "--- $1" ${text:+"$text"} >>"$LOGS/explanations"
}

# fail_suite NAME WHY LOG
fail_suite() {
	note "FAILED $1: $2"
	tail -n 25 "$3" | explain "$1: $2"
}

# tap_score NAME LOG STATUS: a suite fails if it dies, whatever its tests said before.
tap_score() {
	local name=$1 log=$2 status=$3 line number=0 planned=0 ran=0 failed=0
	local plan='^1\.\.([0-9]+)' skip='^ok .*# *(skip|SKIP)'

	# shellcheck disable=SC2094 # the log is only read
	while IFS= read -r line; do
		number=$((number + 1))
		if [[ $line =~ $plan ]]; then
			planned=$((planned + BASH_REMATCH[1]))
			continue
		elif [[ $line =~ $skip ]]; then
			note "SKIPPED $name: $line"
		elif [[ $line == "ok "* ]]; then
			note "PASSED $name: $line"
		elif [[ $line == "not ok "* ]]; then
			note "FAILED $name: $line"
			sed -En "1,$number d; /^(not )?ok /q; p" "$log" | explain "$name: $line"
			failed=$((failed + 1))
		else
			continue
		fi
		ran=$((ran + 1))
	done <"$log"

	if ((planned == 0)); then
		fail_suite "$name" "planned no tests (exit status $status)" "$log"
	elif ((ran != planned)); then
		fail_suite "$name" "ran $ran of $planned tests (exit status $status)" "$log"
	elif ((status == GUEST_FAULT || (status != 0 && failed == 0))); then
		fail_suite "$name" "exit status $status" "$log"
	fi
}

# run_logged NAME COMMAND...: shows the output and keeps it in $LOGS. Sets $log and $status.
run_logged() {
	local name=$1 started=$SECONDS
	shift
	log=$LOGS/${name//\//-}.log status=0
	"$@" </dev/null 2>&1 | tee "$log" | sed -u "s|^|[$name] |" || status=$?
	((SECONDS - started < 10)) || echo "[$name] took $((SECONDS - started)) s"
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
		note "PASSED $1"
	else
		fail_suite "$1" "exit status $status" "$log"
	fi
}

# Repeats what failed tests printed, since a CI service may keep only the end of a log.
tap_summary() {
	echo
	[[ ! -e $LOGS/explanations ]] || tail -n 150 "$LOGS/explanations"
	awk '{ count[$1]++ } $1 != "PASSED" { print }
		END {
			printf "%d passed, %d failed, %d skipped\n",
				count["PASSED"], count["FAILED"], count["SKIPPED"]
			exit count["FAILED"] || !count["PASSED"]
		}' <(LC_ALL=C sort -rs -k1,1 "$LOGS/results")
}
