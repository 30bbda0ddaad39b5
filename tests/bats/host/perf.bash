# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# For tests that record on the host, through perf events.

# For setup_file. Only a refusal by the kernel leads to a skip: any other failure fails the tests.
probe_perf() {
	PERF_REFUSAL=$(ringprof record --source perf -F 0 -o /dev/null -- true 2>&1 |
		grep -E 'anything with perf events: (Permission denied|Operation not|Function not)' ||
		true)
	export PERF_REFUSAL
}

needs_perf() {
	[[ -z $PERF_REFUSAL ]] || skip "perf_event_open is refused here: $PERF_REFUSAL"
}
