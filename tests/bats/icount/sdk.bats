#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The shares and times that a program's labels and heartbeats give.

load ../work
load ../sdk

@test "sdk: the server's time splits by label, and its one stall has its length and stack" {
	source=module
	cd "$BATS_TEST_TMPDIR"
	listen -- "$PROGRAMS/sdk-server" 60
	ringprof report --by label --json >labels.json
	within "$(jq '.rows[] | select(.label == "GET") | .self' labels.json)" 30 8
	within "$(jq '.rows[] | select(.label == "PUT") | .self' labels.json)" 90 12
	ringprof report --stalls --json >stalls.json
	jq -e '.rows | length == 1' stalls.json
	within "$(jq '.rows[0].duration' stalls.json)" 215000 15000
	jq -e '.rows[0].during[0] | .duration > 180000 and
		.stack[-3:] == ["serve", "rebuild_index", "burn"]' stalls.json
}
